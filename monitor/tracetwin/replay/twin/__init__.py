"""The digital twin: answers an agent's tool calls in a replay, and says how it knew."""

from tracetwin.replay.twin.answer import Answer, Resolution
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.twin import Twin

__all__ = ["Answer", "Library", "Resolution", "Twin"]
