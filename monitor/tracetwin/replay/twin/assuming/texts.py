"""Text of a real result, reworded for other values, other days and other ids."""

import random
import re
from collections.abc import Callable, Collection
from datetime import date, timedelta
from functools import cached_property
from string import ascii_uppercase
from typing import Any

from tracetwin.replay.twin.names import ID_IN_TEXT, words
from tracetwin_evaluators.values import Location, field_at, rewritten, walk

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
        for old, new in coming:
            for spelt, respelt in zip(_spellings(old), _spellings(new), strict=True):
                self.swaps.setdefault(spelt, respelt)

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


def _spellings(day: date) -> list[str]:
    return [str(day), f"{day:%B} {day.day}", f"{day:%b} {day.day}", f"{day:%A}"]


def scrambled(model: Any, chance: random.Random) -> Any:
    """An id of the same form: other digits or, if it has none, other capitals."""
    text = str(model)
    pattern, choices = (
        (r"\d", "123456789") if re.search(r"\d", text) else ("[A-Z]", ascii_uppercase)
    )
    made = re.sub(pattern, lambda _: chance.choice(choices), text)
    return int(made) if isinstance(model, int) else made


def form_of(value: Any) -> str:
    """How a value is written: `POL-17` and `CLM-204` have one form, and `pol 17` another."""
    text = re.sub(r"[A-Z\d]+", "A", str(value))
    return re.sub(r"A?[^\W\dA-Z_][^\W_]*", "a", text)


def disguised(result: Any, made_up: Collection[Location], chance: random.Random) -> Any:
    """With no personal detail left of the other caller whose result it was."""
    from tracetwin.privacy.kinds import kind_of  # Its word lists are slow to load.

    kinds = {at: kind_of(field_at(at)) for at, _ in walk(result)}
    people = {at[:-1] for at, kind in kinds.items() if kind in ("birth", "email", "phone")}

    def disguise(at: Location, leaf: Any) -> Any:
        kind = "name" if field_at(at) == "name" and at[:-1] in people else kinds[at]
        if at not in made_up or not kind or not leaf or not isinstance(leaf, str):
            return leaf
        if kind == "name":
            return "Alex Doe" if " " in leaf else "Doe" if "last" in words(at[-1]) else "Alex"
        if kind == "birth":
            year = re.search(r"[12]\d{3}", leaf)  # It is kept, so that an adult stays one.
            return str(
                date(int(year[0]) if year else 1980, 1, 1) + timedelta(chance.randrange(365))
            )
        if kind in ("email", "street"):
            leaf = "caller100@example.com" if kind == "email" else "100 Main Street"
        return scrambled(re.sub("^[a-z]+_[a-z]+(?=_)", "alex_doe", leaf), chance)

    return rewritten(result, disguise)
