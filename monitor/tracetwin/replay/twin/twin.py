"""The twin of one replay: asks each layer in turn, and keeps the state and the trace."""

import threading
import time
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from tracetwin.replay.twin import synthetic
from tracetwin.replay.twin.answer import Answer, Resolution, unresolved
from tracetwin.replay.twin.assuming.assumptions import Assumptions
from tracetwin.replay.twin.calls import Call, Episode, episode_of
from tracetwin.replay.twin.effects import Effects
from tracetwin.replay.twin.faults import Faults
from tracetwin.replay.twin.learning.examples import examples_of
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.listings import without
from tracetwin.replay.twin.mocks import Mocks
from tracetwin.replay.twin.offers import Offers
from tracetwin.replay.twin.recordings import Recording, from_library
from tracetwin.replay.twin.settings import Fault, Mock, ToolSettings, TwinSettings
from tracetwin.replay.twin.simulation import from_state, guess_behind, not_found
from tracetwin.replay.twin.snapshot import as_tables, read_snapshot
from tracetwin.replay.twin.state import State
from tracetwin.replay.twin.world import Ref, World
from tracetwin_evaluators.context import TextModel
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.failures import error_in
from tracetwin_evaluators.tools.effects import Declarations
from tracetwin_evaluators.values import copied, decoded


class Twin:
    """Stands in for an agent's tools. `state` is tables of records by key, and is never changed."""

    def __init__(
        self,
        conversation: Conversation | None = None,
        library: Library | None = None,
        state: Mapping[str, Any] | None = None,
        mocks: Sequence[Mock | dict[str, Any]] | None = None,
        faults: Sequence[Fault | dict[str, Any]] | None = None,
        *,
        settings: TwinSettings | None = None,
        tools: Declarations | None = None,
        model: TextModel | None = None,
        now: datetime | None = None,
        seed: int = 0,
    ) -> None:
        settings = settings or TwinSettings()
        library = library or Library()
        self.trace: list[Resolution] = []
        self.afresh = partial(
            Twin,
            conversation,
            library,
            state,
            mocks,
            settings=settings.model_copy(update={"faults": []}),
            tools=tools,
            now=now,
            seed=seed,
        )
        """Makes a twin as this one was at the start, but with no faults and no model."""

        layers = (
            as_tables(state or {}),
            read_snapshot(settings.snapshot) if settings.snapshot else {},
        )
        self.world = World(*layers)
        self._learned = library.learned(
            conversation, World(*layers), settings.declarations(tools or {})
        )
        catalog = self._learned.catalog
        episode = episode_of(conversation) if conversation else []
        recorded = examples_of(episode, catalog)
        self._recording = Recording(recorded, catalog)
        now = now or (conversation.started_at if conversation else None)
        self._effects = Effects(self.world, self._learned, recorded, now, seed)
        self._history: Episode = []
        self._assumed: set[Call] = set()
        self._offers = Offers(catalog, episode)
        self._assumptions = None
        if settings.assume:
            turns = conversation.messages() if conversation else ()
            said = " ".join(message.content for _, message in turns if message.role == "user")
            self._assumptions = Assumptions(
                self._learned,
                self._effects,
                self._offers,
                episode,
                self._history,
                said,
                now and now.date(),
            )

        declared = [
            Mock(tool=name, python=t.python) for name, t in settings.tools.items() if t.python
        ]
        own_mocks = map(Mock.model_validate, mocks or ())
        self._mocks = Mocks([*own_mocks, *settings.mocks, *declared], self.world)
        self._faults = Faults([*map(Fault.model_validate, faults or ()), *settings.faults], seed)

        self._error_pattern = conversation.error_pattern if conversation else None
        self._model, self._tools = model, settings.tools
        schemas = conversation.setup.tools if conversation else []
        self._schemas = {schema.name: schema for schema in schemas}
        self._recorded_turns = (
            [(m.role, m.content) for _, m in conversation.messages()]
            if conversation and model
            else []
        )
        self._turns: list[tuple[str, str]] = []
        self._invented: dict[Hashable, Answer] = {}
        self._lock = threading.RLock()

    @property
    def state(self) -> State:
        """The tables as they are now. Changing them does not change the twin."""
        return State(self.world)

    @property
    def uncertain(self) -> dict[Ref, str]:
        """The records that are assumed, or show a write inexactly, each with the tool."""
        return self._effects.assumed | self._effects.inexact | self._effects.lost

    @property
    def assumed_calls(self) -> list[Call]:
        """The reads and writes whose answers were assumed. No state hangs on any other call."""
        effect = self._learned.index.tools.effect
        idle = ("none", "handoff", "hang_up")
        return [c for c in self._history if c in self._assumed and effect(c.tool) not in idle]

    def hear(self, role: str, text: str) -> None:
        """Tells the twin a turn of the replay, which a model's answers must then agree with."""
        self._turns.append((role, text))

    def error_of(self, answer: Answer) -> str | None:
        """Why a call failed. A result that no trace has judged is read as the recording's were."""
        if answer.error or answer.source in ("recorded", "library"):
            return answer.error
        return error_in(answer.result, self._error_pattern)

    def resolve(self, tool: str, args: Any = None, agent: str | None = None) -> Answer:
        started = time.perf_counter()
        call = Call(tool, {} if args is None else copied(decoded(args)))
        with self._lock:
            injected = self._faults.inject(call)
        if injected and not injected.reaches_the_tool:
            answer = injected.failure()
        elif injected:  # One that is applied stands in for the outage that the recording met.
            answer = injected.spoil(self._answer(call, outages=not injected.fault.applied))
        else:
            answer = self._answer(call)
        said = asdict(answer) | {"result": copied(answer.result)}
        seconds = time.perf_counter() - started
        self.trace.append(
            Resolution(**said, tool=tool, args=call.args, agent=agent, seconds=seconds)
        )
        return answer

    def _answer(self, call: Call, outages: bool = True) -> Answer:
        with self._lock:
            answer, is_final = self._known(call, outages)
            if is_final or self._model is None:
                return self._take_effect(call, answer)
            moment = (call.key, len(self._effects.writes))
            description = self._describe(call)
        # The lock is let go, so that parallel calls don't queue behind a slow model.
        seen = self._learned.index.calls(call.tool)
        answer = self._invented.get(moment) or synthetic.ask(self._model, description, seen)
        with self._lock:
            if answer.source == "synthetic":
                answer = self._invented.setdefault(moment, answer)
            return self._take_effect(call, replace(answer, result=copied(answer.result)))

    def _known(self, call: Call, outages: bool) -> tuple[Answer, bool]:
        """The answer of the layers that need no model, and whether it stands."""
        effects, writes = self._effects, self._effects.writes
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
        if self._assumptions and call.tool in self._learned.index.unsteady:
            return None  # What others got is then only a likely answer.
        effects = self._effects
        answer = from_library(call, effects.writes, effects.record(call), self._learned)
        return answer and self._unless_taken(call, answer)

    def _attempts(self, since: int = 0) -> list[Call]:
        return [c for c in self._history[since:] if self.writes(c) and not c.is_outage]

    def _unless_taken(self, call: Call, answer: Answer) -> Answer | None:
        """A real answer, unless it offers what the replay has just been refused."""
        refused = [write for write in self._attempts() if not write.went_through]
        read = Call(call.tool, call.args, answer.result, answer.error)
        if self.writes(call) or not refused:
            return answer
        refused = [write for write in refused if not self._recording.shows_after(write, read)]
        return None if self._offers.taking(read, refused) else answer

    def _shortened(self, call: Call) -> Answer | None:
        """The list that the call last got, less the rows that traffic shows the writes to take."""
        at = max((n for n, each in enumerate(self._history) if each.key == call.key), default=None)
        if at is None or self.writes(call) or self._history[at] in self._assumed:
            return None
        read, since = self._history[at], self._attempts(at)
        if (
            not since
            or self._assumed.intersection(since)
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
        note = guess_behind(call, computed, self._effects, self._learned)
        return self._assumptions.guesses.label(computed, note) if note else computed

    def _take_effect(self, call: Call, answer: Answer) -> Answer:
        call.result, call.error = copied(answer.result), self.error_of(answer)
        effects, is_assumed = self._effects, answer.source == "assumed"
        by_function = answer.source == "mock" and self._mocks.is_function(call)
        if by_function:
            if call.changed or (call.succeeded and self.writes(call)):
                effects.writes.append(call)
        elif not self.writes(call):
            if answer.source != "state":
                effects.observe(call, is_assumed)
        elif answer.source == "unresolved":
            effects.attempt(call)
        elif call.went_through:
            effects.write(call)
            if is_assumed:
                effects.assumed |= dict.fromkeys(call.changed, call.tool)
        if answer.source != "unresolved":
            self._history.append(call)
        if is_assumed:
            self._assumed.add(call)
        return answer

    def writes(self, call: Call) -> bool:
        return self._learned.index.writes(call.tool)

    def _describe(self, call: Call) -> str:
        return synthetic.describe(
            call,
            self._schemas.get(call.tool),
            self._tools.get(call.tool, ToolSettings()).guidance,
            self._learned,
            self.world,
            self._turns or self._recorded_turns,
            self.trace,
        )
