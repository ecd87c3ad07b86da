"""The assumed layer of one replay: decides how a call ends, and has its result written."""

from dataclasses import replace

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.assuming.arithmetic import calculated
from tracetwin.replay.twin.assuming.guesses import Guesses
from tracetwin.replay.twin.assuming.known_world import KnownWorld
from tracetwin.replay.twin.assuming.modelling import modelled_read, modelled_refusal, modelled_write
from tracetwin.replay.twin.assuming.outcomes import OutcomeChooser
from tracetwin.replay.twin.assuming.precedents import Precedent
from tracetwin.replay.twin.assuming.updating import add_new_rows, brought_up_to_date, completed
from tracetwin.replay.twin.calls import Call, Episode
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.values import copied, is_number, scalars, walk

_MODELLED = "it is modelled on a real call with other arguments"


class Assumptions:
    def __init__(self, known: KnownWorld, recording: Conversation | None) -> None:
        self._known, self._outcomes = known, OutcomeChooser(known, recording)
        self._guesses = Guesses()

    def refusal(self, call: Call) -> Answer | None:
        """What this conversation has shown that a write would be told."""
        return self._like(call, self._outcomes.taught(call), "it is taken to be refused as before")

    def answer(self, call: Call) -> Answer | None:
        known, outcomes = self._known, self._outcomes
        precedents, effect = known.precedents(call.tool), known.index.tools.effect(call.tool)
        if not isinstance(call.args, dict) or outcomes.is_malformed(call):
            return None
        seen = [each.call for each in precedents.positive]
        if (seen or effect == "none") and (total := calculated(call, seen)) is not None:
            return Answer(total, "assumed", note="it is taken to be a calculator")
        if effect != "write" and (answer := self._as_before(call)):
            return answer
        if outcomes.is_negative(call):
            return self._like(call, outcomes.wording(call), "it is taken to fail or find nothing")
        if effect == "write" and seen:
            result, made_up = modelled_write(call, known)
            return self._guesses.label(Answer(result, "assumed"), _MODELLED, made_up)
        if modelled := modelled_read(call, known) if seen else None:
            self._guesses.note(*modelled)
            return self._current(replace(call, result=modelled[0]), 0, [], _MODELLED)
        if effect in (None, "read") or precedents.negative:
            return None  # Nothing shows what it returns.
        result = "" if effect == "none" else {"status": "ok"}
        return Answer(result, "assumed", note="it is taken to have succeeded")

    def with_late_writes(self, call: Call, answer: Answer, timed_out: Episode) -> Answer:
        """A read's answer, with the records that writes made although they timed out.

        Nothing says that they did, but only that world tells a safe retry from a blind one.
        """
        read, known = replace(call, result=copied(answer.result)), self._known
        made = [
            replace(write, result=modelled_write(write, known)[0], error=None)
            for write in timed_out
            if known.precedents(write.tool).positive and not known.came_to_nothing(write)
        ]
        list(add_new_rows(read, known, made))
        before = dict(walk(answer.result))
        new = [at for at, _ in walk(read.result) if at not in before]
        if not new:
            return answer
        note = f"{made[0].tool} is taken to have gone through, although it timed out"
        return self._guesses.label(Answer(read.result, "assumed"), note, new)

    def completed(self, call: Call, partial: Answer) -> Answer:
        made_up = completed(replace(call, result=partial.result), self._known)
        return self._guesses.label(partial, partial.note, made_up)

    def computed(self, call: Call, answer: Answer, note: str) -> Answer:
        """An answer from the state. A number worked out from an assumed record is a guess too."""
        effects, made_up = self._known.effects, []
        if self._known.catalog.subject(call) in effects.assumed:
            given = set(scalars([call.args, effects.record(call)]))
            made_up = [at for at, v in walk(answer.result) if is_number(v) and str(v) not in given]
        return self._guesses.label(answer, note, made_up)

    def _as_before(self, call: Call) -> Answer | None:
        if not (earlier := self._known.same_read(call)):
            return None
        is_remembered = earlier.episode is self._known.history
        since, undone = (earlier.position, []) if is_remembered else (0, earlier.earlier)
        read = replace(call, result=copied(earlier.call.result))
        if not earlier.is_own and self._known.index.may_vary(call.tool):
            if read.is_empty and read.is_list:
                return None
            given = call.fields.values()
            self._guesses.note(read.result, [at for at, v in walk(read.result) if v not in given])
        note = "it is taken to be an earlier answer, with what was written since"
        return self._current(read, since, undone, note)

    def _current(self, read: Call, since: int, undone: Episode, note: str) -> Answer:
        is_made_up = self._guesses.include(read.result)
        result, made_up = brought_up_to_date(read, self._known, since, undone)
        made_up += [()] * is_made_up
        return self._guesses.label(Answer(result, "assumed"), note, made_up)

    def _like(self, call: Call, refused: Precedent | None, note: str) -> Answer | None:
        if refused is None:
            return None
        answer, made_up = modelled_refusal(call, refused, self._known)
        return self._guesses.label(answer, note, made_up)
