"""Whether a result says that the call failed. Everything else reads `ToolCall.error`."""

import re
from typing import Any

import msgspec

from tracetwin_evaluators.patterns import search

_LONGEST_ERROR = 500
_ERROR_TEXT = re.compile(
    r"\s*((error|exception)(?![\w-])|an (\w+ )?error occurred|Traceback \(most recent)", re.I
)
_encode = msgspec.json.Encoder(enc_hook=str).encode


def is_failure(result: Any, pattern: str | None = None) -> bool:
    """A source's `tool_error_pattern` replaces the default rule."""
    if pattern is not None:
        return search(pattern, _as_text(result)) is not None
    if type(result) is dict:
        return bool(result.get("error")) or result.get("status") == "error" or says_no(result)
    return type(result) is str and _ERROR_TEXT.match(result) is not None


def says_no(result: Any) -> bool:
    return type(result) is dict and (result.get("success") is False or result.get("ok") is False)


def error_text(result: Any) -> str:
    """The `error` of a call that failed with this result."""
    return (result is not None and _as_text(result)[:_LONGEST_ERROR]) or "the tool failed"


def error_in(result: Any, pattern: str | None = None) -> str | None:
    return error_text(result) if is_failure(result, pattern) else None


def _as_text(result: Any) -> str:
    return result if type(result) is str else _encode(result).decode()
