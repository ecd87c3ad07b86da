"""The date and time that a system prompt tells the agent it is."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tracetwin_evaluators.conversation import Prompt
from tracetwin_evaluators.language.calendar import WEEKDAYS, Day, date_mentions
from tracetwin_evaluators.patterns import says

_WHAT = r"(?:date|time|day)(?:(?: and | & |[/_])?(?:date|time))?"
_CUE = (
    rf"\b(?:(?:today(?:['’]?s[ _]date)?|current[ _]?(?:local |utc )?{_WHAT}|now|the {_WHAT})"
    r"(?: is|[*\"' ]{0,3}[=:>])|it(?: is|['’]s) (?:now|currently))"
)
_SUPPOSED = re.compile(r"\b(?:if|when|unless|example|instance|e\.g\.)\W[^.\n]*$", re.I)
_ZONES = {
    "Z UTC GMT": "UTC",
    "ET EST EDT Eastern": "America/New_York",
    "CT CST CDT Central": "America/Chicago",
    "MT MST MDT Mountain": "America/Denver",
    "PT PST PDT Pacific": "America/Los_Angeles",
    "BST": "Europe/London",
    "CET CEST": "Europe/Paris",
    "JST": "Asia/Tokyo",
    "AEST AEDT": "Australia/Sydney",
}
_ZONE_NAMED = {name.lower(): zone for names, zone in _ZONES.items() for name in names.split()}
# What a statement holds besides its date. Any other word ends it: "…, and we close at 17:00".
_PART = re.compile(
    r"T?(?P<hour>\d\d?)(?=:\d\d|\s?[ap]\.?m\b)(?::(?P<minute>\d\d))?(?::(?P<second>\d\d)[.\d]*)?"
    r"(?:\s?(?P<half>[ap])\.?m\b\.?)?"
    r"|(?:UTC|GMT|(?<=\d) ?)(?P<sign>[+-])(?P<hours>0?\d|1[0-4]):?(?P<minutes>[0-5]\d)?\b(?![:\d])"
    rf"|(?P<zone>[a-z]+/[\w/]+|{'|'.join(_ZONE_NAMED)})\b(?! europe)"
    rf"|(?P<weekday>{'|'.join(day[:3] for day in WEEKDAYS)})(?:[a-z]*day|r?s?)\b\.?"
    r"|(?P<year>\d{4})\b|(?:the|on|at|now|currently|time)\b|[\s,:*\"'`()|–-]",
    re.I,
)
_LONGEST_STATEMENT = 100


class StatedTime(NamedTuple):
    day: date | None = None
    hour: time | None = None
    zone: tzinfo | None = None


def stated_time(prompts: Iterable[Prompt]) -> StatedTime:
    """Each part as it is first stated. A date that could be two days, or has no year, is none."""
    statements = [each for prompt in prompts for each in _statements(prompt.text)]
    return StatedTime(*(next(filter(None, parts), None) for parts in zip(*statements, strict=True)))


def time_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


@lru_cache(maxsize=64)
def _statements(prompt: str) -> list[StatedTime]:
    return [
        _read(prompt[cue.end() : cue.end() + _LONGEST_STATEMENT].lstrip().partition("\n")[0])
        for cue in (re.finditer(_CUE, prompt, re.I) if says(_CUE, prompt) else ())
        if not _SUPPOSED.search(prompt, max(cue.start() - 20, 0), cue.start())
    ]


def _read(statement: str) -> StatedTime:
    dates = {mention.start: mention for mention in date_mentions(statement)}
    readings: Sequence[Day] = ()
    parts: dict[str, str] = {}
    at = 0
    while True:
        if not readings and (mention := dates.get(at)):
            readings, at = mention.readings, mention.end
        elif part := _PART.match(statement, at):
            parts, at = (
                {name: text for name, text in part.groupdict().items() if text} | parts,
                part.end(),
            )
        else:
            return StatedTime(_day(readings, parts), _hour(parts), _zone(parts))


def _day(readings: Sequence[Day], parts: dict[str, str]) -> date | None:
    days = set()
    for year, month, day, _ in readings:
        with suppress(ValueError):
            days.add(date(year or int(parts.get("year", 0)), month, day))
    if len(days) > 1:
        weekday = parts.get("weekday", "").lower()
        days = {d for d in days if d.year >= 2000 and WEEKDAYS[d.weekday()].startswith(weekday)}
    return days.pop() if len(days) == 1 else None


def _hour(parts: dict[str, str]) -> time | None:
    with suppress(KeyError, ValueError):
        hour = int(parts["hour"])
        if half := parts.get("half"):
            hour = hour % 12 + 12 * (half in "pP")
        return time(hour, int(parts.get("minute", 0)), int(parts.get("second", 0)))
    return None


def _zone(parts: dict[str, str]) -> tzinfo | None:
    if "sign" in parts:
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts.get("minutes", 0)))
        return timezone(offset if parts["sign"] == "+" else -offset)
    name = parts.get("zone")
    return time_zone(_ZONE_NAMED.get(name.lower(), name)) if name else None
