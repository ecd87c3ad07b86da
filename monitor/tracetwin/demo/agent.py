"""The sample agent: the usual loop of model and tools, traced in the OpenInference convention."""

import inspect
import json
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from opentelemetry import trace

from tracetwin.demo.backend import TOOLS, Backend
from tracetwin.demo.dialogue import AgentRules, DialogueScript, ToolRequest
from tracetwin.replay import ToolError, now

GOOD, BAD, FIXED = "1.4.0", "1.5.0", "1.5.1"
PROMPTS = Path(__file__).with_name("prompts")
UNASKED_CARE = 0.3
"""How often the agent takes a precaution that its prompt has dropped."""
_MOST_PRECAUTIONS = 4
_JSON_TYPES = {str: "string", bool: "boolean", int: "integer"}


class SampleAgent:
    """One conversation. `labels` are attributes for every span, such as the session."""

    def __init__(
        self,
        release: str,
        backend: Backend | None = None,
        tracer: trace.Tracer | None = None,
        clock: Callable[[], datetime] = now,
        labels: dict[str, str] | None = None,
        chance: Callable[[], float] = random.random,
    ) -> None:
        prompt = (PROMPTS / f"{release}.md").read_text(encoding="utf-8")
        self._backend = backend or Backend()
        self._tracer = tracer or trace.get_tracer(__name__)
        self._clock = clock
        self._labels = {"metadata": json.dumps({"release": release}), **(labels or {})}
        self._chance = chance
        self._taken: list[bool] = []
        self._new_dialogue = partial(AgentRules, prompt, lambda: clock().date(), self._takes_care)
        self._unheard: Any = None
        self._script: DialogueScript[None] | None = None
        self._history: list[dict[str, Any]] = [{"role": "system", "content": prompt}]

    def resume(self, history: Sequence[dict[str, Any]]) -> "SampleAgent":
        """Takes a call over. With no model to hand it to, the rules are run until they match it."""
        for taken in product((False, True), repeat=_MOST_PRECAUTIONS):
            self._script, self._taken = None, list(taken)
            if all(map(self._follows, history)):
                self._taken = []
                self._history += history
                return self
        raise ValueError("the sample agent's rules could not have led to this history")

    def _follows(self, message: dict[str, Any]) -> bool:
        content = message["content"]
        if message["role"] == "user":
            self._unheard = content
        elif message["role"] == "tool":
            self._unheard = json.loads(content) if content.startswith("{") else ToolError(content)
        else:
            action, calls = self._next_action(self._unheard), message.get("tool_calls")
            if isinstance(action, ToolRequest):
                return bool(calls and calls[0]["function"]["name"] == action.tool)
            return bool(action == content)
        return True

    def respond(self, text: str | None) -> str | None:
        """The answer to what the caller said, or None once the agent has hung up.

        With None for text, it goes on from the end of the history that it resumed.
        """
        with self._span("claims_line", "AGENT", text or "") as span:
            if text is not None:
                self._history.append({"role": "user", "content": text})
            action = self._decide(self._unheard if text is None else text)
            while isinstance(action, ToolRequest):
                action = self._decide(self._run(action))
            span.set_attribute("output.value", action or "")
        return action

    def _takes_care(self, is_told: bool) -> bool:
        return self._taken.pop() if self._taken else is_told or self._chance() < UNASKED_CARE

    def _next_action(self, heard: Any) -> str | ToolRequest | None:
        if self._script is None:
            self._script, heard = self._new_dialogue().converse(heard), None
        try:
            return self._script.send(heard)
        except StopIteration:
            return None

    def _decide(self, heard: Any) -> str | ToolRequest | None:
        if (action := self._next_action(heard)) is None:
            return None
        request = json.dumps({"messages": self._history, "tools": tool_schemas()})
        with self._span("rules", "LLM", request) as span:
            message = _as_message(action, f"call_{len(self._history)}")
            self._history.append(message)
            span.set_attribute("llm.model_name", "rule-based")
            span.set_attribute("output.value", json.dumps({"choices": [{"message": message}]}))
        return action

    def _run(self, call: ToolRequest) -> Any:
        call_id = self._history[-1]["tool_calls"][0]["id"]
        with self._span(call.tool, "TOOL", json.dumps(call.args)) as span:
            span.set_attribute("tool.name", call.tool)
            try:
                result = getattr(self._backend, call.tool)(**call.args)
                content = json.dumps(result)
                span.set_attribute("output.value", content)
            except ToolError as error:
                result, content = error, f"Error: {error}"
                span.set_status(trace.StatusCode.ERROR, str(error))
        self._history.append({"role": "tool", "tool_call_id": call_id, "content": content})
        return result

    @contextmanager
    def _span(self, name: str, kind: str, input: str) -> Iterator[trace.Span]:
        attributes = {"openinference.span.kind": kind, "input.value": input, **self._labels}
        with self._tracer.start_as_current_span(
            name, attributes=attributes, start_time=self._nanoseconds(), end_on_exit=False
        ) as span:
            try:
                yield span
            finally:
                span.end(self._nanoseconds())

    def _nanoseconds(self) -> int:
        return int(self._clock().timestamp() * 1e9)


def _as_message(action: str | ToolRequest, call_id: str) -> dict[str, Any]:
    if isinstance(action, str):
        return {"role": "assistant", "content": action}
    function = {"name": action.tool, "arguments": json.dumps(action.args)}
    call = {"id": call_id, "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@cache
def tool_schemas() -> list[dict[str, Any]]:
    schemas = []
    for name in TOOLS:
        method = getattr(Backend, name)
        _, *parameters = inspect.signature(method).parameters.values()
        properties = {p.name: {"type": _JSON_TYPES[p.annotation]} for p in parameters}
        arguments = {"type": "object", "properties": properties, "required": list(properties)}
        function = {"name": name, "description": method.__doc__, "parameters": arguments}
        schemas.append({"type": "function", "function": function})
    return schemas


Respond = Callable[[str | None], str | None]


def build_good(history: Sequence[dict[str, Any]] = ()) -> Respond:
    return SampleAgent(GOOD).resume(history).respond


def build_bad(history: Sequence[dict[str, Any]] = ()) -> Respond:
    return SampleAgent(BAD).resume(history).respond


def build_fixed(history: Sequence[dict[str, Any]] = ()) -> Respond:
    return SampleAgent(FIXED).resume(history).respond
