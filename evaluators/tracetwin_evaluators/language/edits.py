"""Rewrites parts of a text, at the places where a reader found them."""

from collections.abc import Iterable

TextEdit = tuple[int, int, str]
"""A span of a text, and what takes its place."""


def edited(text: str, edits: Iterable[TextEdit]) -> str:
    """Of edits that overlap, the one that starts first is made, or else the longer."""
    parts: list[str] = []
    at = 0
    for start, end, new in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
        if start >= at:
            parts += text[at:start], new
            at = end
    return "".join([*parts, text[at:]])
