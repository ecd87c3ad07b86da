"""What every adapter asks about a tool: whether it runs as it is, and what that would lose."""

from collections.abc import Collection
from typing import Any

from tracetwin.replay import hooks
from tracetwin.replay.agents.child.stopping import refuse
from tracetwin.replay.hooks.source import NO_FRAMEWORK, Vocabulary, source_of

local: set[str] = set()
"""The agent's `local_tools`."""
_unset: dict[str, str] = {}
"""What the tools that the twin has answered would have stored, with the tool for each."""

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
) -> bool:
    """If not, the twin answers. `function` is None for a tool on a server, which is production's.

    `steers` says that the twin's answer would not do, as the tool moves the conversation on.
    `words` and `holders` are what it may use to that end, and still be known to be harmless.
    """
    link, source = hooks.connected(), source_of(function)
    runs = tool in local or bool(function and link.is_harmless(tool, function, words, *holders))
    if steers and not runs and not (runs := source.only_uses(words, holders)):
        refuse(
            f'tool "{tool}" steers the conversation, which the twin can\'t do for it, '
            f"and it may do more than that. {_REMEDY}"
        )
    if runs:
        require_state(f'tool "{tool}"', source.read - source.stored)
    for name in source.stored:
        if runs:
            _unset.pop(name, None)
        else:
            _unset[name] = tool
    return runs


def require_local(tool: str, kind: str) -> None:
    """For a tool that the twin can't stand in for, such as one that the model's provider runs."""
    hooks.routed.add(tool)
    if tool not in local:
        refuse(
            f'tool "{tool}" is {kind}, which would run for real; '
            "if that is harmless, list it under local_tools"
        )


def require_state(reader: str, names: Collection[str]) -> None:
    """Refuses to run code on state that only a tool's own body would have set."""
    for name in sorted(_unset.keys() & names):
        refuse(
            f'{reader} reads "{name}", which tool "{_unset[name]}" sets, '
            f"but the twin answered in that tool's place. {_REMEDY}"
        )
