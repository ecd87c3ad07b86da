"""The digital twin: answers an agent's tool calls in a replay, and says how it knew.

The config imports its settings, so the rest loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracetwin.replay.twin.answer import Answer
    from tracetwin.replay.twin.library import Library
    from tracetwin.replay.twin.twin import Twin

_HOMES = {"Answer": "answer", "Library": "library", "Twin": "twin"}

__all__ = ["Answer", "Library", "Twin"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
