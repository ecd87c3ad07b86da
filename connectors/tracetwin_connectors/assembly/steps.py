"""What turns calls and results into steps, whether they come from spans or a message list."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import label, pick
from tracetwin_evaluators.conversation import Ending, Handoff, Step, ToolCall
from tracetwin_evaluators.end_reasons import ending_for
from tracetwin_evaluators.failures import error_text, is_failure, is_placeholder
from tracetwin_evaluators.tools.endings import ending_by_last_call
from tracetwin_evaluators.tools.handoffs import hands_off, hangs_up, next_agent

NO_CALL = "a tool result has no recorded call"
ONLY_WRITTEN = "a model wrote a tool call as text, and nothing shows that it ran"
ONLY_CALLS = "only tool calls were traced, and no messages"

_RUNS_SEARCHED = 16
_CALLS_SEARCHED = 1000


class OpenCalls:
    """Calls that await a result. Ids are reused or absent, so the latest request is tried first."""

    def __init__(self) -> None:
        self._runs: list[list[ToolCall]] = []
        self._provisional: dict[str, ToolCall] = {}
        self.has_run = False
        """Whether the next call joins those just before it, as one response's calls do."""

    def add(self, call: ToolCall) -> None:
        if self.has_run:
            self._runs[-1].append(call)
        else:
            self._runs.append([call])
            self.has_run = True

    def close_run(self) -> None:
        self.has_run = False

    def await_another(self, call: ToolCall) -> None:
        """For a call whose result says only that it is under way."""
        self._provisional[call.call_id or call.tool] = call

    def take(self, result: Item) -> ToolCall | None:
        self.has_run = False
        runs = self._runs
        if runs and len(runs[-1]) == 1 and _same_call(runs[-1][0], result):
            return runs.pop()[0]
        for fits in (_same_call, _same_tool):
            for position in range(len(runs) - 1, max(len(runs) - _RUNS_SEARCHED, 0) - 1, -1):
                run = runs[position]
                for index, call in enumerate(islice(run, _CALLS_SEARCHED)):
                    if fits(call, result):
                        del run[index]
                        if not run:
                            del runs[position]
                        return call
        return self._provisional.pop(result.call_id or result.tool or "", None)


def _same_call(call: ToolCall, result: Item) -> bool:
    if call.call_id and result.call_id:
        return call.call_id == result.call_id
    return result.tool is None or result.tool == call.tool


def _same_tool(call: ToolCall, result: Item) -> bool:
    return result.tool == call.tool


def answer(call: ToolCall, result: Any, failure: str | bool, pattern: str | None) -> None:
    """Give a call its outcome. `failure` is the trace's own flag, or its error message."""
    call.result, call.answered = result, True
    is_told = failure is True or is_failure(result, pattern, call)
    call.error = error_text(result) if is_told else str(failure or "") or None


def answer_as_shown(call: ToolCall, result: Any, is_flagged: bool, pattern: str | None) -> None:
    """Give a call the outcome that a model was shown, which may be none yet."""
    if is_flagged or is_failure(result, pattern, call):
        call.result, call.answered, call.error = result, True, error_text(result)
    elif not is_placeholder(result, call):
        call.result, call.answered, call.error = result, True, None


def transfer_target(call: ToolCall) -> str | None:
    """The agent that a call names, if it is the kind by which frameworks switch agents."""
    named = None if call.error else next_agent(call.tool)
    return named and (label(_agent_named(call)) or named)


def declares_handoff(call: ToolCall) -> bool:
    """Whether the call alone shows that another agent took over."""
    return _agent_named(call) is not None and transfer_target(call) is not None


def _agent_named(call: ToolCall) -> Any:
    """OpenAI Agents names the next agent in the result, and Google's ADK in the arguments."""
    return pick(call.result, "assistant") or pick(call.args, "agent_name")


def handoff_steps(call: ToolCall, source: str | None, target: str | None) -> list[Step]:
    """A transfer is a handoff, and stays a call as well only if its arguments say more."""
    handoff = Handoff(from_agent=source, to_agent=target, started_at=call.started_at)
    if call.args and not (type(call.args) is dict and set(call.args) == {"agent_name"}):
        return [call, handoff]
    handoff.tool, handoff.args = call.tool, call.args or {}
    return [handoff]


def ends_the_turn(call: ToolCall) -> bool:
    """Whether a call hangs up or passes the caller on, so that no model need see its result."""
    arguments = tuple(call.args) if type(call.args) is dict else ()
    return hands_off(call.tool, arguments) or hangs_up(call.tool)


def ending_of(steps: Sequence[Step], reason: str | None) -> Ending | None:
    """How a conversation ended, from the reason that the platform gave or else its last call."""
    return ending_for(reason, ending_by_last_call(steps))


def call_that_ended(steps: Sequence[Step], reason: str) -> ToolCall | None:
    """A last call that has no result, if the platform's reason shows that it did its work."""
    last = next((step for step in reversed(steps) if type(step) is ToolCall), None)
    if last is None or last.answered or not (ending := ending_by_last_call(steps)):
        return None
    return last if ending == ending_for(reason, None) and ends_the_turn(last) else None
