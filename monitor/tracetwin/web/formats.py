"""How values read on a page. Each returns plain text, which the template then escapes."""

import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from tracetwin.regression import rates

LONGEST_TEXT = 20_000
_PIECE = re.compile(r"((?:(conversation|case|replay|incident)s? )?(\d+)\b|[\w.-]+|.)")
_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def number(value: float) -> str:
    return f"{value:,}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def percent(share: float | None) -> str:
    return "–" if share is None else rates.percent(share)


def utc(time: datetime, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return (time.astimezone(UTC) if time.tzinfo else time).strftime(pattern)


def length_of_time(seconds: float) -> str:
    for size, unit in _UNITS:
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def ago(time: datetime, now: datetime) -> str:
    seconds = (now - time).total_seconds()
    if abs(seconds) < 5:
        return "just now"
    return f"{length_of_time(seconds)} ago" if seconds > 0 else f"in {length_of_time(-seconds)}"


def json_line(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def one_line(value: Any) -> str:
    return value if isinstance(value, str) else json_line(value)


def indented(value: Any) -> str:
    if isinstance(value, str):
        return clipped(value)
    return clipped(msgspec.json.format(msgspec.json.encode(value), indent=2).decode())


def clipped(text: str) -> str:
    if len(text) <= LONGEST_TEXT:
        return text
    return f"{text[:LONGEST_TEXT]}\n… {len(text) - LONGEST_TEXT:,} more characters are in the JSON"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def named_things(target: str) -> list[tuple[str, str, str]]:
    """An audit entry's target in pieces, each with the kind and number of what it names."""
    pieces, kind = [], ""
    for text, named, number in _PIECE.findall(target):
        kind = named or kind
        pieces.append((text, kind, number if kind else ""))
    return pieces


FILTERS = {
    function.__name__: function
    for function in (
        *(number, counted, percent, utc, length_of_time, ago),
        *(json_line, one_line, indented, clipped, shortened, named_things),
    )
}
