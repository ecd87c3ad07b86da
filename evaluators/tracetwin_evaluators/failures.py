"""Whether a result says that the call failed. Everything else reads `ToolCall.error`."""

import re
from typing import Any, Protocol

import msgspec

from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.patterns import search
from tracetwin_evaluators.tools.guessing import by_name
from tracetwin_evaluators.values import decoded

_LONGEST_ERROR = 500
_LOST_ANSWER = re.compile(
    r"time.?out|timed out|deadline exceeded|gateway|connection (reset|closed|lost|aborted)"
    r"|no (response|answer)|not (respond|answer)|\b50[024]\b",
    re.I,
)
_ERROR_TEXT = re.compile(
    r"[\s\[<*❌⚠\ufe0f]*((sorry|oops|unfortunately)\W+)?"
    r"((error|exception)(?![\w-]| code:? 0\b)|(erro|erreur|errore|fehler|ошибка|错误) ?[:\uff1a]"
    r"|an (\w+ )?error (has )?occurred|there was an? (error|problem)|something went wrong"
    r"|Traceback \(most recent|(?-i:([a-z_.]+\.)?[A-Z]\w*(Error|Exception))[:(]"
    r"|(tool|function)[ _]((use|call|invoke|execution)[ _])?(error|failed)\b"
    r"|fail(ed|ure)(:| to )|(unable to|could not|couldn't) (?!find|locate|verify|match)"
    r"|(the )?(tool|function|request|call|query|operation|connection)( to)?( \S+)? "
    r"(failed|timed out|refused|raised an? \w*(error|exception))\b"
    r"|(validation|api|http|server|client|network|database|internal server) error\b(?! (\w+ ))"
    r"|(HTTP\S* )?[45]\d\d:? ((client|server|internal server) error|bad (request|gateway)"
    r"|unauthori[sz]ed|forbidden|not found|conflict|too many|unprocessable|service un|gateway)"
    r"|HTTP\S* [45]\d\d\b|(permission|access) denied|rate limit (exceeded|reached)"
    r"|service (is )?(temporarily )?unavailable|(unknown|no such) (tool|function)\b"
    r"|\d+ validation errors? for |I encountered an error"
    r"|missing required|invalid (argument|parameter|input|request))",
    re.I,
)
# From a look-up, these are answers. From a tool that writes, they say that it didn't.
_REFUSAL = re.compile(
    r"\W*((sorry|unfortunately)\W+)?(invalid|insufficient|no such"
    r"|(?!no |none |nothing |\d)((?!\S+ed |and |it )[\w#'-]+ ){0,4}"
    r"((?P<word>failed|declined|denied|rejected|refused|unsuccessful)(?=[.:,;!]| \(|$| because"
    r"| due | with | by )|not (found|allowed|permitted|possible|eligible)|does(n't| not) exist"
    r"|(cannot|can't|could not|couldn't|unable to)(?= )))\b",
    re.I,
)
_REFUSED_RECORD = frozenset(("failed", "failure", "declined", "unsuccessful"))
_REFUSED = _REFUSED_RECORD | {"denied", "rejected", "refused", "invalid", "conflict", "not_found"}
_REFUSED |= {"aborted", "interrupted", "not_approved", "forbidden", "unavailable"}
# What frameworks tell the model of a call that they didn't run, or stopped.
_NOT_RUN = re.compile(
    r"(the |this )?(tool|function) (call |execution |use )?(invocation |for \S+ |['`\"]\S+ )?"
    r"(was |is |has been )?(manually )?"
    r"(not (approved|executed)|denied|rejected|declined|cancell?ed|interrupted|aborted|abandoned"
    r"|skipped|blocked|limit (exceeded|reached))"
    r"|\[request interrupted by user|\S+ is not a valid tool"
    r"|tool call \S+ with id \S+ was cancell?ed"
    r"|(the )?user (has )?(rejected|denied|declined|cancell?ed|did not approve) (the |this )?"
    r"(tool|function|execution|permission|approval)"
    r"|the user doesn't want to proceed with this tool use|CANCELLED: this tool call"
    r"|the agent handoff was interrupted|same tool `\S+ is already running",
    re.I,
)
# An MCP result as Python prints it, and the protocol's own errors.
_MCP_ERROR = re.compile(
    r"MCP error -?\d|(CallToolResult\()?(_?meta=|content=\[).*\bis_?[eE]rror=True", re.S
)
_RETRY = "\n\nFix the errors and try again."  # Pydantic AI's.
_PLACEHOLDER = re.compile(
    r"IN_PROGRESS|CANCELLED|aborted|No result returned\.|Tool Result Still Pending\b.*"
    r"|(?i:(running|pending|in progress|processing|working)(\.\.\.|…)"
    r"|(the )?(tool|function) (call |execution )?(is )?(still )?(in progress|running|pending)\.*)"
)
# How LiveKit ends what a tool in the background reports of its progress.
_PROGRESS_ENDS = ("not included in the message above.", "again, and do not guess its result.")
_UNDER_WAY = re.compile(
    "pending|running|in.progress|started|queued|processing|a?waiting|suspended|paused|deferred"
    "|(requires|needs).(approval|confirmation)|(approval|confirmation).required",
    re.I,
)
# Unlike "queued" or "pending", these don't say that a write was accepted.
_NOT_YET = re.compile(
    "running|in.progress|(pending|awaiting|requires|needs).(approval|confirmation)"
    "|(approval|confirmation).required",
    re.I,
)
_FAILED = re.compile(r"error|fail(ed|ure)?|time(d.)?out|unauthori[sz]ed|[45]\d\d", re.I)
_ENDING = re.compile("(ied|ed|e|y)$")
_NO_ERROR = ("0", "ok", "success", "none", "null", "false")
_encode = msgspec.json.Encoder(enc_hook=str).encode


class Asked(Protocol):
    """The call that a result answers."""

    @property
    def tool(self) -> str: ...
    @property
    def args(self) -> Any: ...


def _spellings(**meanings: str) -> dict[str, str]:
    """Each key's meaning, in snake case, camel case and with a capital."""
    return {
        spelling: meaning
        for meaning, keys in meanings.items()
        for key in keys.split()
        for capitals in [key.title().replace("_", "")]
        for spelling in (key, capitals, key[0] + capitals[1:])
    }


# An object with only these keys is about the call. In any other, "failed" may be a record's state.
_ENVELOPE = _spellings(
    status="status status_code http_status code outcome",
    success="success ok succeeded successful is_success",
    error="error errors error_code error_message error_type exception",
    inner="result response",
    payload="data body output content text value message msg detail structured_content",
    other="""reason details description title type headers hint request_id retryable timestamp
        approved instance annotations meta is_error""",
)
_TELLING = {key for key, meaning in _ENVELOPE.items() if meaning != "other"}
_TELLING |= {"isError", "is_error", "type"}


def is_failure(result: Any, pattern: str | None = None, call: Asked | None = None) -> bool:
    """A source's `tool_error_pattern` replaces the default rule, but not a framework's word."""
    if type(result) is dict:
        if pattern is None and _TELLING.isdisjoint(result):  # As most records are.
            return False
        flagged = result.get("result") if "jsonrpc" in result else result
        if type(flagged) is dict and (flagged.get("isError") or flagged.get("is_error")) is True:
            return True  # MCP's flag.
        if result.get("type") == "execution-denied":  # The Vercel AI SDK's.
            return True
    elif type(result) is str and (
        _NOT_RUN.match(result) or _MCP_ERROR.match(result) or result.endswith(_RETRY)
    ):
        return True
    if pattern is not None:
        return search(pattern, _as_text(result)) is not None
    if type(result) is dict:
        if result.keys() <= _ENVELOPE.keys():
            return _is_failed_envelope(result, call)
        return (
            ("error" in result and _is_set(result["error"]))
            or result.get("success") is False
            or result.get("ok") is False
            or (status := result.get("status")) == "error"
            or (
                type(status) is str and status.lower() in _REFUSED_RECORD and _refuses(call, status)
            )
        )
    if type(result) is list:
        only = result[0] if len(result) == 1 else None
        is_envelope = type(only) is dict and only.keys() <= _ENVELOPE.keys()
        return is_envelope and is_failure(only, call=call)
    if type(result) is not str:
        return False
    if _ERROR_TEXT.match(result):
        return True
    refusal = _REFUSAL.match(result, 0, _LONGEST_ERROR) if _writes(call) else None
    return refusal is not None and _refuses(call, refusal["word"])


def _is_failed_envelope(envelope: dict[str, Any], call: Asked | None) -> bool:
    parts = [(_ENVELOPE[key], part) for key, part in envelope.items()]
    if any(_tells_of_failure(call, meaning, part) for meaning, part in parts):
        return True
    # Beside a status or a title, a payload is what was found, whatever it says.
    is_described = "title" in envelope or any(m in ("status", "success") for m, _ in parts)
    payloads = () if is_described else (part for meaning, part in parts if meaning == "payload")
    return any(is_failure(decoded(payload), call=call) for payload in payloads)


def _writes(call: Asked | None) -> bool:
    return call is not None and by_name(call.tool) == "write"


def _refuses(call: Asked | None, word: str | None) -> bool:
    """Whether the call is a write, and `word` not what it was for, as "declined" is to decline."""
    if call is None or not _writes(call):
        return False
    given = call.args.values() if type(call.args) is dict else ()
    asked = [*name_words(call.tool), *(each.lower() for each in given if type(each) is str)]
    return word is None or not any(_stem(each) == _stem(word.lower()) for each in asked)


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def _tells_of_failure(call: Asked | None, meaning: str, value: Any) -> bool:
    match meaning:
        case "status" if type(value) in (str, int):
            word = str(value).lower()
            return bool(_FAILED.fullmatch(word)) or (word in _REFUSED and _refuses(call, word))
        case "success":
            return value is False or value in ("false", "False")
        case "error":
            return _is_set(value)
    return meaning == "inner" and is_failure(decoded(value), call=call)


def _is_set(error: Any) -> bool:
    """Many APIs fill in their field for errors even when there is none."""
    if type(error) is dict and error.get("code") == 0:
        return _is_set(error.get("message"))
    return bool(error) and not (type(error) is str and error.lower() in _NO_ERROR)


def is_placeholder(result: Any, call: Asked | None = None) -> bool:
    """Whether a framework wrote it for a tool that had not returned. The outcome is unknown.

    A tool that was cancelled midway may have done its work all the same.
    """
    if type(result) is dict:
        is_bare = type(result.get("status")) is str and result.keys() <= _ENVELOPE.keys()
        if is_bare and _NOT_YET.fullmatch(result["status"]):
            return _writes(call)
        return result.get("type") == "async_tool"
    return type(result) is str and (
        _PLACEHOLDER.fullmatch(result) is not None or result.endswith(_PROGRESS_ENDS)
    )


def is_provisional(result: Any) -> bool:
    """Whether a later result for the same call would take its place."""
    if type(result) is not dict:
        return is_placeholder(result) or (type(result) is str and bool(_UNDER_WAY.match(result)))
    status, error = result.get("status"), result.get("error")
    return (type(status) is str and _UNDER_WAY.search(status) is not None) or (
        type(error) is str and error.startswith("This tool call requires confirmation")
    )


def may_have_landed(error: str) -> bool:
    """Whether it is only the answer that was lost, so that the call may have taken effect."""
    return _LOST_ANSWER.search(error) is not None


def error_text(result: Any) -> str:
    """The `error` of a call that failed with this result."""
    return (result is not None and _as_text(result)[:_LONGEST_ERROR]) or "the tool failed"


def error_in(result: Any, pattern: str | None = None, call: Asked | None = None) -> str | None:
    return error_text(result) if is_failure(result, pattern, call) else None


def _as_text(result: Any) -> str:
    return result if type(result) is str else _encode(result).decode()
