"""Whether a result says that the call failed. Everything else reads `ToolCall.error`."""

import re
from typing import Any

import msgspec

from tracetwin_evaluators.patterns import search

_LONGEST_ERROR = 500
_ERROR_TEXT = re.compile(
    r"\s*((error|exception)(?![\w-])|an (\w+ )?error occurred|Traceback \(most recent)", re.I
)
# What frameworks tell the model of a call that they didn't run, or stopped.
_NOT_RUN = re.compile(
    r"(the |this )?tool (call |execution )?(invocation |for \S+ )?(was |is )?(manually )?"
    r"(not (approved|executed)|denied|rejected|cancell?ed|interrupted)"
    r"|tool call \S+ with id \S+ was cancell?ed|user rejected the tool call"
    r"|the user doesn't want to proceed with this tool use|CANCELLED: this tool call"
    r"|the agent handoff was interrupted",
    re.I,
)
# An MCP result as Python prints it, and the protocol's own errors.
_MCP_ERROR = re.compile(
    r"MCP error -?\d|(CallToolResult\()?(meta=|content=\[).*\bis_?[eE]rror=True", re.S
)
_RETRY = "\n\nFix the errors and try again."  # Pydantic AI's.
_PLACEHOLDERS = ("IN_PROGRESS", "CANCELLED", "The tool call is still in progress.")
_UNDER_WAY = re.compile("pending|running|in.progress|started|queued|processing|waiting", re.I)
_encode = msgspec.json.Encoder(enc_hook=str).encode


def is_failure(result: Any, pattern: str | None = None) -> bool:
    """A source's `tool_error_pattern` replaces the default rule, but not a framework's word."""
    if type(result) is dict:
        if result.get("isError") is True or result.get("is_error") is True:  # MCP's flag.
            return True
    elif type(result) is str and (
        _NOT_RUN.match(result) or _MCP_ERROR.match(result) or result.endswith(_RETRY)
    ):
        return True
    if pattern is not None:
        return search(pattern, _as_text(result)) is not None
    if type(result) is dict:
        return bool(result.get("error")) or result.get("status") == "error" or says_no(result)
    return type(result) is str and _ERROR_TEXT.match(result) is not None


def is_placeholder(result: Any) -> bool:
    """Whether a framework wrote it for a tool that had not returned. The outcome is unknown.

    A tool that was cancelled midway may have done its work all the same.
    """
    if type(result) is dict:
        return result.get("type") == "async_tool"
    return type(result) is str and result in _PLACEHOLDERS


def is_provisional(result: Any) -> bool:
    """Whether a later result for the same call would take its place."""
    if type(result) is not dict:
        return is_placeholder(result) or (
            type(result) is str and bool(_UNDER_WAY.fullmatch(result))
        )
    status, error = result.get("status"), result.get("error")
    return (type(status) is str and _UNDER_WAY.search(status) is not None) or (
        type(error) is str and error.startswith("This tool call requires confirmation")
    )


def says_no(result: Any) -> bool:
    return type(result) is dict and (result.get("success") is False or result.get("ok") is False)


def error_text(result: Any) -> str:
    """The `error` of a call that failed with this result."""
    return (result is not None and _as_text(result)[:_LONGEST_ERROR]) or "the tool failed"


def error_in(result: Any, pattern: str | None = None) -> str | None:
    return error_text(result) if is_failure(result, pattern) else None


def _as_text(result: Any) -> str:
    return result if type(result) is str else _encode(result).decode()
