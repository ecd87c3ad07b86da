"""Users' regular expressions run on RE2, whose time is linear in the text whatever they hold."""

from functools import lru_cache
from typing import Annotated, Any

import re2
from pydantic import AfterValidator


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str, ignore_case: bool = False) -> Any:
    """An object with the methods of `re.Pattern`. Raises `ValueError` for a bad pattern."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        if cause.startswith(("invalid perl operator", "invalid escape", "invalid named capture")):
            cause += " (patterns are RE2, which has no lookaround or backreferences)"
        raise ValueError(f"invalid pattern: {cause}") from None


def search(pattern: str, text: str, ignore_case: bool = False) -> str | None:
    """The first text that a pattern matches."""
    # Given bytes, RE2 neither raises on a lone surrogate nor spends time mapping offsets.
    match = compile_pattern(pattern, ignore_case).search(text.encode(errors="replace"))
    return None if match is None else str(match[0].decode(errors="replace"))


def says(pattern: str, text: str) -> bool:
    """Whether a pattern is found in a text, ignoring case."""
    return compile_pattern(pattern, True).search(text.encode(errors="replace")) is not None


def _compiles(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


Pattern = Annotated[str, AfterValidator(_compiles)]
"""A field that holds a regular expression."""
