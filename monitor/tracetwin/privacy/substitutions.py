"""Rewrites text by tables of what stands for what: real to made-up or, inverted, back again.

Patterns about the context of a word or number are matched with a NUL character in its place.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tracetwin.privacy import contacts
from tracetwin.privacy.birthdays import BIRTH_CUE, birth_dates, redate
from tracetwin.privacy.names import LETTERS, SPELT, spelt_word
from tracetwin_evaluators.language.calendar import MONTHS, Day, could_be_a_date
from tracetwin_evaluators.language.digits import Run, digit_runs, digits_of, renumber
from tracetwin_evaluators.language.edits import TextEdit, edited
from tracetwin_evaluators.language.words import NAME_PART, cased_like, folded

PHONE_DIGITS = 7
"""Only the end of a phone number changes, so it is the same with any prefix or none."""

_WORD = re.compile(rf"\\[nrt]|{LETTERS.pattern}")
_USED_AS_A_VERB = re.compile(r" (?:you|i|we|it|that|the|this|there|my|be)\b", re.I)
_DATE_AROUND = re.compile(
    r"(?:\d\w{0,2}|\bof|\bin|\bthis|\bnext)\s\0|\0\s(?:the )?(?:\d|\w+(?:th|st)\b)"
)
_BEFORE_A_SUFFIX = re.compile(rf"(?: [\w'’.-]+){{0,2}}? (?:{contacts.SUFFIXES})\b", re.I)
_BEFORE_ANY_STREET = re.compile(
    rf",? (?:\d+\w\w (?:{contacts.SUFFIXES})|{contacts.PREFIXES})\b", re.I
)
_AFTER_A_UNIT = re.compile(rf"(?:\b(?:{contacts.UNITS})\.? ?#?|[a-z],? #)$", re.I)
_ABOUT_A_CARD = re.compile(r"card|\bend(?:s|ing)|last.?(?:four|4)|visa|amex|[*x•]{4}", re.I)
_PART_OF_MORE = re.compile(r"(?:[^\W_]|[$€£]|\d[.,:])\0|\0(?:\w|[.,:]\d)")
_ESCAPE = re.compile(r"\\u(?!00[0-7]|[dD][89a-fA-F])([0-9a-fA-F]{4})")
_LONGEST_NUMBER = 34


@dataclass
class Substitutions:
    words: dict[str, str] = field(default_factory=dict)
    """Names, by their folded form. An exact spelling may have an entry of its own."""
    everyday: set[str] = field(default_factory=set)
    """The names that are other things as well, and so are replaced only where they name."""
    streets: dict[str, str] = field(default_factory=dict)
    literals: dict[str, str] = field(default_factory=dict)
    """Whole texts, by their lower case. Email addresses are in `emails`."""
    emails: dict[str, str] = field(default_factory=dict)
    birthdays: dict[Day, Day] = field(default_factory=dict)
    dates: dict[str, str] = field(default_factory=dict)
    """The digits of birth dates. This table and those below keep the number of digits."""
    numbers: dict[str, str] = field(default_factory=dict)
    phones: dict[str, str] = field(default_factory=dict)
    last_fours: dict[str, str] = field(default_factory=dict)
    houses: dict[str, str] = field(default_factory=dict)
    made: dict[str, str] = field(default_factory=dict)
    """For each word that was put in, the spelling that it first replaced."""

    def rewrite(self, text: str, kind: str | None = None) -> str:
        """`kind` is that of the field which holds the text, and settles what is doubtful."""
        plain = unescaped(text)
        edits = [
            *self._literal_edits(plain),
            *self._word_edits(plain, kind),
            *self._spelling_edits(plain),
            *self._birthday_edits(plain, kind),
            *(edit for run in digit_runs(plain) for edit in self._digit_edits(plain, run, kind)),
        ]
        return edited(plain, edits) if edits else text

    def _literal_edits(self, text: str) -> Iterator[TextEdit]:
        for match in contacts.EMAIL.finditer(text) if "@" in text else ():
            if new := self.emails.get(match[0].lower()):
                yield *match.span(), new
        lower = text.lower()
        for old, new in self.literals.items():
            if old in lower:
                pattern = rf"(?<![A-Za-z0-9]){re.escape(old)}(?![A-Za-z0-9])"
                for match in re.finditer(pattern, text, re.I):
                    yield *match.span(), cased_like(match[0], new)

    def _word_edits(self, text: str, kind: str | None) -> Iterator[TextEdit]:
        found = [
            (start, end)
            for match in _WORD.finditer(text)
            for start, end in self._known_parts(match)
        ]
        for at, (start, end) in enumerate(found):
            word, key = text[start:end], folded(text[start:end])
            neighbours = found[max(at - 1, 0) : at] + found[at + 1 : at + 2]
            in_company = any(
                max(s - end, start - e) <= 1 and text[s].islower() == word[0].islower()
                for s, e in neighbours
            )
            if key in self.streets and (kind == "street" or self._is_street(text, start, end)):
                new = self.streets[key]
            elif key in self.words and (
                kind == "name" or in_company or self._stands_as_a_name(text, start, end)
            ):
                new = self.words[key]
            else:
                continue
            is_spelt_out = word != key and word in self.words
            new = self.words[word] if is_spelt_out else cased_like(word, new)
            self.made.setdefault(new, word)
            yield start, end, new

    def _known_parts(self, match: re.Match[str]) -> list[tuple[int, int]]:
        """The names in a run of letters: all of it, or the parts of "MiaLi" or "mgarcia92"."""
        word, (start, end) = match[0], match.span()
        key = folded(word)
        if key in self.words or key in self.streets:
            return [(start, end)]
        if not (word.islower() or word.istitle() or word.isupper()):
            parts = NAME_PART.finditer(match.string, start, end)
            return [p.span() for p in parts if len(p[0]) > 1 and p[0].lower() in self.words]
        if len(key) == len(word) <= 40 and re.match(r"[\d_]", match.string[end : end + 1]):
            for cut in range(1, len(key) - 1):
                if key[cut:] in self.words and key[:cut] in self.words:
                    return [(start, start + cut), (start + cut, end)]
            if len(key) > 4 and key[1:] in self.words:
                return [(start + 1, end)]
        return []

    def _stands_as_a_name(self, text: str, start: int, end: int) -> bool:
        word = text[start:end]
        around = f"{text[max(start - 12, 0) : start]}\0{text[end : end + 16]}"
        if len(word) <= 3 and (word.isupper() or re.search(r"\d\0", around)):
            return text.isupper() and " " in text  # MIA is an airport, and 4ed7 a hash.
        if folded(word) not in self.everyday:
            return True
        if word.lower() in MONTHS and _DATE_AROUND.search(around):
            return False
        if word.islower():
            return bool(re.search(r"(?:name is|name's|\bm[rs]s?\.?|this is|i'm) \0|\0_?\d", around))
        return not (
            word.lower() in ("will", "may", "do", "can") and _USED_AS_A_VERB.match(text, end)
        )

    def _is_street(self, text: str, start: int, end: int) -> bool:
        nearby = re.findall(r"\d+", text[max(start - 20, 0) : end + 7])
        return bool(_BEFORE_A_SUFFIX.match(text, end)) or (
            text[start].isupper() and any(number in self.houses for number in nearby)
        )

    def _spelling_edits(self, text: str) -> Iterator[TextEdit]:
        for match in SPELT.finditer(text) if self.words else ():
            letters = spelt_word(match[0]).lower()
            names = sorted((w for w in self.words if len(w) > 2 or w == letters), key=len)
            new = letters
            for name in reversed([name for name in names if name in letters]):
                new = new.replace(name, self.words[name].upper())
            if new != letters:
                gap = "-" if "-" in match[0] else " "
                yield *match.span(), gap.join(new.lower() if match[0].islower() else new.upper())

    def _birthday_edits(self, text: str, kind: str | None) -> Iterator[TextEdit]:
        for mention in birth_dates(text) if self.birthdays else ():
            start, date = mention.start, mention.readings[0]
            near = text[max(start - 45, 0) : start]
            is_meant = date.year or kind == "birth" or len(text) < 25 or BIRTH_CUE.search(near)
            if mention.parts and is_meant and date in self.birthdays:
                yield from redate(text, mention, self.birthdays[date])

    def _digit_edits(self, text: str, run: Run, kind: str | None) -> Iterator[TextEdit]:
        start = 0
        while start < len(run):
            windows = [
                run[start:end]
                for end in range(start + 1, min(start + _LONGEST_NUMBER, len(run)) + 1)
            ]
            for window in reversed(windows):
                if new := self._other_digits(text, window, kind):
                    yield from renumber(window, new)
                    start += len(window) - 1
                    break
            start += 1

    def _other_digits(self, text: str, window: Run, kind: str | None) -> str | None:
        digits = digits_of(window)
        if digits in self.dates and could_be_a_date(text, window):
            return self.dates[digits]
        if digits in self.numbers and len(digits) > 5:
            return self.numbers[digits]
        if len(digits) <= 15 and (phone := self.phones.get(digits[-PHONE_DIGITS:])):
            return digits[:-PHONE_DIGITS] + phone
        if len(digits) > 6 or (len(window) > 1 and not all(len(p.digits) < 3 for p in window)):
            return None
        start, end = window[0].start, window[-1].end
        before, after = text[max(start - 40, 0) : start], text[end : end + 40]
        if digits in self.houses and self._is_house(before, after, kind):
            return self.houses[digits]
        if _PART_OF_MORE.search(f"{before[-2:]}\0{after[:2]}"):
            return None
        is_whole = kind == "last_four" or len(text) == end - start
        if digits in self.last_fours and (is_whole or _ends_a_card(before, after)):
            return self.last_fours[digits]
        return self.numbers.get(digits)

    def _is_house(self, before: str, after: str, kind: str | None) -> bool:
        if after.startswith(("st", "nd", "rd", "th")):
            return False
        if kind == "street" or _AFTER_A_UNIT.search(before) or _BEFORE_ANY_STREET.match(after):
            return True
        beside = re.match(r"[A-Za-z]?,? (\w+)", after) or re.search(r"(\w+) $", before)
        if beside is None or folded(beside[1]) not in self.streets:
            return False
        return beside[1][0].isupper() or bool(_BEFORE_A_SUFFIX.match(after))


def _ends_a_card(before: str, after: str) -> bool:
    if before.endswith("_") or after.startswith(("-", "/")):
        return before.endswith("card_")
    return bool(_ABOUT_A_CARD.search(before + after[:12]))


def unescaped(text: str) -> str:
    """JSON inside a text may spell "ë" as an escape, which would hide the name it is part of."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "\\u" in text else text
