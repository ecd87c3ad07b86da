"""Finds personal data in what is said, by its form, the words before it or the question asked."""

import re
from collections.abc import Container
from datetime import UTC, datetime

from tracetwin.privacy import contacts
from tracetwin.privacy.birthdays import BIRTH_CUE, birth_dates
from tracetwin.privacy.cards import find_cards
from tracetwin.privacy.credentials import find_credentials
from tracetwin.privacy.kinds import FieldKind
from tracetwin.privacy.names import LETTERS, SPELT, names_in, spelt_word
from tracetwin.privacy.personal_data import LENGTHS, PersonalData
from tracetwin.privacy.redaction import CARD_TOKEN_PREFIX
from tracetwin.privacy.statements import stated_secrets
from tracetwin.privacy.vocabulary import NEVER_NAMES
from tracetwin_evaluators.language.digits import Run, digit_runs, digits_in, digits_of
from tracetwin_evaluators.language.words import folded

_CUE_WORDS: dict[FieldKind, str] = {
    "name": r"names?\b|who(?: am i|'s this| is this| is calling|'s calling)|\bspell",
    "birth": BIRTH_CUE.pattern,
    "phone": r"(?<!smart)(?<!head)phone|mobile|\bcell\b|call ?back|(?:my|contact|best|, ?) ?number"
    r"|(?:call|text|reach|ring|get|contact) (?:me|you|him|her)",
    "postcode": r"\bzip|post(?:al)? ?code",
    "street": r"(?<!mail )address|\blive\b|\bship",
    "card": r"(?<!gift )\bcard\b|\bvisa\b|mastercard|amex",
    "id": r"passport|licen[cs]e (?:number|plate)|\biban\b|social security|\bpin\b|security code",
}
_CUES = {kind: re.compile(words, re.I) for kind, words in _CUE_WORDS.items()}
_NUMBERS: dict[FieldKind, Container[int]] = {
    "phone": LENGTHS["phone"],
    "card": (8, *range(12, 20)),  # All of it, or half.
    "postcode": range(4, 7),
    "id": range(3, 35),
}
_ANOTHER_NUMBER = re.compile(r"\d|\b(?:order|item|policy|claim|reservation|id|account)\b", re.I)
_WRITTEN_DATE = re.compile(r"\d{4}[-/]\d\d[-/]|\b\d\d?[-/]\d\d?[-/]\d{4}\b")
_LAST_FOUR = re.compile(r"(?:\bend(?:s|ing)(?: in| with)?|last (?:four|4)\D{0,30}|[*x•]{4}) ?\**$")
_A_REQUEST = re.compile(r"\?|please|provide|\bneed\b", re.I)
_NOT_IN_A_STREET_NAME = NEVER_NAMES - {"new", "first", "s"}
_REACH_OF_A_CUE = 45
_SHORT_ANSWER = 40
_YEARS_TO_ADULTHOOD = 16


class TextReader:
    """Reads texts in the order they were said. A role is `user`, `assistant` or unknown."""

    def __init__(self, found: PersonalData, things: Container[str]) -> None:
        self._found, self._things = found, things
        self._asked: frozenset[FieldKind] = frozenset()
        self._read: set[tuple[str, str, frozenset[FieldKind]]] = set()
        self._latest_year = 0

    def read(self, text: str, role: str) -> None:
        is_speech = bool(role) or " " in text
        asked = self._asked if is_speech and role != "assistant" else frozenset[FieldKind]()
        if len(text) > 1 and (text, role, asked) not in self._read:
            self._read.add((text, role, asked))
            if is_speech or "_" in text:
                for name in names_in(text, role == "assistant", "name" in asked, self._things):
                    self._found.add("name", name)
            self._read_secrets(text)
            self._read_emails(text)
            for name in contacts.HOME_STREET.findall(text):
                self._found.add_street_name(name)
            if runs := list(digit_runs(text)):
                self._read_forms(text, "street" in asked)
            for run in runs:
                self._read_number(text, run, asked)
            self._read_dates(text, role, "birth" in asked)
        if role != "user" and is_speech and _A_REQUEST.search(end := text[-400:]):
            self._asked = frozenset(kind for kind, cue in _CUES.items() if cue.search(end))
        elif role != "user" and is_speech:
            self._asked = frozenset()

    def _read_secrets(self, text: str) -> None:
        for value in (*find_credentials(text), *(each.value for each in stated_secrets(text))):
            self._found.add("id", value)

    def _read_emails(self, text: str) -> None:
        for local, domain in contacts.EMAIL.findall(text) if "@" in text else ():
            if not contacts.ROLE_MAILBOX.fullmatch(local):
                self._found.add("email", f"{local}@{domain}")
                for word in LETTERS.findall(local):
                    if len(word) > 2 and folded(word) not in self._things:
                        self._found.add("name", word)
        for local, domain in contacts.SPOKEN_EMAIL.findall(text) if " at " in text else ():
            is_provider = contacts.MAIL_PROVIDER.fullmatch(domain)
            if (is_provider or " dot " in text) and not contacts.ROLE_MAILBOX.fullmatch(local):
                words = SPELT.sub(lambda run: spelt_word(run[0]), local)
                words = re.sub(" (?:dot|underscore|dash) ", " ", words)
                self._found.add("name", words if is_provider else f"{words} {domain}")

    def _read_forms(self, text: str, asked_for_address: bool) -> None:
        for card in find_cards(text):
            self._found.add("card", digits_of(card))
        for phone in contacts.PHONE.findall(text):
            if not contacts.TOLL_FREE.fullmatch(digits_in(phone)):
                self._found.add("phone", phone)
        for postcode in contacts.POSTCODE.findall(text):
            self._found.add("postcode", "".join(postcode))
        for box in contacts.POST_BOX.findall(text):
            self._found.add("house", box)
        for house, name in contacts.STREET_BY_PREFIX.findall(text):
            self._found.add_street_name(name)
            self._found.add("house", house)
        for match in contacts.STREET.finditer(text):
            words, suffix = match["name"].split(), match["suffix"]
            is_proper = not (words[-1].islower() or suffix.islower())
            is_cued = asked_for_address or _CUES["street"].search(text)
            is_street = is_proper or contacts.PLAIN_SUFFIX.fullmatch(suffix) or is_cued
            if is_street and _NOT_IN_A_STREET_NAME.isdisjoint(map(folded, words)):
                self._found.add_street_name(match["name"])
                for run in digit_runs(match["house"]):
                    self._found.add("house", digits_of(run))
                self._found.add("house", match["unit"] or "")
                if postcode_after := contacts.POSTCODE_FURTHER_ON.match(text, match.end()):
                    self._found.add("postcode", postcode_after[1])

    def _read_number(self, text: str, run: Run, asked: frozenset[FieldKind]) -> None:
        digits, start, end = digits_of(run), run[0].start, run[-1].end
        before = text[max(start - _REACH_OF_A_CUE, 0) : start]
        if len(digits) < 3 or re.search(r"[\w$#]$|\w-$", before):
            return
        if digits.startswith(CARD_TOKEN_PREFIX) and len(digits) > 12:
            self._found.add("card", digits[:16])
        elif run[0].spoken and _is_phrased_as_a_phone_number(text[start:end]):
            self._found.add("phone", digits)
        elif len(digits) < 8 and _LAST_FOUR.search(before):
            self._found.add("last_four", digits[:4])
        elif not _WRITTEN_DATE.search(text, start, end) and not contacts.TOLL_FREE.match(digits):
            near = _ANOTHER_NUMBER.split(before)[-1]
            # A year or a price is as long as a code, so a short one must be the whole answer.
            answers = near == before and (len(digits) > 4 or len(text) - (end - start) < 12)
            for kind, lengths in _NUMBERS.items():
                is_cued = _CUES[kind].search(near if len(digits) > 4 else near[-16:])
                if len(digits) in lengths and (is_cued or (kind in asked and answers)):
                    self._found.add(kind, digits)

    def _read_dates(self, text: str, role: str, asked_for: bool) -> None:
        long_ago, previous = datetime.now(UTC).year - _YEARS_TO_ADULTHOOD, 0
        for mention in birth_dates(text):
            start, date = mention.start, mention.readings[0]
            year = date.year or 9999
            is_cued = BIRTH_CUE.search(text, max(start - _REACH_OF_A_CUE, previous), start)
            answers = asked_for and (len(text) < _SHORT_ANSWER or year < self._latest_year)
            is_old = year < long_ago and (role == "user" or " " in text)
            if is_cued or answers or is_old:
                self._found.birthdays[date] = None
            self._latest_year, previous = max(self._latest_year, date.year), start


def _is_phrased_as_a_phone_number(spoken: str) -> bool:
    return [len(digits_in(group)) for group in spoken.split(",")] == [3, 3, 4]
