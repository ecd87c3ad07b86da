"""What a field of an argument or a result holds, in the terms in which texts are read."""

import re
from datetime import date, time
from functools import lru_cache

from tracetwin_evaluators.language.calendar import Day, parse_date
from tracetwin_evaluators.language.grammar import passage
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.words import folded, name_words, stem

_CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(?::\d\d(?:\.\d+)?)?(Z| ?UTC|[+-]\d\d:?\d\d)?")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?")
_LONGEST_VALUE = 60
_TOO_MUCH = 1e15
_ONLY_LEADS_IN = "<at|at_hour|on_day|the|of|for|plain|dot|comma>*"


def values_of(value: object, today: date | None = None) -> tuple[Mention, ...]:
    """The number, date or time that a JSON value is; a timestamp is two, and a name none.

    Those of a timestamp in UTC are `rough`, as people speak in local time.
    """
    if isinstance(value, str):
        return _of_text(value.strip(), today) if len(value) <= _LONGEST_VALUE else ()
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _TOO_MUCH:
        return (Mention("number", 0, 0, (abs(float(value)),)),)
    return ()


@lru_cache(maxsize=4096)
def _of_text(value: str, today: date | None) -> tuple[Mention, ...]:
    if _NUMBER.fullmatch(value):
        return (Mention("number", 0, len(value), (abs(float(value)),)),)
    found, day = [], parse_date(value)
    clock = _CLOCK.fullmatch(value, len("2000-01-01T") if day else 0)
    rough = bool(clock and clock[3] and not clock[3].strip("Z UTC+0:"))
    if day:
        found.append(Mention("date", 0, len(value), (Day.of(day),), rough=rough))
    # Many APIs give a bare date as its midnight.
    if clock and not (day and clock[0].startswith("00:00")):
        moment = time(int(clock[1]), int(clock[2]))
        found.append(Mention("time", *clock.span(), (moment,), rough=rough))
    return tuple(found) or _in_words(value, today)


def _in_words(value: str, today: date | None) -> tuple[Mention, ...]:
    """Of "March 8" or "46 euros", which hold nothing else, unlike "8 Main Street"."""
    found = tuple(
        mention
        for mention in read_values(value, today)
        if mention.sure and mention.kind != "id"
        if not mention.counted or mention.counted[-1] in meanings("things").values()
    )
    ends, starts = [0, *(m.end for m in found)], [*(m.start for m in found), len(value)]
    gaps = (gap for gap in zip(ends, starts, strict=True) if gap[0] < gap[1])
    return found if all(passage(value, "").is_between(_ONLY_LEADS_IN, *gap) for gap in gaps) else ()


@lru_cache(maxsize=4096)
def _words_of(field: str) -> frozenset[str]:
    return frozenset(map(folded, name_words(field)))


@lru_cache(maxsize=4096)
def holds_money(field: str) -> bool:
    return not _words_of(field).isdisjoint(meanings("money_fields"))


@lru_cache(maxsize=4096)
def holds_a_count(field: str) -> bool:
    """As `quantity` and `number_of_seats` do, and neither `seat_number` nor `total_price`."""
    words, counting = _words_of(field), meanings("count_fields")
    is_a_label = len(words) > 1 and name_words(field)[-1] in ("number", "num", "no", "id")
    if is_a_label or any(holds_money(word) for word in words - counting.keys()):
        return False
    return bool(_things_in(field)) or (not words.isdisjoint(counting) and not holds_money(field))


@lru_cache(maxsize=4096)
def _things_in(field: str) -> frozenset[str]:
    things = meanings("things")
    return frozenset(things[word] for word in _words_of(field) if word in things)


@lru_cache(maxsize=8192)
def names_what_is_counted(field: str, counted: tuple[str, ...]) -> bool:
    """Whether `number_of_seats` is the field for "2 people" or "два билета"."""
    if not _things_in(field).isdisjoint(counted[-1:]):
        return True
    return not set(map(stem, _words_of(field))).isdisjoint(map(stem, counted))
