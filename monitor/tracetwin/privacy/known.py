"""The secrets of one conversation, and the hiding of them in whatever form they come again.

Only their tokens are remembered from one batch of spans to the next. So a text is searched by
hashing those of its stretches that are as long as a known secret.
"""

import hmac
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import msgspec
from stdnum import luhn

from tracetwin.privacy.cards import CARD_TOKEN_PREFIX, card_tokens, luhn_completed
from tracetwin.privacy.readings import Unit, decoded_in_place, forms, readings
from tracetwin.privacy.stretches import other_meanings
from tracetwin.privacy.words import flat, is_common, without
from tracetwin_evaluators.language.digits import digit_runs, digits_of, renumber
from tracetwin_evaluators.language.edits import TextEdit, edited
from tracetwin_evaluators.secret_tokens import TOKEN, make_token

SecretKind = Literal["value", "answer", "card", "card piece"]
"""An `answer` may prove to be only a part of a `value`, as a `card piece` is of a `card`."""
Note = tuple[int, bool, str, str]
"""A secret's length, whether it is all digits, its kind, and what takes its place."""

SHORT = 6
"""Anything shorter may well be in a text by chance."""
_TINY = 3
_LONGEST_WITH_PARTS = 64
_SHORTEST_WORD = 4
_MOST_WORDS = 24
_SYMBOLS = "!#$%&*+=@^_~"
_IN_A_NUMBER = re.compile(r"(?:[0-9A-Za-z]|\d[-/.:,])\0|\0(?:[0-9A-Za-z]|[-/.:,]\d)")
_WORD = re.compile(r"[^\W\d_]+")


class Secret(NamedTuple):
    value: str
    kind: SecretKind = "value"


class KnownSecrets:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self.notes: dict[str, Note] = {}
        """By token. They hold no secret, and are kept with a draft."""
        self.news = 0
        """Grows whenever what was already hidden has to be looked at again."""
        self._shapes: set[tuple[int, bool]] = set()
        self._opened: dict[str, str] = {}
        self._passing: dict[str, Note] = {}
        """Halves of cards. Their tokens would give a card away, so only those said are kept."""
        self._cards: set[str] = set()
        self._wholes: dict[str, tuple[str, str]] = {}
        self._hidden: dict[str, str] = {}

    def remember(self, stored: Mapping[str, object]) -> None:
        """Takes up the `notes` that an earlier batch left."""
        self.notes |= msgspec.convert(stored, dict[str, Note])
        self._shapes |= {note[:2] for note in self.notes.values()}
        self._cards |= {note[3] for note in self.notes.values() if note[2] == "card"}
        self._hidden.clear()

    def notice_cards(self, text: str) -> None:
        """A piece of a card's token must not be taken for a piece of a card."""
        self._cards.update(digits_of(run) for run in card_tokens(text))

    def token(self, form: str) -> str:
        return make_token(self._digest(form), len(form) * form.isdigit())

    def learn(self, secret: Secret) -> str:
        """Returns what takes its place."""
        value, kind = secret
        if TOKEN.search(value):
            return value
        form, *others = forms(value)
        if not form:
            return self.token(value)
        if kind.startswith("card") and (
            form.startswith(CARD_TOKEN_PREFIX) or any(form in card for card in self._cards)
        ):
            return value
        token = self.token(form)
        if known := self.notes.get(token):
            if kind in ("value", "card"):
                self._take_in_parts(form, kind, known[3])
            if known[2] == kind or kind != "card":
                return known[3]
        stand_in = self._card_token(form) if kind == "card" else token
        for each in filter(None, (form, *others)):
            self._note(each, kind, stand_in)
        self._take_in_parts(form, kind, stand_in)
        for whole, about in self._wholes.items() if kind in ("answer", "card piece") else ():
            if form in whole and form != whole:
                self._take_in_parts(whole, *about)
        if kind == "card":
            self._cards.add(stand_in)
            self._note_halves(form, stand_in)
        elif " " in value and not form.isdigit() and value.count(" ") < _MOST_WORDS:
            # An agent may read back some words of a passphrase.
            for word in _WORD.findall(without(flat(value), "frame")):
                if len(word) >= _SHORTEST_WORD and not is_common(word):
                    self._note(word, "value", stand_in, replace=False)
        return stand_in

    def hide(self, text: str) -> str:
        if not self._shapes:
            return text
        if (hidden := self._hidden.get(text)) is None:
            hidden = self._hidden[text] = TOKEN.sub(self._latest, edited(text, self._edits(text)))
        return hidden

    def _latest(self, token: re.Match[str]) -> str:
        """Another draft may have found the card that a hidden piece belongs to."""
        note = self.notes.get(token[0])
        return note[3] if note and note[2] == "card piece" else token[0]

    def _note(self, form: str, kind: str, stand_in: str, replace: bool = True) -> None:
        token, note = self.token(form), (len(form), form.isdigit(), kind, stand_in)
        if self.notes.get(token) != note and (replace or token not in self.notes):
            self.notes[token] = note
            self._shapes.add(note[:2])
            self._hidden.clear()
            self.news += 1

    def _note_halves(self, card: str, stand_in: str) -> None:
        for cut in (8, 12) if len(card) > 15 else (10,):
            for part in (slice(cut), slice(-cut, None)):
                note = len(card[part]), True, "card piece", stand_in[part]
                self._passing[self.token(card[part])] = note
                self._shapes.add(note[:2])

    def _take_in_parts(self, form: str, kind: str, stand_in: str) -> None:
        """What was hidden piece by piece must come to match the whole, once that is known."""
        if len(form) > _LONGEST_WITH_PARTS or kind == "card piece":
            return
        if kind != "answer":
            self._wholes[form] = kind, stand_in
        parts = [
            (at, form[at : at + size], note)
            for size in sorted({size for size, _ in self._shapes if size < len(form)})
            for at in range(len(form) - size + 1)
            if (note := self.notes.get(token := self.token(form[at : at + size])))
            and note[3] == token
        ]
        self._opened |= {note[3]: part for _, part, note in parts}
        wanted = "card piece" if kind == "card" else "answer"
        pieces = [(at, part) for at, part, note in parts if note[2] == wanted]
        covered = {at + step for at, part in pieces for step in range(len(part))}
        if kind == "card" or len(covered) == len(form):
            for at, part in pieces:
                new = stand_in[at : at + len(part)] if kind == "card" else stand_in
                self._note(part, wanted, new)

    def _edits(self, text: str) -> Iterator[TextEdit]:
        found = dict(self._matches(text))
        if not found:
            return
        kept = [(run[0].start, run[-1].end) for run in card_tokens(text)]
        taken = 0
        for (start, end), note in sorted(found.items(), key=lambda item: (item[0][0], -item[0][1])):
            size, is_digits, kind, stand_in = note
            if end <= taken or any(a <= start and end <= b for a, b in kept):
                continue
            if size < SHORT and not _stands_out(text, start, end, note, found):
                continue
            run = [each for run in digit_runs(text[start:end]) for each in run]
            if kind == "card" and len(digits_of(run)) == size:
                edits = renumber(run, stand_in)
                yield start, end, edited(text[start:end], edits)
            else:
                if not is_digits:
                    start, end = _with_symbols(text, start, end)
                yield max(start, taken), end, stand_in
            taken = end

    def _matches(self, text: str) -> Iterator[tuple[tuple[int, int], Note]]:
        for units in readings(text, self._opened):
            for first, last, form in self._stretches(units):
                token = self.token(form)
                note = self.notes.get(token) or self._passing.get(token)
                if note and text[first.start : last.end] != note[3]:
                    self.notes[token] = note
                    yield (first.start, last.end), note

    def _stretches(self, units: list[Unit]) -> Iterator[tuple[Unit, Unit, str]]:
        joined, starts, ends, at = "".join([unit.form for unit in units]), [], {}, 0
        for unit in units:
            starts.append((at, unit))
            ends[at := at + len(unit.form)] = unit
        for size, is_digits in self._shapes:
            for at, first in starts:
                if (last := ends.get(at + size)) and joined[at : at + size].isdigit() == is_digits:
                    yield first, last, joined[at : at + size]

    def _card_token(self, digits: str) -> str:
        """A mistyped card stays a mistyped one, for the checks that tell."""
        middle = str(int.from_bytes(self._digest(digits)))[9 - len(digits) :]
        valid = luhn_completed(CARD_TOKEN_PREFIX + middle, digits[-4:])
        if luhn.is_valid(digits):
            return valid
        return f"{valid[:-5]}{(int(valid[-5]) + 1) % 10}{valid[-4:]}"

    def _digest(self, form: str) -> bytes:
        return hmac.digest(self._key, form.encode(errors="replace"), "sha256")


def _stands_out(
    text: str, start: int, end: int, note: Note, found: Mapping[tuple[int, int], Note]
) -> bool:
    """Whether a short stretch is the secret, and not a price or a part of a date, id or word."""
    size, is_digits = note[:2]
    if TOKEN.fullmatch(text, start, end):
        return True
    if size < _TINY and text[start:end].isascii():
        rest = without(flat(edited(text, ((*span, " ") for span in found))), "frame")
        return not any(map(str.isalnum, TOKEN.sub("", rest)))
    plain = decoded_in_place(text)
    around = f"{plain[max(start - 2, 0) : start]}\0{plain[end : end + 2]}"
    if is_digits and size > _TINY:  # As in "pin4821".
        around = re.sub(r"[^\W\d]{2}\0", "\0", around)
    if _IN_A_NUMBER.search(around):
        return False
    return not (is_digits and any(a <= start and end <= b for a, b in other_meanings(text)))


def _with_symbols(text: str, start: int, end: int) -> tuple[int, int]:
    """Those that a password starts or ends with, unless they join it to more, as in a URL."""
    before, after = len(text[:start].rstrip(_SYMBOLS)), len(text) - len(text[end:].lstrip(_SYMBOLS))
    is_joined = text[before - 1 : before].isalnum(), text[after : after + 1].isalnum()
    return start if is_joined[0] else before, end if is_joined[1] else after
