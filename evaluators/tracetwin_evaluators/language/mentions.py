"""The one reader of values: which a text holds, and where."""

from collections.abc import Iterable, Iterator
from datetime import date, time
from functools import lru_cache
from itertools import pairwise

from tracetwin_evaluators.language.calendar import Day, absolute_dates
from tracetwin_evaluators.language.grammar import ScannedText, passage
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.numerals import amounts, counts_and_numbers
from tracetwin_evaluators.language.relative_dates import completed, relative_dates
from tracetwin_evaluators.language.spelling import id_mentions
from tracetwin_evaluators.language.times import times

_LEADS_IN = "<at|at_hour|on_day|the|of|for>{0,2}"
_CORRECTS = f"(?: <comma|dash>? <corrections> ){{1,3}} <comma|dash>? {_LEADS_IN}"
_NUMERIC = ("amount", "count", "number")


@lru_cache(maxsize=1024)
def read_values(text: str, today: date | None = None, language: str = "") -> tuple[Mention, ...]:
    """The values of a text, in order. Only a mention that is not `sure` overlaps another.

    `today` completes relative and partial dates. `language` is the conversation's, and decides a
    word that languages share where the text is too short to.
    """
    read = passage(text, language)
    dates = [m._replace(readings=_with_years(m.readings, today)) for m in absolute_dates(read)]
    kinds = [dates, times(read), relative_dates(read, today), amounts(read), id_mentions(read)]
    found = sorted(_apart([*kinds, counts_and_numbers(read)]), key=lambda mention: mention.start)
    found = list(_without_weekdays_of_dates(found, read))
    if read.has("<negations|between|rough>"):
        found = [_qualified(mention, read) for mention in found]
    for at in range(len(found) - 1) if read.has("<corrections>") else ():
        found[at : at + 2] = _corrected(found[at], found[at + 1], read)
    return tuple(found)


def _with_years(days: tuple[Day, ...], today: date | None) -> tuple[Day, ...]:
    """The day as it was said stays the last reading, as a birthday is in no year near today."""
    return tuple(dict.fromkeys([*completed(days, today), *days]))


def _apart(kinds: Iterable[Iterable[Mention]]) -> Iterator[Mention]:
    """Drops what lies within a sure mention of an earlier kind, or a longer one of its own."""
    owners: dict[int, Mention] = {}
    for kind in kinds:
        seen = set()
        for mention in sorted(kind, key=lambda m: (m.start, -m.end, not m.sure)):
            owner = owners.get(mention.start)
            # The two days of "May 13-15" share their place, and "tonight at 8" gives a day too.
            if owner and not (mention.parts and owner.parts) and not _is_its_day(mention, owner):
                continue
            if mention.readings and (key := (mention.end, mention.readings)) not in seen:
                seen.add(key)
                if mention.sure and not owner:
                    owners |= dict.fromkeys(range(mention.start, mention.end), mention)
                yield mention


def _is_its_day(mention: Mention, owner: Mention) -> bool:
    is_at_an_end = mention.start == owner.start or mention.end == owner.end
    return (mention.kind, owner.kind) == ("date", "time") and mention.sure and is_at_an_end


def _without_weekdays_of_dates(found: list[Mention], read: ScannedText) -> Iterator[Mention]:
    """In "Friday, May 17", the weekday is no date of its own."""
    for mention, after in pairwise([*found, None]):
        assert mention is not None
        if not (
            after
            and mention.kind == after.kind == "date"
            and read.is_between(
                "<weekdays> <comma|stop>? <the|on_day>?", mention.start, after.start
            )
        ):
            yield mention


def _qualified(mention: Mention, read: ScannedText) -> Mention:
    if read.follows(f"<negations> {_LEADS_IN}", mention.start):
        # Where one word is both "no" and "not", what stands before it decides.
        is_an_answer = read.follows(f"<corrections> {_LEADS_IN}", mention.start)
        mention = mention._replace(withdrawn=not is_an_answer)
    # The ends of a span of time are exact, and those of a range of prices seldom are.
    in_a_range = mention.kind in _NUMERIC and read.follows(
        "<between> (?:.{1,2} <and>)?", mention.start
    )
    if in_a_range or read.follows(f"<rough> {_LEADS_IN}", mention.start):
        return mention._replace(rough=True)
    return mention


def _corrected(old: Mention, new: Mention, read: ScannedText) -> tuple[Mention, Mention]:
    """A correction takes what it leaves out from what it corrects: "March 3rd, no, the 4th"."""
    if old.end > new.start or not read.is_between(_CORRECTS, old.end, new.start):
        return old, new
    first = new.readings[0]
    if old.kind == new.kind == "date":
        if old.parts and not new.parts and read.is_between("<day>", new.start, new.end):
            readings = tuple(day._replace(day=first.day) for day in old.readings)
            new = new._replace(readings=readings, sure=old.sure)
    elif old.kind == "time" and (
        new.kind == "time" or (new.kind == "number" and first in range(24))
    ):
        hours = (
            new.readings if new.kind == "time" else (time(int(first)), time(int(first + 12) % 24))
        )
        halves = {each.hour // 12 for each in old.readings}
        alike = tuple(each for each in hours if each.hour // 12 in halves)
        new = new._replace(kind="time", readings=alike or hours, sure=old.sure or new.sure)
    elif old.kind in _NUMERIC and new.kind == "number":
        new = new._replace(kind=old.kind, counted=old.counted)
    elif (
        old.kind != new.kind
        and old.kind != "number"
        and not (old.kind == "count" and not old.counted)
    ):
        return old, new
    return old._replace(withdrawn=True), new._replace(withdrawn=False)
