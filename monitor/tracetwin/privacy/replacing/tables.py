"""What stands for what: real to made-up or, inverted, back again."""

import re
from dataclasses import dataclass, field
from typing import TypeVar

from tracetwin.privacy import contacts
from tracetwin.privacy.made_up_names import inflects, name_key, naming_words, parts_of
from tracetwin.privacy.replacing.business import Business
from tracetwin.privacy.replacing.readings import WORD
from tracetwin.privacy.replacing.redating import spellings
from tracetwin.privacy.replacing.romanising import in_both_scripts, romanised
from tracetwin.privacy.replacing.stand_ins import StandIns
from tracetwin.privacy.scanner import Scanner
from tracetwin.privacy.vocabulary import ALSO_WORDS, GIVEN_NAMES, is_unusual
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.lexicon import lexicon
from tracetwin_evaluators.language.words import cased_like, folded

T = TypeVar("T")

PHONE_DIGITS = 7
"""Only the end of a phone number changes, so it is the same with any prefix or none."""

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_PREFIXED = re.compile(r"(#?[A-Za-z]{2,8}[-_ #:]{0,2}(?=\d+$)|[A-Za-z]{1,8}[-_](?=.*\d))(.+)")
_A_DATE_IN_SIGNS = re.compile(r"(\d\d?)( ?[月월] ?)(\d\d?)(.*)")
_TELLING_DIGITS = re.compile(r"\d{5,}")


@dataclass
class StandInTables:
    words: dict[str, str] = field(default_factory=dict)
    """Names, by their `name_key`. An exact spelling may have an entry of its own."""
    everyday: set[str] = field(default_factory=set)
    """The names that are other things as well, and so are replaced only where they name."""
    streets: dict[str, str] = field(default_factory=dict)
    caseless: dict[str, str] = field(default_factory=dict)
    """Names in scripts without capitals, which may have no spaces either."""
    literals: dict[str, str] = field(default_factory=dict)
    """Whole texts, by their lower case. Email addresses are in `emails`."""
    emails: dict[str, str] = field(default_factory=dict)
    birthdays: dict[Day, Day] = field(default_factory=dict)
    dates: dict[str, str] = field(default_factory=dict)
    """The digits of birth dates. This table and those below keep the number of digits."""
    numbers: dict[str, str] = field(default_factory=dict)
    phones: dict[str, str] = field(default_factory=dict)
    last_fours: dict[str, str] = field(default_factory=dict)
    endings: dict[str, str] = field(default_factory=dict)
    """The last four digits of other numbers than cards."""
    houses: dict[str, str] = field(default_factory=dict)

    def inverted(self, made: dict[str, str], spelt: dict[str, str]) -> "StandInTables":
        """`made` has the word that each one put in replaced, and `spelt` each lower-case text."""
        words = {name_key(new): old.title() for old, new in (self.streets | self.words).items()}
        plain = {new: old for new, old in made.items() if not (old.isupper() or inflects(old))}
        literals, emails = (
            {new.lower(): spelt.get(old, old) for old, new in table.items()}
            for table in (self.literals, self.emails)
        )
        return StandInTables(
            words=words | {folded(new): old.title() for new, old in plain.items()} | made,
            streets={name_key(new): old for old, new in self.streets.items()},
            caseless=_inverted(self.caseless),
            literals=literals,
            emails=emails,
            birthdays=_inverted(self.birthdays),
            dates=_inverted(self.dates),
            numbers=_inverted(self.numbers),
            phones=_inverted(self.phones),
            last_fours=_inverted(self.last_fours),
            endings=_inverted(self.endings),
            houses=_inverted(self.houses),
        )


def _inverted(table: dict[T, T]) -> dict[T, T]:
    return {new: old for old, new in table.items()}


class TableMaker:
    """Gives a stand-in to all that a scanner found, unless it is the business's or is kept."""

    def __init__(
        self, scanner: Scanner, stand_ins: StandIns, business: Business, kept: set[str]
    ) -> None:
        self._scanner, self._stand_ins = scanner, stand_ins
        self._business, self._kept = business, kept
        self._found = scanner.found.values
        self._seen = {*map(name_key, scanner.words), *business.people}
        self.tables = StandInTables()
        stand_ins.avoided |= {*scanner.found.birthdays, *self._found["id"]}
        stand_ins.avoided |= {*_TELLING_DIGITS.findall(" ".join(self._found["literal"]))}
        stand_ins.avoided |= {phone[-PHONE_DIGITS:] for phone in self._found["phone"]}
        self._add_names()
        self._add_texts()
        self._add_numbers()
        for date in scanner.found.birthdays:
            self.tables.birthdays[date] = new = stand_ins.birthday(date)
            if date.year:
                self.tables.dates |= zip(spellings(date), spellings(new), strict=True)

    def _add_names(self) -> None:
        tables, names = self.tables, [*self._found["name"]]
        names += [text for text in self._found["literal"] if _is_caseless(text)]
        keys = set(map(name_key, names))
        twins = [
            (cyrillic, latin)
            for cyrillic, latin in in_both_scripts({*self._scanner.words, *map(folded, names)})
            if name_key(cyrillic) in keys or latin in keys
        ]
        names += [cyrillic for cyrillic, _ in twins]
        for cyrillic, latin in twins:
            if self._kept.isdisjoint((key := name_key(cyrillic), latin)):
                tables.words[latin] = romanised(self._name(key) + cyrillic[len(key) :]).title()
        for name in sorted(names, key=str.isascii):  # "Müller" before "Mueller".
            key = name_key(name)
            if key in self._kept or name in naming_words("particles"):
                continue
            if not _is_caseless(name):
                new = tables.words.get(key) or self._name(key)
                tables.words[key] = tables.words[name_key(name.lower().translate(_UMLAUTS))] = new
            elif not self._business.has_value(name, is_an_id=False):
                parts = {part: self._name(folded(part)) for part in parts_of(name)}
                tables.caseless |= parts | {name: "".join(parts.values())}
        others = self._scanner.field_words - GIVEN_NAMES | ALSO_WORDS | naming_words("particles")
        tables.everyday = {key for key in tables.words if key in others or key in lexicon().words}
        streets = (name_key(word) for word in self._found["street"] if len(word) > 2)
        tables.streets = {key: self._name(key) for key in streets if key not in self._kept}

    def _name(self, key: str) -> str:
        def is_free(name: str) -> bool:
            new = name_key(name)
            if new in self._seen or self._business.has_word(new) or new in lexicon().words:
                return False
            return not name.isascii() or (
                len(name) > 3 and new not in ALSO_WORDS and is_unusual(new)
            )

        return self._stand_ins.name(key, key in self._business.given_names, is_free)

    def _add_texts(self) -> None:
        for email in self._found["email"]:
            if not self._business.has_value(email, is_an_id=False):
                self.tables.emails[email.lower()] = self._email(email)
        for text in self._found["literal"]:
            if not _is_caseless(text) and not self._business.has_value(text, is_an_id=True):
                self.tables.literals[text.lower()] = self._literal(text)

    def _email(self, email: str) -> str:
        """Its names become those that they are elsewhere, so that it matches when it is said."""

        def word(match: re.Match[str]) -> str:
            key = name_key(match[0])
            return cased_like(match[0], self.tables.words.get(key) or self._name(key))

        local, _, domain = email.partition("@")
        if not contacts.MAIL_PROVIDER.fullmatch(domain):
            domain = re.sub(r"(?!(?:co|com|org|ac)\.)\b[^\W\d_]+(?=.*\.)", word, domain)
        new = WORD.sub(lambda m: word(m) if name_key(m[0]) in self.tables.words else m[0], local)
        new = _TELLING_DIGITS.sub(self._digits, WORD.sub(word, local) if new == local else new)
        return f"{self._stand_ins.scrambled(local) if new == local else new}@{domain}"

    def _literal(self, text: str) -> str:
        """An id keeps the prefix that says what it is, as agents and checks go by that."""
        if contacts.DEVICE.fullmatch(text):
            return self._stand_ins.device(text)
        if (date := _A_DATE_IN_SIGNS.fullmatch(text)) and 0 < int(date[1]) <= 12:
            new = self._stand_ins.birthday(Day(0, int(date[1]), int(date[3])))
            return f"{new.month}{date[2]}{new.day}{date[4]}"
        words = WORD.findall(text)
        is_a_name = all(word.istitle() and word.isalpha() for word in text.split())
        if is_a_name or any(len(w) > 2 and name_key(w) in self.tables.words for w in words):
            named = WORD.sub(lambda word: cased_like(word[0], self._name(name_key(word[0]))), text)
            return re.sub(r"\d+", self._digits, named)
        if _TELLING_DIGITS.search(text) and len(words) <= 1:
            return re.sub(r"\d+", self._digits, text)
        prefix, rest = found.groups() if (found := _PREFIXED.fullmatch(text)) else ("", text)
        return prefix + self._stand_ins.scrambled(rest)

    def _digits(self, match: re.Match[str]) -> str:
        new = self._stand_ins.scrambled(match[0])
        if _TELLING_DIGITS.fullmatch(match[0]):
            self.tables.numbers[match[0]] = new
        return new

    def _add_numbers(self) -> None:
        tables, found, scrambled = self.tables, self._found, self._stand_ins.scrambled
        ids = (n for n in found["id"] if not self._business.has_value(n, is_an_id=True))
        tables.numbers |= {number: scrambled(number) for number in ids}
        tables.houses = {number: scrambled(number) for number in found["house"]}
        for end in (phone[-PHONE_DIGITS:] for phone in found["phone"]):
            if not self._business.has_value(end, is_an_id=False):
                tables.phones[end] = scrambled(end)
        # A phone number that is an id too, as a session's or a user's often is, changes only once.
        for number in tables.numbers:
            if new_end := tables.phones.get(number[-PHONE_DIGITS:]):
                tables.numbers[number] = number[:-PHONE_DIGITS] + new_end
        longer = (tables.numbers | tables.phones).items()
        tables.endings = {old[-4:]: new[-4:] for old, new in longer if len(old) >= PHONE_DIGITS}
        fours = [*found["last_four"], *(card[-4:] for card in found["card"] if len(card) > 12)]
        tables.last_fours = {four: tables.endings.get(four) or scrambled(four) for four in fours}
        for card in sorted(found["card"], key=len):
            new = self._stand_ins.card(card)
            # A caller may read a card out in two halves.
            tables.numbers |= {card: new, card[:8]: new[:8], card[-8:]: new[-8:]}
            if len(card) > 12:
                tables.last_fours[card[-4:]] = new[-4:]


def _is_caseless(text: str) -> bool:
    return text[0].isalpha() and text.lower() == text.upper()
