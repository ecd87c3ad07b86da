"""The caller of a branch: as recorded until one question comes, which gets another answer."""

from collections.abc import Callable

from tracetwin.replay.callers.caller import Branch, CallerEnding, Utterance
from tracetwin.replay.callers.recorded import RecordedVoice
from tracetwin.replay.callers.requests import read_request
from tracetwin.replay.callers.roleplay import ModelVoice
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import Turn
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.language.spelling import as_heard, mentions


class BranchingVoice:
    """`model`, if there is one, takes over after the branch."""

    def __init__(
        self,
        case: Case,
        branch: Branch,
        recorded_voice: Callable[[Case], RecordedVoice],
        model: ModelVoice | None,
    ) -> None:
        turns = case.turns
        last = len(turns) + bool(branch.say)
        if not 1 <= branch.turn <= last:
            cause = f"can't branch at turn {branch.turn}: the caller has turns 1 to {last}"
            raise InputError(cause)
        self._case, self._index, self._line = case, branch.turn - 1, branch.say
        self._old = turns[self._index] if self._index < len(turns) else None
        self._recorded_voice, self._model = recorded_voice, model
        self._recorded = recorded_voice(case)
        self._glossary = case.glossary()
        self._said: list[Utterance] = []
        self.has_branched = False

    @property
    def guessed(self) -> list[str]:
        return self._recorded.guessed

    @property
    def unanswered(self) -> list[str]:
        return [*self._recorded.unanswered, *(self._model.unanswered if self._model else ())]

    @property
    def frustration(self) -> float:
        return self._model.frustration if self._model else 0.0

    @property
    def reached(self) -> set[str] | None:
        return self._model.reached if self._model else None

    async def answer(self, heard: str | None) -> Utterance | CallerEnding:
        if self.has_branched and self._model:
            return await self._model.answer(heard)
        unused, guessed = list(self._recorded.script.unused), list(self._recorded.guessed)
        reply = await self._recorded.answer(heard)
        if self.has_branched:
            # Asked "are you sure?", the caller doesn't take it back.
            is_asked_again = self._line and self._is_a_yes_in_its_place(heard, reply)
            return Utterance(self._line or "", "branch") if is_asked_again else reply
        if self._answers_its_question(heard, reply):
            self.has_branched = True
            if self._line:
                reply = Utterance(self._line, "branch")
                self._recorded = self._recorded_voice(self._reworded(self._line))
                self._recorded.resume(
                    sorted({*unused, self._index}), self._index, [*self._said, reply]
                )
                self._recorded.guessed = guessed
            elif self._model:
                return await self._model.answer(heard)
        if isinstance(reply, Utterance):
            self._said.append(reply)
            if self._model:
                self._model.follow(heard, reply)
        return reply

    def _answers_its_question(self, heard: str | None, reply: Utterance | CallerEnding) -> bool:
        if self._old is None:  # A line after the recording's last.
            return reply == "finished"
        if not isinstance(reply, Utterance):
            return False
        if self._index not in self._recorded.script.unused or self._is_a_yes_in_its_place(
            heard, reply
        ):
            return True
        others = (turn for index, turn in enumerate(self._case.turns) if index != self._index)
        is_from_it = reply.origin == "recorded" and as_heard(reply.text) in as_heard(self._old.say)
        if is_from_it and not any(as_heard(reply.text) in as_heard(turn.say) for turn in others):
            return True
        facts = self._its_facts().values()
        return reply.origin == "fact" and any(mentions(reply.text, value) for value in facts)

    def _is_a_yes_in_its_place(self, heard: str | None, reply: Utterance | CallerEnding) -> bool:
        """The agent seeks consent in new words, and the replaced turn is the next to give any."""
        turns, is_stock = self._case.turns, isinstance(reply, Utterance) and reply.origin == "stock"
        consents = (
            index
            for index in sorted({self._index, *self._recorded.script.unused})
            if index < len(turns) and read_request(turns[index].asked, self._glossary).seeks_consent
        )
        is_next = next(consents, None) == self._index
        return is_stock and is_next and read_request(heard or "", self._glossary).seeks_consent

    def _its_facts(self) -> dict[str, str]:
        """What the caller first gave in the replaced turn."""
        facts = self._case.caller.facts if self._case.caller else {}
        before = " ".join(turn.say for turn in self._case.turns[: self._index])
        return {
            name: value
            for name, value in facts.items()
            if self._old and mentions(self._old.say, value) and not mentions(before, value)
        }

    def _reworded(self, line: str) -> Case:
        assert self._case.caller
        turns, gone = list(self._case.turns), self._its_facts()
        asked = self._old.asked if self._old else ""
        turns[self._index : self._index + 1] = [Turn(say=line, asked=asked)]
        facts = {
            name: value
            for name, value in self._case.caller.facts.items()
            if name not in gone or mentions(line, value)
        }
        caller = self._case.caller.model_copy(update={"turns": turns, "facts": facts})
        return self._case.model_copy(update={"caller": caller})
