"""The twin of one replay: its faults, its layers, its model and its trace."""

import threading
import time
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from msgspec.structs import asdict, replace

from tracetwin.replay.twin import synthetic
from tracetwin.replay.twin.answer import Answer, Resolution
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.faults import Faults
from tracetwin.replay.twin.layers import Layers
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.mocks import Mocks
from tracetwin.replay.twin.settings import Fault, Mock, ToolSettings, TwinSettings
from tracetwin.replay.twin.snapshot import as_tables, read_snapshot
from tracetwin.replay.twin.state import State
from tracetwin.replay.twin.world import Ref, World
from tracetwin_evaluators.context import TextModel
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.failures import Asked, error_in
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

        declared = [
            Mock(tool=name, python=t.python) for name, t in settings.tools.items() if t.python
        ]
        own_mocks = map(Mock.model_validate, mocks or ())
        authored = Mocks([*own_mocks, *settings.mocks, *declared], self.world)
        now = now or (conversation.started_at if conversation else None)
        self._layers = Layers(
            conversation, self._learned, self.world, authored, now, seed, settings.assume
        )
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
        effects = self._layers.effects
        return effects.assumed | effects.inexact | effects.lost

    @property
    def assumed_calls(self) -> list[Call]:
        """The reads and writes whose answers were assumed. No state hangs on any other call."""
        effect = self._learned.index.tools.effect
        idle = ("none", "handoff", "hang_up")
        return [call for call in self._layers.assumed if effect(call.tool) not in idle]

    def hear(self, role: str, text: str) -> None:
        """Tells the twin a turn of the replay, which a model's answers must then agree with."""
        self._turns.append((role, text))

    def error_of(self, answer: Answer, call: Asked) -> str | None:
        """Why a call failed. A result that no trace has judged is read as the recording's were."""
        if answer.error or answer.source in ("recorded", "library"):
            return answer.error
        return error_in(answer.result, self._error_pattern, call)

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
            answer, is_final = self._layers.answer(call, outages)
            if is_final or self._model is None:
                return self._take_effect(call, answer)
            moment = (call.key, len(self._layers.effects.writes))
            description = self._describe(call)
        # The lock is let go, so that parallel calls don't queue behind a slow model.
        seen = self._learned.index.calls(call.tool)
        answer = self._invented.get(moment) or synthetic.ask(self._model, description, seen)
        with self._lock:
            if answer.source == "synthetic":
                answer = self._invented.setdefault(moment, answer)
            return self._take_effect(call, replace(answer, result=copied(answer.result)))

    def _take_effect(self, call: Call, answer: Answer) -> Answer:
        # A new one, since a call remembers what it has read from its result.
        result, error = copied(answer.result), self.error_of(answer, call)
        done = Call(call.tool, call.args, result, error, call.changed)
        self._layers.take_effect(done, answer.source)
        return answer

    def writes(self, call: Call) -> bool:
        return self._layers.writes(call)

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
