"""Replays of real conversations. Production agents import this, so names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from tracetwin.replay.hooks import ToolError, now, tool

if TYPE_CHECKING:
    from tracetwin.replay.cases.case import Case, case_from_conversation, load_case
    from tracetwin.replay.twin import Answer, Library, Twin

_HOMES = {
    "Answer": "twin",
    "Library": "twin",
    "Twin": "twin",
    "Case": "cases.case",
    "case_from_conversation": "cases.case",
    "load_case": "cases.case",
}

__all__ = [
    "Answer",
    "Case",
    "Library",
    "ToolError",
    "Twin",
    "case_from_conversation",
    "load_case",
    "now",
    "tool",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
