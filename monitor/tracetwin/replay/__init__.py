"""Replays of real conversations. Production agents import this, so the twin loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

from tracetwin.replay.hooks import ToolError, now, tool

if TYPE_CHECKING:
    from tracetwin.replay.twin.library import Library
    from tracetwin.replay.twin.twin import Twin

__all__ = ["Library", "ToolError", "Twin", "now", "tool"]


def __getattr__(name: str) -> object:
    if name not in ("Library", "Twin"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.twin.{name.lower()}"), name)
