"""Text of a real result, reworded for other values, other days and other ids."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from tracetwin.replay.twin.names import ID_IN_TEXT

_DATE = r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)"


def has_a_date(text: str) -> bool:
    return day_in(text) is not None


def day_in(text: str) -> date | None:
    try:
        return date.fromisoformat(found[0]) if (found := re.search(_DATE, text)) else None
    except ValueError:
        return None


class TextRewriter:
    """Puts new values in the place of old ones, and moves the days from `today` on in step.

    `gone_by` moves them where no swap is of a day.
    """

    def __init__(self, swaps: dict[str, str], today: date | None, gone_by: timedelta) -> None:
        self.swaps, self._shift, self._first = dict(swaps), gone_by, today
        days = [(a, b) for old, new in swaps.items() if (a := day_in(old)) and (b := day_in(new))]
        coming = [(old, new) for old, new in days if not today or old >= today]
        for old, new in coming[:1]:
            self._shift, self._first = new - old, today or old
        spelt = [(_day_spellings(old), _day_spellings(new)) for old, new in coming]
        spelt += [(_time_spellings(old), _time_spellings(new)) for old, new in swaps.items()]
        for olds, news in spelt:
            self.swaps = dict(zip(olds, news, strict=False)) | self.swaps

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        olds = "|".join(map(re.escape, sorted(self.swaps, key=len, reverse=True))) or "(?!)"
        # A small number is swapped only where it stands alone, and is no part of a time or a price.
        return re.compile(
            rf"(?<![^\W_])(?<!\d[.:,/-])(?:{olds})(?![^\W_]|[.:,/-]\d)|(?P<day>{_DATE})"
            rf"|(?P<id>{ID_IN_TEXT.pattern})"
        )

    def __call__(self, text: str, new_id: Callable[[str], Any] | None = None) -> str:
        def reworded(found: re.Match[str]) -> str:
            old = found[0]
            if old in self.swaps:
                return self.swaps[old]
            if found["id"]:
                return str(new_id(old)) if new_id else old
            day = day_in(old)
            try:
                return str(day + self._shift) if day and self._first and day >= self._first else old
            except OverflowError:
                return old

        return self._pattern.sub(reworded, text)

    def unexplained(self, text: str) -> str:
        return self._pattern.sub(lambda found: "" if found[0] in self.swaps else found[0], text)


def _time_spellings(text: str) -> list[str]:
    if not (found := re.search(r"(?<![\d:])([01]\d|2[0-3]):([0-5]\d)", text)):
        return []
    hour, minute = int(found[1]), found[2]
    short, half = hour % 12 or 12, "AM" if hour < 12 else "PM"
    spoken = [f"{short}:{minute} {half}", f"{short}{f':{minute}'.removesuffix(':00')} {half}"]
    return [*spoken, *map(str.lower, spoken), f"{hour}:{minute}", found[0]]


def _day_spellings(day: date) -> list[str]:
    return [str(day), f"{day:%B} {day.day}", f"{day:%b} {day.day}", f"{day:%A}"]
