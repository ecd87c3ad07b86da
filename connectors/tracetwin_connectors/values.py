"""JSON as traces hold it: nested in text, written by Python, or unfit to store.

These helpers repair values on their way in. `tracetwin_evaluators.values` compares clean ones.
"""

import ast
import json
import re
import warnings
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

import msgspec

from tracetwin_evaluators.gaps import CUT
from tracetwin_evaluators.values import is_mask

JsonObject = dict[str, Any]

MAX_TEXT = 1_000_000
"""Characters of one message, or bytes of one call's arguments or result. The rest is cut."""
MAX_DEPTH = 64
MAX_LABEL = 500
"""Characters of an id or a name."""

MARK_ENDS = frozenset("]>_*@Dm")
"""The last characters of the marks that stand for masked or truncated content."""
MASKED = "content was masked before it was traced"
TRUNCATED = "content was truncated before it was traced"
AUDIO = "[audio]"
UNKNOWN_PART = "[unknown content]"
SUMMARISED = "[summary of earlier messages]"
_UNREAD_PARTS = {
    SUMMARISED: "earlier messages were replaced by a summary",
    AUDIO: "a message is audio, and has no transcript",
    UNKNOWN_PART: "a message's content is of an unknown kind",
}

_TRUNCATION = re.compile(r"[\[<][. ]*truncated[^\]>]*[\]>]$|\|source=[a-z_0-9]+@@@$", re.I)
_STAND_IN = re.compile(r"\[object \w+\]|<[\w.]+ object [\w.<> ]{0,200}at 0x[0-9a-fA-F]+>")
_MAX_PYTHON_LITERAL = 200_000
_MAX_ENCODINGS = 4
_SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_CUT_MARK = "… [cut by tracetwin]"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Longer runs of digits, and forms such as 12E3, are identifiers rather than quantities.
_SCALAR = re.compile(r"-?(0|[1-9]\d{0,11})(\.\d+)?|true|false|null", re.ASCII)
_SCALAR_STARTS = frozenset("-0123456789tfn")
_PYTHON_STARTS = ("{'", "[{'", "['")

encode = msgspec.json.Encoder(enc_hook=str).encode
_decode = msgspec.json.Decoder().decode


def _nested(levels: int) -> Any:
    scalar = str | int | float | bool | None
    if levels == 0:
        return scalar
    inner = _nested(levels - 1)
    return scalar | list[inner] | dict[str, inner]  # type: ignore[valid-type]


# Refuses all but the usual few levels, which spares a walk in Python to measure the depth.
_decode_shallow = msgspec.json.Decoder(_nested(6)).decode


def loads(text: str | bytes) -> Any:
    """Parse JSON, with the NaN and lone surrogates that Python writes. Raises `ValueError`."""
    try:
        try:
            return _decode(text)
        except ValueError:
            return json.loads(text if isinstance(text, str) else text.decode(), strict=False)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def decoded(value: Any) -> Any:
    """What a text holds as JSON or a Python literal, however often encoded; else the text."""
    if type(value) is not str:
        return value
    if value[:1] in _SCALAR_STARTS:
        return _decode(value) if len(value) < 40 and _SCALAR.fullmatch(value) else value
    for _ in range(_MAX_ENCODINGS):
        text = value.lstrip()
        if not text.startswith(("{", "[", '"')):
            break
        try:
            value = _python_literal(text) if text.startswith(_PYTHON_STARTS) else loads(text)
        except ValueError:
            break
        if type(value) is not str:
            break
    return value


def _python_literal(text: str) -> Any:
    if len(text) > _MAX_PYTHON_LITERAL:
        raise ValueError("too long for a Python literal")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _decode(encode(ast.literal_eval(text)))
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError("not a Python literal") from error


def as_text(value: Any) -> str:
    """Text as it is, and anything else as compact JSON."""
    return value if type(value) is str else encode(value).decode()


def storable_text(text: str) -> str:
    if len(text) > MAX_TEXT:
        text = text[: MAX_TEXT - len(_CUT_MARK)] + _CUT_MARK
    if "\0" in text or not (text.isascii() or _is_unicode(text)):
        return _UNSTORABLE.sub("\ufffd", text)
    return text


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def storable(value: Any) -> Any:
    """A value that any database takes as JSON, within the limits of size and depth."""
    if type(value) is str:
        return storable_text(value)
    try:
        data = encode(value)
        if len(data) <= MAX_TEXT and b"\\u0000" not in data:
            return _decode_shallow(data)  # NaN was written as null.
    except (ValueError, TypeError, RecursionError):
        pass
    try:
        data = encode(_cleaned(value, MAX_DEPTH))
        if len(data) <= MAX_TEXT:
            return _decode(data)
    except (ValueError, RecursionError):
        return _CUT_MARK
    return data[:MAX_TEXT].decode(errors="ignore")[: MAX_TEXT - len(_CUT_MARK)] + _CUT_MARK


def unpacked(value: Any) -> Any:
    """`storable(decoded(value))`, in one pass for the usual JSON text."""
    if type(value) is str and value[:1] in "{[" and len(value) < MAX_TEXT // 4:
        try:
            if "\\" not in value or "\\u0000" not in value:
                return _decode_shallow(value)
        except ValueError:
            pass
    return storable(decoded(value))


def _cleaned(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return storable_text(value)
    if not isinstance(value, dict | list | tuple):
        return value
    if depth == 0:
        raise RecursionError
    if isinstance(value, dict):
        return {storable_text(str(key)): _cleaned(part, depth - 1) for key, part in value.items()}
    return [_cleaned(part, depth - 1) for part in value]


def why_missing(value: Any) -> str | None:
    """The gap, if a value is only a mask or was cut short."""
    if type(value) is not str or value[-1:] not in MARK_ENDS:
        return None
    if value.endswith(_CUT_MARK):
        return CUT
    if is_mask(value):
        return MASKED
    if value in _UNREAD_PARTS:
        return _UNREAD_PARTS[value]
    if _STAND_IN.fullmatch(value):
        return "an object's name was traced in place of its content"
    return TRUNCATED if _TRUNCATION.search(value[-60:]) else None


def label(value: Any) -> str | None:
    """An id or a name as short, storable text. Empty and structured values are none."""
    if value is None:
        return None
    if type(value) is str:
        if len(value) <= MAX_LABEL and value.isprintable():
            return value or None
        if len(value) > MAX_LABEL:  # A digest keeps apart those that differ only near the end.
            digest = sha256(value.encode(errors="surrogatepass")).hexdigest()[:16]
            value = f"{value[: MAX_LABEL - len(digest) - 1]}-{digest}"
        return storable_text(value)
    return label(str(value)) if type(value) in (int, float) else None


def labels(value: Any) -> list[str]:
    """Tags, from a list, its JSON, or a single one."""
    return [text for part in as_list(decoded(value)) if (text := label(part))] if value else []


def pick(value: Any, *keys: str) -> Any:
    """The first of these keys that has a value. Safe on anything, as traces hold anything."""
    if type(value) is dict:
        for key in keys:
            if (found := value.get(key)) is not None:
                return found
    return None


def as_list(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None else [value]


def as_dict(value: Any) -> dict[str, Any]:
    if type(value) is str:
        value = decoded(value)
    return value if type(value) is dict else {}


def is_true(value: Any) -> bool:
    return value is True or value in ("true", "True", "TRUE")


def quantity(value: Any) -> float | None:
    """A count or an amount, which exports often write as text."""
    if value is None:
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 < number < 1e12 else None


def moment(value: Any) -> datetime | None:
    """An ISO 8601 time, taken as UTC if it names no zone; a Unix time; or a serial date."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, str):
            value = _parse_time(value)
        if type(value) is float and _is_serial_date(value):
            value = _SERIAL_EPOCH + timedelta(milliseconds=round(value * 86_400_000))
        if not isinstance(value, datetime):
            while 1e11 < value < 1e20:
                value /= 1000
            value = datetime.fromtimestamp(value, UTC)
        if not 1970 <= value.year < 3000:
            raise ValueError
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)  # type: ignore[no-any-return]
    except (TypeError, ValueError, OverflowError, OSError):
        raise ValueError(
            "a time is neither ISO 8601 (2026-01-31T09:30:00Z) nor Unix time"
        ) from None


def _is_serial_date(number: float) -> bool:
    """A spreadsheet's count of days, from 2000 to 2100. As Unix time it would be 1 January 1970."""
    return 36_526 <= number < 73_051


def _parse_time(text: str) -> datetime | float:
    if text[4:5] == "-":
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    text = text.strip(' "').upper().removesuffix(" UTC")
    if text.replace(".", "", 1).isdecimal() and (len(text) > 8 or _is_serial_date(float(text))):
        return float(text)
    return datetime.fromisoformat(text.replace("/", "-"))
