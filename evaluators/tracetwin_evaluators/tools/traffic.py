"""What calls show of a tool whose name and description say nothing."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from tracetwin_evaluators.tools.guessing import Effect

_NEARBY = 20


class AnsweredCall(Protocol):
    tool: str
    args: Any
    result: Any

    @property
    def succeeded(self) -> bool: ...


def arguments_of(call: AnsweredCall) -> dict[str, Any]:
    return call.args if isinstance(call.args, dict) else {}


def caught_writing(
    conversations: Iterable[Sequence[AnsweredCall]], known: Callable[[str], Effect | None]
) -> set[str]:
    """The unknown tools after which a record was different more often than not."""
    votes: Counter[str] = Counter()
    for conversation in conversations:
        calls = [call for call in conversation if call.succeeded]
        for index, call in enumerate(calls):
            if known(call.tool) is None:
                before = calls[max(0, index - _NEARBY) : index]
                votes[call.tool] += _vote(call, before, calls[index + 1 : index + _NEARBY], known)
    return {tool for tool, vote in votes.items() if vote > 0}


def _vote(
    suspect: AnsweredCall,
    before: Sequence[AnsweredCall],
    after: Sequence[AnsweredCall],
    known: Callable[[str], Effect | None],
) -> int:
    """1 if a record that was read before the call differs after it, -1 if not, 0 if unseen."""
    given = arguments_of(suspect)
    for read in reversed(before):
        if not any(value in given.values() for value in arguments_of(read).values()):
            continue
        if known(read.tool) == "write":
            break
        if read.tool == suspect.tool or not isinstance(read.result, dict):
            continue
        if isinstance(suspect.result, dict) and suspect.result.keys() >= read.result.keys():
            sets_more = (suspect.result.keys() - read.result.keys()) & given.keys()
            return -1 if suspect.result.items() >= read.result.items() and not sets_more else 1
        for later in after:
            if (later.tool, later.args) == (read.tool, read.args):
                return -1 if later.result == read.result else 1
            if known(later.tool) == "write":
                break
    return 0
