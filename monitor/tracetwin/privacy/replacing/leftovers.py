"""Searches what was pseudonymised for the real values, reading more loosely than replacing does."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from tracetwin.privacy.made_up_names import name_key
from tracetwin.privacy.replacing.business import Business
from tracetwin.privacy.replacing.readings import WORD, Leaf, TextReading
from tracetwin.privacy.replacing.tables import PHONE_DIGITS, StandInTables
from tracetwin.privacy.vocabulary import is_unusual
from tracetwin_evaluators.language.calendar import could_be_a_date
from tracetwin_evaluators.language.digits import digits_of, numerals
from tracetwin_evaluators.language.spelling import Spelling, squashed
from tracetwin_evaluators.values import Location

_TELLING_NAME = 4
_TELLING_WITHIN_A_WORD = 7
_TELLING_ID = 6
_LONGEST_NUMBER = 34


class Leftover(NamedTuple):
    what: str
    """Its kind, and never the value."""
    at: Location


class LeftoverSearch:
    def __init__(
        self,
        tables: StandInTables,
        business: Business,
        read: Callable[[str], TextReading],
    ) -> None:
        self._tables, self._business, self._read = tables, business, read
        self._made_up = {name_key(new) for new in (tables.words | tables.streets).values()}
        self._names = {
            key
            for key in tables.words.keys() & business.stated
            if len(key) >= _TELLING_NAME and key.isascii() and key not in tables.everyday
            if key not in self._made_up and not business.has_word(key)
        }
        long = [k for k in self._names if len(k) >= _TELLING_WITHIN_A_WORD and is_unusual(k)]
        self._within = re.compile("|".join(long) or "(?!)")
        ids = (squashed(text) for text in [*tables.literals, *tables.emails])
        self._ids = {each for each in ids if len(each) >= _TELLING_ID and not each.isdecimal()}
        self._spelt = self._ids | {squashed(key) for key in self._names}
        self._texts = [old for old in tables.caseless if len(old) > 1] + [*tables.emails]
        self._new_birthdays = set(tables.birthdays.values())
        self._new_dates = set(tables.dates.values())
        self._found: dict[str, str | None] = {}

    def search(self, leaves: Iterable[Leaf]) -> Iterator[Leftover]:
        callers = defaultdict(list)
        for leaf in leaves:
            if (leaf.field, leaf.text) in self._business.verbatim:
                continue
            if leaf.text not in self._found:
                self._found[leaf.text] = self._in_text(unquote(unquote(leaf.text)))
            if what := self._found[leaf.text]:
                yield Leftover(what, leaf.at)
            elif leaf.role == "user":
                callers[leaf.at[:-2]].append(leaf)
        for at, turns in callers.items():
            said = [n.digits for leaf in turns for run in self._read(leaf.text).runs for n in run]
            if self._holds_a_number(said):
                yield Leftover("a number that was given in parts", at)

    def _in_text(self, text: str) -> str | None:
        reading, lower = self._read(text), text.lower()
        if not self._names.isdisjoint(reading.keys) or self._is_within_a_word(text):
            return "a name"
        if any(each in lower for each in self._texts):
            return "a name or an email address"
        if self._ids and not self._ids.isdisjoint(map(squashed, text.split())):
            return "an id"
        is_spelt = any(len(run) > 3 for runs in reading.spellings.values() for run in runs)
        if is_spelt and any(map(Spelling(text).__contains__, self._spelt)):
            return "a name or an id that is spelt out"
        if self._holds_a_birthday(reading):
            return "a birth date"
        if any(self._holds_a_number([n.digits for n in run]) for run in reading.runs):
            return "a number"
        # Read as amounts are, "five hundred fifty five" is three digits and not 5, 55.
        is_spoken = any(numeral.spoken for run in reading.runs for numeral in run)
        if is_spoken and self._holds_a_number([numeral.digits for numeral in numerals(text)]):
            return "a number in words"
        return None

    def _is_within_a_word(self, text: str) -> bool:
        """With one capital it is another name, as Jacksonville is."""
        if not self._within.search(text.lower()):
            return False
        keys = {name_key(word) for word in WORD.findall(text) if not word.istitle()}
        return any(
            self._within.search(key)
            for key in keys - self._made_up
            if not self._business.has_word(key)
        )

    def _holds_a_birthday(self, reading: TextReading) -> bool:
        tables = self._tables
        days = {day for each in reading.dates for day in each.readings} if tables.birthdays else ()
        if any(
            day.year and day in tables.birthdays and day not in self._new_birthdays for day in days
        ):
            return True
        written = ((digits_of(run), run) for run in reading.runs)
        return any(
            digits in tables.dates
            and digits not in self._new_dates
            and could_be_a_date(reading.text, run)
            for digits, run in written
        )

    def _holds_a_number(self, parts: list[str]) -> bool:
        whole, ends = "".join(parts), [*accumulate(map(len, parts))]
        if len(whole) < PHONE_DIGITS:
            return False
        starts = [0, *ends]
        return any(
            (end >= PHONE_DIGITS and whole[end - PHONE_DIGITS : end] in self._tables.phones)
            or any(
                end - start >= PHONE_DIGITS and whole[start:end] in self._tables.numbers
                for start in starts[max(at - _LONGEST_NUMBER, 0) : at + 1]
            )
            for at, end in enumerate(ends)
        )
