"""Escapes that would hide a value from a search."""

import re

_ESCAPE = re.compile(r"\\u(?!00[0-7]|[dD][89a-fA-F])([0-9a-fA-F]{4})")
PERCENT_ENCODED = re.compile(
    r"""(?<![^\s&=?/#"'<>])(?=[^\s&=?/#"'<>%]*+%[0-9A-Fa-f]{2})[^\s&=?/#"'<>]+"""
)
"""A part of a URL that has percent escapes."""


def unescaped(text: str) -> str:
    """JSON inside a text may spell "ë" as an escape, which would hide the name it is part of."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "\\u" in text else text
