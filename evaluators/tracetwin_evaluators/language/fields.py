"""What a field of an argument or a result holds, in the terms in which texts are read."""

import re
from datetime import date, time
from functools import lru_cache

from tracetwin_evaluators.language.calendar import Day, parse_date
from tracetwin_evaluators.language.grammar import passage
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.scanning import has_a_listed_word
from tracetwin_evaluators.language.times import lengths_of_time
from tracetwin_evaluators.language.words import folded, name_words, stem

_CLOCK = re.compile(r"([01]\d|2[0-3]):([0-5]\d)(?::\d\d(?:\.\d+)?)?(Z| ?UTC|[+-]\d\d:?\d\d)?")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?")
_ONE_ID = re.compile(r"#?[A-Za-z][\w-]*\d[\w-]*|\d+|\S+@\S+")
_DIGIT = re.compile(r"\d")
_LABELS = ("number", "num", "no", "id")
_LONGEST_VALUE = 60
_DAYS_IN_A_UNIT = {"days": 1, "nights": 1, "weeks": 7}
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
    if clock and (end := _end_of_a_span(clock)):
        found.append(Mention("time", *clock.span(3), (end,)))
    return tuple(found) or _in_words(value, today)


def _end_of_a_span(clock: re.Match[str]) -> time | None:
    """Of "08:00-13:00". In a timestamp, or with seconds, what follows the dash is a zone."""
    start, _, end = clock[0].partition("-")
    is_a_span = len(start) == len(end) and start < end and "T" not in clock.string
    return time.fromisoformat(end) if is_a_span and _CLOCK.fullmatch(end) else None


@lru_cache(maxsize=1024)
def values_in(prose: str, today: date | None = None) -> tuple[Mention, ...]:
    """Those among the words of a field. Most fields are an id or a name, and cost no reading."""
    if _ONE_ID.fullmatch(prose) or not (_DIGIT.search(prose) or has_a_listed_word(prose)):
        return ()
    return tuple(mention for mention in read_values(prose, today) if mention.kind != "id")


def _in_words(value: str, today: date | None) -> tuple[Mention, ...]:
    """Of "March 8" or "46 euros", which hold nothing else, unlike "8 Main Street"."""
    found = tuple(
        mention
        for mention in values_in(value, today)
        if mention.sure
        if not mention.counted or mention.counted[-1] in meanings("things").values()
    )
    ends, starts = [0, *(m.end for m in found)], [*(m.start for m in found), len(value)]
    gaps = (gap for gap in zip(ends, starts, strict=True) if gap[0] < gap[1])
    return (
        found
        if found and all(passage(value, "").is_between(_ONLY_LEADS_IN, *gap) for gap in gaps)
        else ()
    )


@lru_cache(maxsize=4096)
def _words_of(field: str) -> frozenset[str]:
    return frozenset(map(folded, name_words(field)))


@lru_cache(maxsize=4096)
def holds_money(field: str) -> bool:
    """As `price_per_night` and `order_total` do. "Total" says so only as the last word."""
    words = [folded(word) for word in name_words(field)]
    telling = [word for word in words[:-1] if word not in meanings("count_fields")] + words[-1:]
    return any(word in meanings("money_fields") for word in telling)


@lru_cache(maxsize=4096)
def holds_a_count(field: str) -> bool:
    """As `quantity` and `number_of_seats` do, and neither `seat_number` nor `total_due`."""
    words = _words_of(field) - meanings("money_fields").keys()
    if holds_money(field) or (len(words) > 1 and name_words(field)[-1] in _LABELS):
        return False
    return bool(_things_in(field)) or not words.isdisjoint(meanings("count_fields"))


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


@lru_cache(maxsize=4096)
def is_named_in(field: str, words: tuple[str, ...]) -> bool:
    """Whether "the rent runs" is about `monthly_rent`. Any word for money names any such field."""
    own = _words_of(field) - meanings("count_fields").keys() - meanings("of").keys()
    things = meanings("things")
    return any(
        stem(word) in map(stem, own)
        or things.get(word) in _things_in(field)
        or (word in meanings("money_fields") and holds_money(field))
        for word in words
    )


@lru_cache(maxsize=4096)
def names_the_results(field: str) -> bool:
    """As `count` and `total_results` do."""
    words = _words_of(field)
    counting = words & meanings("count_fields").keys()
    return bool(counting) and (words == {"count"} or "results" in _things_in(field))


def is_a_listed_thing(counted: tuple[str, ...]) -> bool:
    """Whether it is days, people or the like, and so not whatever a search finds."""
    return counted[-1] in meanings("things").values() and counted[-1] != "results"


@lru_cache(maxsize=4096)
def is_a_length(field: str) -> bool:
    """Whether it holds a length of time, as `duration` and `wait_minutes` do."""
    has_a_unit = not _things_in(field).isdisjoint(("minutes", "hours"))
    return has_a_unit or not _words_of(field).isdisjoint(meanings("length_fields"))


def minutes_in(field: str, value: object) -> list[int]:
    """The length of time that a field may hold, whatever its unit."""
    if not is_a_length(field):
        return []
    if isinstance(value, str) and (lengths := lengths_of_time(value)):
        return lengths
    numbers = (part.readings[0] for part in values_of(value) if part.kind == "number")
    return [round(number * unit) for number in numbers for unit in (1, 60, 1 / 60)]


def days_in(field: str, value: object) -> list[int]:
    """The days that `trial_days` holds, or a text such as "2 weeks"."""
    parts = values_of(value) or (values_in(value) if isinstance(value, str) else ())
    return [
        round(part.readings[0] * days)
        for part in parts
        for unit, days in _DAYS_IN_A_UNIT.items()
        if part.kind in ("number", "count")
        if unit
        in ({meanings("things").get(word, word) for word in part.counted} or _things_in(field))
    ]
