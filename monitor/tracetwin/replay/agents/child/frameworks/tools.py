"""What every adapter asks about a tool: whether it runs as it is, and what that would lose."""

from collections.abc import Collection, Iterable
from typing import Any

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.stopping import refuse
from tracetwin.replay.hooks.source import NO_FRAMEWORK, Vocabulary, source_of

local: set[str] = set()
"""The agent's `local_tools`."""
_unset: dict[str, str] = {}
"""What the tools that the twin has answered would have stored, with the tool for each."""

BY_PROVIDER = "run by the model's provider"
_FUNCTION_KEYS = {"function", "function_declarations", "input_schema", "parameters", "toolSpec"}
_REMEDY = (
    "If it touches nothing real, list it under local_tools; if it does, see "
    '"Tools that also steer" in docs/agents.md'
)


def runs_as_it_is(
    tool: str,
    function: Any,
    words: Vocabulary = NO_FRAMEWORK,
    *holders: object,
    steers: bool = False,
    hangs_up: bool = False,
) -> bool:
    """If not, the twin answers. `function` is None for a tool on a server, which is production's.

    `steers` says that the twin's answer would not do, as the tool moves the conversation on.
    `hangs_up` says that the twin's answer would do, though the tool's own is better.
    `words` and `holders` are what it may use to that end, and still be known to be harmless.
    """
    link, source = hooks.connected(), source_of(function)
    runs = tool in local or bool(function and link.is_harmless(tool, function, words, *holders))
    runs = runs or ((steers or hangs_up) and source.only_uses(words, holders))
    if steers and not runs:
        refuse(
            f'tool "{tool}" steers the conversation, which the twin can\'t do for it, '
            f"and it may do more than that. {_REMEDY}"
        )
    if runs:
        require_state(f'tool "{tool}"', source.read - source.stored)
        for name in source.stored:
            _unset.pop(name, None)
    else:
        note_not_run(tool, function)
    return runs


def note_not_run(tool: str, function: Any) -> None:
    _unset.update(dict.fromkeys(source_of(function).stored, tool))


def require_local(tool: str, kind: str) -> None:
    """For a tool that the twin can't stand in for, such as one that the model's provider runs."""
    hooks.routed.add(tool)
    if tool not in local:
        refuse(
            f'tool "{tool}" is {kind}, which would run for real; '
            "if that is harmless, list it under local_tools"
        )


def require_functions(definitions: Iterable[Any]) -> None:
    """Of tools as they are sent to a model, in any provider's format."""
    for tool in definitions:
        if isinstance(tool, dict) and _FUNCTION_KEYS.isdisjoint(tool):
            kind = tool.get("type") or next(iter(tool), "")
            if kind not in ("function", "custom"):
                require_local(kind, BY_PROVIDER)


def require_state(reader: str, names: Collection[str]) -> None:
    """Refuses to run code on state that only a tool's own body would have set."""
    for name in sorted(_unset.keys() & names):
        refuse(
            f'{reader} reads "{name}", which tool "{_unset[name]}" sets, '
            f"but that tool has not run. {_REMEDY}"
        )
