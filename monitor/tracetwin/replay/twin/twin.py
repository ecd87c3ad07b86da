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
from tracetwin.replay.twin.assumptions import assumed_transfer, assumed_write
from tracetwin.replay.twin.calls import Call, episode_of
from tracetwin.replay.twin.effects import Effects
from tracetwin.replay.twin.faults import Faults
from tracetwin.replay.twin.learning.examples import examples_of
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.mocks import Mocks
from tracetwin.replay.twin.recordings import Recording, from_library
from tracetwin.replay.twin.settings import Fault, Mock, ToolSettings, TwinSettings
from tracetwin.replay.twin.simulation import from_state, not_found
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
        recorded = examples_of(episode_of(conversation), catalog) if conversation else []
        self._recording = Recording(recorded, catalog)
        now = now or (conversation.started_at if conversation else None)
        self._effects = Effects(self.world, self._learned, recorded, now, seed)

        declared = [
            Mock(tool=name, python=t.python) for name, t in settings.tools.items() if t.python
        ]
        own_mocks = map(Mock.model_validate, mocks or ())
        self._mocks = Mocks([*own_mocks, *settings.mocks, *declared], self.world)
        self._faults = Faults([*map(Fault.model_validate, faults or ()), *settings.faults], seed)

        self._error_pattern = conversation.error_pattern if conversation else None
        self._conversation = conversation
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
        """The records on which a write could not be followed exactly, with its tool."""
        return self._effects.inexact | self._effects.lost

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
        else:
            answer = injected.spoil(self._answer(call)) if injected else self._answer(call)
        said = asdict(answer) | {"result": copied(answer.result)}
        seconds = time.perf_counter() - started
        self.trace.append(
            Resolution(**said, tool=tool, args=call.args, agent=agent, seconds=seconds)
        )
        return answer

    def _answer(self, call: Call) -> Answer:
        with self._lock:
            answer, is_final = self._known(call)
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

    def _known(self, call: Call) -> tuple[Answer, bool]:
        """The answer of the layers that need no model, and whether it stands."""
        effects, writes = self._effects, self._effects.writes
        if answer := self._recording.answer(call, writes):
            if answer.error is None and self._writes(call) and self._mocks.is_function(call):
                self._mocks.answer(call)  # For what the write does that its result doesn't show.
            return answer, True
        if answer := self._mocks.answer(call):
            return answer, True
        computed = from_state(call, effects, self._learned)
        if computed.source != "unresolved":
            return computed, True
        answer = (
            from_library(call, writes, effects.record(call), self._learned)
            or not_found(call, effects, self._learned)
            or self._recording.answer(call, writes, last_resort=True)
        )
        if answer:
            return answer, True
        answer = assumed_transfer(call, self._learned.index)
        if not answer and self._conversation and self._writes(call):
            answer = assumed_write(call, self._conversation, writes, self._learned.index)
        if answer:
            return answer, False
        if self._recording.holds(call):
            computed = unresolved(f"it was recorded after other writes, and {computed.note}")
        return computed, False

    def _take_effect(self, call: Call, answer: Answer) -> Answer:
        call.result, call.error = copied(answer.result), self.error_of(answer)
        by_function = answer.source == "mock" and self._mocks.is_function(call)
        if by_function:
            if call.changed or (call.succeeded and self._writes(call)):
                self._effects.writes.append(call)
        elif not self._writes(call):
            if answer.source != "state":
                self._effects.observe(call)
        elif answer.source == "unresolved":
            self._effects.attempt(call)
        elif call.succeeded:
            self._effects.write(call)
        return answer

    def _writes(self, call: Call) -> bool:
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
