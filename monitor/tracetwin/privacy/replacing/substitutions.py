"""Rewrites the texts of one JSON value, such as a case, by the tables of what stands for what.

Whether a name or a date is personal can depend on the rest of the value: "Patel" is the doctor
unless the caller has that name, and "June 11" an appointment unless the caller was born then.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote, unquote

from tracetwin.privacy import contacts
from tracetwin.privacy.escapes import PERCENT_ENCODED, unescaped
from tracetwin.privacy.kinds import kind_of
from tracetwin.privacy.made_up_names import name_key
from tracetwin.privacy.replacing.business import Business, full_names, naming_turns
from tracetwin.privacy.replacing.readings import WORD, Leaf, TextReading
from tracetwin.privacy.replacing.redating import redate, redictate, spellings
from tracetwin.privacy.replacing.renaming import (
    caseless_edits,
    is_in_company,
    name_spans,
    spelling_edits,
    word_edits,
)
from tracetwin.privacy.replacing.renumbering import digit_edits, split_numbers, stands_alone
from tracetwin.privacy.replacing.tables import StandInTables
from tracetwin.privacy.words import says
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.digits import digits_of
from tracetwin_evaluators.language.edits import TextEdit, edited
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.words import cased_like
from tracetwin_evaluators.values import Location

_REACH_OF_A_CUE = 45
_SHORT_ANSWER = 60
_TURNS_OF_A_DATE = 3
_NOT_A_SIGN = re.compile(r"[\W_]")


class Substitutions:
    def __init__(
        self,
        tables: StandInTables,
        leaves: Sequence[Leaf],
        business: Business,
        read: Callable[[str], TextReading] = TextReading,
    ) -> None:
        self._tables, self._business, self._read = tables, business, read
        self._leaves = [leaf for leaf in leaves if (leaf.field, leaf.text) not in business.verbatim]
        self.made: dict[str, str] = {}
        """For each word that was put in, the spelling that it first replaced."""
        self.staying = {key for key in tables.words if business.has_word(key)}
        """The names that are only the business's here."""
        self.staying -= self._callers_names()
        self._spelt = {k: new for k, new in tables.words.items() if k not in self.staying} | {
            _NOT_A_SIGN.sub("", old): _NOT_A_SIGN.sub("", new)
            for old, new in tables.literals.items()
        }
        self._birthdays: dict[Day, Day] = {}
        """Those that this value holds, by their month and day."""
        self._other_days: set[Day] = set()
        self._pieces: dict[str, str] = {}
        self._across: defaultdict[Location, list[TextEdit]] = defaultdict(list)
        self._rewritten: dict[tuple[str, str | None], str] = {}
        self._note_dates()
        self._follow_turns()

    def rewrite(self, text: str, kind: str | None = None, at: Location | None = None) -> str:
        """`kind` is that of the field which holds the text, and settles what is doubtful."""
        if at is not None and at in self._across:
            return self._edited(text, kind, self._across[at])
        if (text, kind) not in self._rewritten:
            self._rewritten[text, kind] = self._edited(text, kind, [])
        return self._rewritten[text, kind]

    def _edited(self, text: str, kind: str | None, across: list[TextEdit]) -> str:
        plain, tables = unescaped(text), self._tables
        reading = self._read(plain)
        names = [*word_edits(reading, kind, tables, self.staying)]
        numbers = [
            e for run in reading.runs for e in digit_edits(plain, run, kind, tables, self._pieces)
        ]
        if doubtful := names + numbers:
            spans = self._business.spans(plain)
            # A number is only part of the business's address if it is short, as a house's is.
            doubtful = [
                edit
                for edit in doubtful
                if not any(start <= edit[0] < end for start, end in spans)
                or (edit in numbers and plain[edit[0] : edit[1]] not in tables.houses)
            ]
        for start, end, new in names:
            self.made.setdefault(new, plain[start:end])
        edits = [
            *across,
            *self._encoded_edits(plain, kind),
            *self._literal_edits(plain),
            *caseless_edits(plain, kind, tables),
            *(edit for _, edit in self._spelling_edits([reading])),
            *self._birthday_edits(reading, kind),
            *doubtful,
        ]
        return edited(plain, edits) if edits else text

    def _encoded_edits(self, text: str, kind: str | None) -> Iterator[TextEdit]:
        for match in PERCENT_ENCODED.finditer(text) if "%" in text else ():
            old = unquote(match[0].replace("+", " "))
            if "%" not in old and (new := self.rewrite(old, kind)) != old:
                bare = "".join(set(match[0]) - {"%", "+"})
                new = quote(new, safe=bare)
                yield *match.span(), new.replace("%20", "+") if "+" in match[0] else new

    def _literal_edits(self, text: str) -> Iterator[TextEdit]:
        for match in contacts.EMAIL.finditer(text) if "@" in text else ():
            if new := self._tables.emails.get(match[0].lower()):
                yield *match.span(), new
        lower = text.lower()
        for old, new in self._tables.literals.items():
            if old in lower:
                pattern = rf"(?<![A-Za-z0-9]){re.escape(old)}(?![A-Za-z0-9])"
                for match in re.finditer(pattern, text, re.I):
                    yield *match.span(), cased_like(match[0], new)

    def _spelling_edits(self, readings: list[TextReading]) -> Iterator[tuple[int, TextEdit]]:
        texts = [reading.text for reading in readings]
        spelling = (reading.spellings for reading in readings if self._spelt)
        tried = []
        for language in dict.fromkeys(language for each in spelling for language in each):
            pieces = [
                (turn, at, piece)
                for turn, reading in enumerate(readings)
                for at, run in enumerate(reading.spellings.get(language, ()))
                for piece in run
            ]
            if pieces not in tried:
                tried.append(pieces)
                yield from spelling_edits(texts, pieces, self._spelt)

    def _birthday_edits(self, reading: TextReading, kind: str | None) -> Iterator[TextEdit]:
        for mention in reading.dates if self._tables.birthdays else ():
            is_cued = kind == "birth" or _is_cued(reading.text, mention)
            if new := self._other_birthday(mention, is_cued):
                yield from redate(reading.text, mention, new)

    def _other_birthday(self, mention: Mention, is_cued: bool) -> Day | None:
        known = self._tables.birthdays
        if dated := next((day for day in mention.readings if day.year and day in known), None):
            return known[dated]
        day = mention.readings[0]._replace(year=0)
        if is_cued:  # The year may have been misheard.
            return self._birthdays.get(day) or known.get(day)
        is_meant = not mention.readings[0].year and day not in self._other_days
        return self._birthdays.get(day) if is_meant else None

    def _note_dates(self) -> None:
        known = self._tables.birthdays
        for text in dict.fromkeys(leaf.text for leaf in self._leaves) if known else ():
            reading = self._read(text)
            days = [day for mention in reading.dates for day in mention.readings if day.year]
            if iso := re.match(r"(\d{4})-(\d\d)-(\d\d)", text):
                days.append(Day(*map(int, iso.groups())))
            elif any(digits_of(run) in self._tables.dates for run in reading.runs):
                written = set(map(digits_of, reading.runs))
                days += (day for day in known if not written.isdisjoint(spellings(day)))
            for day in days:
                if day in known:
                    self._birthdays[day._replace(year=0)] = known[day]._replace(year=0)
                elif not any(other in known for other in days):
                    self._other_days.add(day._replace(year=0))

    def _follow_turns(self) -> None:
        """Finds the values that one speaker gave in parts."""
        speakers = defaultdict(list)
        asked: dict[Location, bool] = {}
        is_about_birth = False
        for leaf in self._leaves:
            if leaf.role == "assistant":
                is_about_birth = says(leaf.text, "birth")
            if leaf.role:
                speakers[leaf.at[:-2], leaf.role].append(leaf)
                asked[leaf.at] = is_about_birth
        at_hand = {digits_of(run) for x in self._leaves for run in self._read(x.text).runs}
        born = (day for day in self._tables.birthdays if day._replace(year=0) in self._birthdays)
        at_hand.update(digits for day in born for digits in spellings(day))
        for (_, role), turns in speakers.items():
            readings = [self._read(leaf.text) for leaf in turns]
            said = ((at, run) for at, reading in enumerate(readings) for run in reading.runs)
            runs = [(at, run) for at, run in said if stands_alone(turns[at].text, run)]
            is_callers = role == "user"
            for at, part, new in split_numbers(runs, self._tables, at_hand if is_callers else ()):
                self._across[turns[at].at] += redictate(part, new)
                if len(new) > 2:
                    self._pieces.setdefault(digits_of(part), new)
            if is_callers:
                for at, edit in self._spelling_edits(readings):
                    self._across[turns[at].at].append(edit)
                self._follow_dates(turns, asked)
        for turns in speakers.values():  # A case's objective, or a reason, may repeat a turn.
            for leaf in (leaf for leaf in turns if leaf.at in self._across and " " in leaf.text):
                self._rewritten.setdefault((leaf.text, None), self.rewrite(leaf.text, at=leaf.at))

    def _follow_dates(self, turns: list[Leaf], asked: dict[Location, bool]) -> None:
        for first, leaf in enumerate(turns) if self._tables.birthdays else ():
            group = turns[first : first + _TURNS_OF_A_DATE]
            is_short = len(leaf.text) < _SHORT_ANSWER or asked[leaf.at]
            if not is_short or not any(self._read(each.text).names_a_month for each in group[:2]):
                continue
            texts = [each.text.rstrip(" .") for each in group]
            joined = self._read(" ".join(texts))
            for mention in (each for each in joined.dates if each.start < len(texts[0])):
                new = self._other_birthday(mention, asked[leaf.at] or _is_cued(leaf.text, mention))
                for start, end, words in redate(joined.text, mention, new) if new else ():
                    offset = 0
                    for each, text in zip(group, texts, strict=True):
                        if offset <= start and end <= offset + len(text):
                            self._across[each.at].append((start - offset, end - offset, words))
                        offset += len(text) + 1
                if new:
                    self._birthdays[mention.readings[0]._replace(year=0)] = new._replace(year=0)

    def _callers_names(self) -> set[str]:
        """Of the names that the business has too, those that someone else has here."""
        contested, business = self.staying, self._business
        if not contested:
            return set()
        own: set[str] = set()
        said: set[str] = set()
        of_staff: set[str] = set()
        handles = (x.text for x in self._leaves if kind_of(x.field) in ("handle", "email"))
        for name in {*full_names(self._leaves), *handles}:
            if not business.spans(name):
                own.update(map(name_key, WORD.findall(name)))
        naming = set(naming_turns(self._leaves))
        for text in {leaf.text for leaf in self._leaves}:
            reading = self._read(text)
            if reading.keys.isdisjoint(contested):
                continue
            spans, kept = name_spans(reading, self._tables), business.spans(text)
            for at, (start, end) in enumerate(spans):
                key = name_key(text[start:end])
                if any(first <= start < last for first, last in kept):
                    of_staff.add(key)
                elif is_in_company(text, spans, at) and not self._is_plain(text, spans, at):
                    own.add(key)
                elif text in naming:
                    said.add(key)
        return own | (said - of_staff)

    def _is_plain(self, text: str, spans: list[tuple[int, int]], at: int) -> bool:
        """Whether neighbours are everyday words, and no full name."""
        words = [text[start:end] for start, end in spans[max(at - 1, 0) : at + 2]]
        return all(word.islower() and name_key(word) in self._tables.everyday for word in words)


def _is_cued(text: str, mention: Mention) -> bool:
    return says(text[max(mention.start - _REACH_OF_A_CUE, 0) : mention.start], "birth")
