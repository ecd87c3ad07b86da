"""Chooses a made-up value of the same form for each real one. One key gives one choice."""

import hmac
import re
from collections.abc import Callable, Iterable
from itertools import count
from random import Random
from string import ascii_lowercase, digits
from typing import Any, TypeVar

from stdnum import luhn

from tracetwin.privacy.cards import luhn_completed
from tracetwin.privacy.made_up_names import candidates, name_key
from tracetwin.privacy.redaction import CARD_TOKEN_PREFIX
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.words import cased_like

T = TypeVar("T")

_ATTEMPTS = 200
_SHORTEST_CARD = 13


class StandIns:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._made: dict[tuple[str, Any], Any] = {}
        self._taken: set[tuple[str, Any]] = set()
        self.avoided: set[str | Day] = set()
        """Real numbers and dates, which must not come back as another's stand-in."""

    def name(self, key: str, is_given: bool, is_free: Callable[[str], bool]) -> str:
        return self._chosen(
            "word", key, lambda random: filter(is_free, candidates(key, random, is_given)), name_key
        )

    def scrambled(self, text: str) -> str:
        """Another letter for each letter and digit for each digit. A leading zero stays."""

        def make(random: Random) -> str:
            def other(match: re.Match[str]) -> str:
                if not match[0].isdigit():
                    return random.choice(ascii_lowercase)
                if match.start():
                    return random.choice(digits)
                return "0" if match[0] == "0" and len(text) > 1 else random.choice(digits[1:])

            return re.sub(r"[^\W_]", other, text)

        new = self._chosen("text", text.lower(), lambda random: (make(random) for _ in count()))
        return cased_like(text, new.title())

    def card(self, card: str) -> str:
        if len(card) < _SHORTEST_CARD:
            return self.scrambled(card)
        head, tail = CARD_TOKEN_PREFIX + self.scrambled(card)[4:-5], self.scrambled(card[-4:])
        valid = luhn_completed(head, tail)
        return valid if luhn.is_valid(card) else f"{head}{(int(valid[-5]) + 1) % 10}{tail}"

    def device(self, address: str) -> str:
        """An IP address from a private range, or a MAC address that no maker issues."""
        random = self._random("device", address.lower())
        if ":" in address:
            return f"02:{random.randbytes(5).hex(':')}"
        return ".".join(map(str, [10, *random.sample(range(1, 255), 3)]))

    def birthday(self, date: Day) -> Day:
        """In the same year. Day and month move alike, so 4/5 may be read either way round."""
        moved: dict[int, int] = {}
        random = self._random("year", date.year or None)
        for group in ([*range(1, 10)], [10, 11, 12]):  # Each keeps its number of digits.
            random.shuffle(group)
            moved |= zip(group, group[1:] + group[:1], strict=True)
        later_days = [day for day in range(13, 29) if day != date.day]

        def make(random: Random) -> Day:
            day = moved.get(date.day) or random.choice(later_days)
            return Day(date.year, moved[date.month], day)

        return self._chosen("birthday", date, lambda random: (make(random) for _ in count()))

    def _chosen(
        self,
        kind: str,
        old: T,
        offers: Callable[[Random], Iterable[T]],
        identity: Callable[[T], object] = lambda value: value,
    ) -> T:
        """Made once for each value, and never one that another value has while any is left."""
        if (kind, old) not in self._made:
            for attempt, new in enumerate(offers(self._random(kind, old))):
                same = identity(new)
                is_free = (kind, same) not in self._taken and same not in self.avoided
                if same != old and (is_free or attempt > _ATTEMPTS):
                    break
                if attempt > 2 * _ATTEMPTS:  # It has no letter or digit to change.
                    break
            self._made[kind, old] = new
            self._taken.add((kind, same))
        made: T = self._made[kind, old]
        return made

    def _random(self, *parts: object) -> Random:
        return Random(hmac.digest(self._key, repr(parts).encode(), "sha256"))
