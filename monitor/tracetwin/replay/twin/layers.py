"""The layers that need no model, in the order in which they are asked."""

from datetime import datetime

from msgspec.structs import replace

from tracetwin.replay.twin.answer import Answer, AnswerSource, unresolved
from tracetwin.replay.twin.assuming.assumptions import Assumptions
from tracetwin.replay.twin.assuming.known_world import KnownWorld
from tracetwin.replay.twin.calls import Call, Episode, episode_of
from tracetwin.replay.twin.effects import Effects
from tracetwin.replay.twin.learning.examples import examples_of
from tracetwin.replay.twin.learning.learned_tools import LearnedTools
from tracetwin.replay.twin.listings import without
from tracetwin.replay.twin.mocks import Mocks
from tracetwin.replay.twin.offers import Offers
from tracetwin.replay.twin.recordings import Recording, from_library
from tracetwin.replay.twin.simulation import from_state, guess_behind, not_found
from tracetwin.replay.twin.world import World
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.failures import may_have_landed


class Layers:
    def __init__(
        self,
        conversation: Conversation | None,
        learned: LearnedTools,
        world: World,
        mocks: Mocks,
        now: datetime | None,
        seed: int,
        assume: bool,
    ) -> None:
        episode = episode_of(conversation) if conversation else []
        recorded = examples_of(episode, learned.catalog)
        self.effects = Effects(world, learned, recorded, now, seed)
        self.assumed: list[Call] = []
        self._learned, self._mocks = learned, mocks
        self._recording = Recording(recorded, learned.catalog)
        self._offers = Offers(learned.catalog, episode)
        self._history: Episode = []
        known = KnownWorld(
            learned, self.effects, self._offers, episode, self._history, now and now.date()
        )
        self._assumptions = Assumptions(known, conversation) if assume else None

    def writes(self, call: Call) -> bool:
        return self._learned.index.writes(call.tool)

    def answer(self, call: Call, outages: bool) -> tuple[Answer, bool]:
        """The first answer, and whether it stands even if a model could be asked.

        Without `outages`, one that the recording met is passed over.
        """
        answer, is_final = self._first_answer(call, outages)
        is_open = answer.error is None and answer.source != "mock" and not self.writes(call)
        if self._assumptions and is_open:
            read = Call(call.tool, call.args, answer.result)
            if timed_out := [
                w for w in self._timed_out() if not self._recording.shows_after(w, read)
            ]:
                answer = self._assumptions.with_late_writes(call, answer, timed_out)
        return answer, is_final

    def _timed_out(self) -> list[Call]:
        """The writes whose last try got no answer."""
        latest = {call.key: call for call in self._history if self.writes(call)}
        return [call for call in latest.values() if call.error and may_have_landed(call.error)]

    def _first_answer(self, call: Call, outages: bool) -> tuple[Answer, bool]:
        effects, writes = self.effects, self.effects.writes
        is_function = self._mocks.is_function(call)
        # A function knows better than the twin which writes bear on a call.
        is_current = not is_function or self._recording.has_seen(call, writes)
        if is_current and (answer := self._recording.answer(call, writes, outages)):
            if answer.error is None and self.writes(call) and is_function:
                self._mocks.answer(call)  # For what the write does that its result doesn't show.
            if answer := self._unless_taken(call, answer):
                return answer, True
        if answer := self._mocks.answer(call):
            return answer, True
        if self._assumptions and outages and (outage := self._recording.outage_due(call)):
            note = "it is taken to meet the outage that the recording met"
            return replace(outage.answer("assumed"), note=note), True
        computed = from_state(call, effects, self._learned)
        is_refused = computed.source == "state" and computed.error is not None
        if self._assumptions and not is_refused and (answer := self._assumptions.refusal(call)):
            return answer, True
        if computed.source != "unresolved":
            return self._as_sure_as_it_is(call, computed), True
        answer = (
            self._from_library(call)
            or not_found(call, effects, self._learned)
            or self._shortened(call)
        )
        if answer:
            return answer, True
        met = self._recording.outages(call, writes) if outages else []
        # An outage that the recording met again and again is taken to last.
        answer = self._assumptions.answer(call) if self._assumptions and len(met) < 2 else None
        if answer:
            return answer, False
        if met:
            return met[-1].answer("recorded"), True
        if self._recording.holds(call):
            computed = unresolved(f"it was recorded after other writes, and {computed.note}")
        return computed, False

    def _from_library(self, call: Call) -> Answer | None:
        answer = from_library(call, self.effects.writes, self.effects.record(call), self._learned)
        if not answer or (self._assumptions and self._learned.index.may_vary(call.tool)):
            return None  # What others got is then only a likely answer.
        return self._unless_taken(call, answer)

    def _attempts(self, since: int = 0) -> list[Call]:
        return [c for c in self._history[since:] if self.writes(c) and not c.is_outage]

    def _unless_taken(self, call: Call, answer: Answer) -> Answer | None:
        """A real answer, unless it offers what the replay has since taken or been refused."""
        read = Call(call.tool, call.args, answer.result, answer.error)
        if self.writes(call) or not (read.is_list or isinstance(read.result, str)):
            return answer
        unseen = [w for w in self._attempts() if not self._recording.shows_after(w, read)]
        return None if self._offers.taking(read, unseen) else answer

    def _shortened(self, call: Call) -> Answer | None:
        """The list that the call last got, less the rows that traffic shows the writes to take."""
        at = max((n for n, each in enumerate(self._history) if each.key == call.key), default=None)
        if at is None or self.writes(call) or self._history[at] in self.assumed:
            return None
        read, since = self._history[at], self._attempts(at)
        if (
            not since
            or any(write in self.assumed for write in since)
            or not self._offers.is_certain(read, since)
        ):
            return None
        return Answer(without(read, since), "state")

    def _as_sure_as_it_is(self, call: Call, computed: Answer) -> Answer:
        """An answer from the state is assumed where the state, or the rule's outcome, is."""
        if self._assumptions is None:
            return computed
        if computed.partial:
            return self._assumptions.completed(call, computed)
        note = guess_behind(call, computed, self.effects, self._learned)
        return self._assumptions.computed(call, computed, note) if note else computed

    def take_effect(self, call: Call, source: AnswerSource) -> None:
        """Carries a call into the state, once it has its result."""
        effects, is_assumed = self.effects, source == "assumed"
        by_function = source == "mock" and self._mocks.is_function(call)
        if by_function:
            if call.changed or (call.succeeded and self.writes(call)):
                effects.writes.append(call)
        elif not self.writes(call):
            if source != "state":
                effects.observe(call, is_assumed)
        elif source == "unresolved":
            effects.attempt(call)
        elif call.went_through:
            effects.write(call)
            if is_assumed:
                effects.assumed |= dict.fromkeys(call.changed, call.tool)
        if source != "unresolved":
            self._history.append(call)
        if is_assumed:
            self.assumed.append(call)
