"""Replaces personal data with made-up data of the same form, the same wherever it appears."""

import hmac
import re
from collections.abc import Callable
from itertools import count
from random import Random
from string import ascii_lowercase, digits
from typing import Any, TypeVar

import msgspec
from stdnum import luhn

from tracetwin.privacy import contacts
from tracetwin.privacy.birthdays import spellings
from tracetwin.privacy.cards import luhn_completed
from tracetwin.privacy.names import LETTERS
from tracetwin.privacy.personal_data import ValueKind
from tracetwin.privacy.redaction import CARD_TOKEN_PREFIX
from tracetwin.privacy.scanner import Scanner
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.privacy.substitutions import PHONE_DIGITS, Substitutions
from tracetwin.privacy.vocabulary import ALSO_WORDS, GIVEN_NAMES
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.words import cased_like, folded
from tracetwin_evaluators.values import Location, field_at, rewritten

T = TypeVar("T")

_STRUCTURE = frozenset({"role", "type", "tool", "kind", "channel", "direction", "persona", "model"})
_LARGEST_QUANTITY = 99_999
_ATTEMPTS = 200


class Pseudonymiser:
    """What it learns from one value it also replaces in the next. One key gives one result."""

    def __init__(self, key: bytes, settings: PrivacySettings | None = None) -> None:
        self._key = key
        self._scanner = Scanner(settings or PrivacySettings())
        self._found = self._scanner.found
        self._table = Substitutions()
        self._made_up: dict[str, dict[Any, Any]] = {}
        self._taken: set[tuple[str, Any]] = set()
        self._is_current = True
        self._texts: dict[tuple[str, str | None], str] = {}

    def learn(self, value: Any) -> None:
        self._scanner.scan(value)
        self._is_current = False

    def replace(self, value: Any, learn: bool = True) -> Any:
        """A JSON value or a text, pseudonymised. Without `learn`, only what is known goes."""
        if learn:
            self.learn(value)
        if not self._is_current:
            self._update_table()
        return self._rewritten(value, self._rewrite)

    def restore(self, value: Any) -> Any:
        """Puts the real data back into what was written about the made-up data."""
        table = self._table
        spelt = {folded(new): old for new, old in table.made.items() if not old.isupper()}
        words = {folded(new): old.title() for old, new in table.words.items()}
        words |= {folded(new): old.title() for old, new in table.streets.items()}
        inverse = Substitutions(
            words=words | {new: old.title() for new, old in spelt.items()} | table.made,
            streets={folded(new): old for old, new in table.streets.items()},
            literals=self._originals("literal", table.literals),
            emails=self._originals("email", table.emails),
            birthdays=_inverted(table.birthdays),
            dates=_inverted(table.dates),
            numbers=_inverted(table.numbers),
            phones=_inverted(table.phones),
            last_fours=_inverted(table.last_fours),
            houses=_inverted(table.houses),
        )
        return self._rewritten(value, inverse.rewrite)

    def conversation(self, conversation: Conversation) -> Conversation:
        plain = msgspec.to_builtins(conversation)
        return msgspec.convert(self.replace(plain), Conversation)

    def _rewritten(self, value: Any, rewrite: Callable[[str, str | None], str]) -> Any:
        def change(at: Location, leaf: Any) -> Any:
            key = field_at(at)
            kind = self._scanner.kind_of(key, leaf)
            if isinstance(leaf, str):
                return leaf if key in _STRUCTURE and " " not in leaf else rewrite(leaf, kind)
            if type(leaf) is int and (kind or leaf > _LARGEST_QUANTITY):
                new = rewrite(str(leaf), kind)
                return int(new) if new.isdigit() else leaf
            return leaf

        return rewritten(value, change, lambda name: rewrite(name, None))

    def _rewrite(self, text: str, kind: str | None) -> str:
        if (text, kind) not in self._texts:
            self._texts[text, kind] = self._table.rewrite(text, kind)
        return self._texts[text, kind]

    def _originals(self, kind: ValueKind, table: dict[str, str]) -> dict[str, str]:
        return {table[old.lower()].lower(): old for old in self._found.values[kind]}

    def _update_table(self) -> None:
        found, table = self._found.values, self._table
        table.words = {folded(name): self._word(name) for name in found["name"]}
        table.everyday = table.words.keys() & (ALSO_WORDS | self._scanner.field_words - GIVEN_NAMES)
        table.streets = {folded(word): self._word(word) for word in found["street"]}
        table.emails = {email.lower(): self._email(email) for email in found["email"]}
        table.literals = {text.lower(): self._scrambled(text) for text in found["literal"]}
        table.numbers = {n: self._scrambled(n) for n in found["id"]}
        table.houses = {number: self._scrambled(number) for number in found["house"]}
        ends = [phone[-PHONE_DIGITS:] for phone in found["phone"]]
        table.phones = {end: self._scrambled(end) for end in ends}
        fours = [*found["last_four"], *(card[-4:] for card in found["card"] if len(card) > 12)]
        table.last_fours = {four: self._scrambled(four) for four in fours}
        for card in sorted(found["card"], key=len):
            new = self._card(card)
            # A caller may read a card out in two halves.
            table.numbers |= {card: new, card[:8]: new[:8], card[-8:]: new[-8:]}
        for date in self._found.birthdays:
            table.birthdays[date] = new_date = self._birthday(date)
            if date.year:
                table.birthdays[date._replace(year=0)] = new_date._replace(year=0)
                table.dates |= zip(spellings(date), spellings(new_date), strict=True)
        self._texts.clear()
        self._is_current = True

    def _stand_in(self, kind: str, old: T, make: Callable[[Random], T | None]) -> T:
        """Made once for each value, and never one that another value has while any is left."""
        known = self._made_up.setdefault(kind, {})
        if old not in known:
            random = self._random(kind, old)
            for attempt in count():
                new = make(random)
                is_free = new != old and (kind, new) not in self._taken
                if new is not None and (is_free or attempt > _ATTEMPTS):
                    break
            known[old] = new
            self._taken.add((kind, new))
        made: T = known[old]
        return made

    def _random(self, *parts: object) -> Random:
        return Random(hmac.digest(self._key, repr(parts).encode(), "sha256"))

    def _word(self, word: str) -> str:
        def make(random: Random) -> str | None:
            letters = ("bdfgklmnprstvz", "aeiou")
            new = "".join(random.choice(letters[at % 2]) for at in range(min(max(len(word), 6), 9)))
            return None if new in self._scanner.words else new

        return self._stand_in("word", folded(word), make).title()

    def _email(self, email: str) -> str:
        def word(match: re.Match[str]) -> str:
            return cased_like(match[0], self._word(match[0]))

        local, _, domain = email.partition("@")
        local = re.sub(r"\d{5,}", lambda match: self._scrambled(match[0]), local)
        if not contacts.MAIL_PROVIDER.fullmatch(domain):
            domain = re.sub(rf"(?!(?:co|com|org|ac)\.)\b{LETTERS.pattern}(?=.*\.)", word, domain)
        return f"{LETTERS.sub(word, local)}@{domain}"

    def _scrambled(self, text: str) -> str:
        """Another letter for each letter and digit for each digit. A leading zero stays."""

        def make(random: Random) -> str:
            def other(match: re.Match[str]) -> str:
                if not match[0].isdigit():
                    return random.choice(ascii_lowercase)
                if match.start():
                    return random.choice(digits)
                return "0" if match[0] == "0" and len(text) > 1 else random.choice(digits[1:])

            return re.sub(r"[^\W_]", other, text)

        return cased_like(text, self._stand_in("text", text.lower(), make).title())

    def _card(self, card: str) -> str:
        if len(card) < 13:
            return self._scrambled(card)
        head, tail = CARD_TOKEN_PREFIX + self._scrambled(card)[4:-5], self._scrambled(card[-4:])
        valid = luhn_completed(head, tail)
        return valid if luhn.is_valid(card) else f"{head}{(int(valid[-5]) + 1) % 10}{tail}"

    def _birthday(self, date: Day) -> Day:
        """In the same year. Day and month move alike, so 4/5 may be read either way round."""
        moved: dict[int, int] = {}
        random = self._random("year", date.year or None)
        for group in ([*range(1, 10)], [10, 11, 12]):  # Each keeps its number of digits.
            random.shuffle(group)
            moved |= zip(group, group[1:] + group[:1], strict=True)
        later_days = [day for day in range(13, 29) if day != date.day]
        return self._stand_in(
            "birthday",
            date,
            lambda random: Day(
                date.year, moved[date.month], moved.get(date.day) or random.choice(later_days)
            ),
        )


def _inverted(table: dict[T, T]) -> dict[T, T]:
    return {new: old for old, new in table.items()}
