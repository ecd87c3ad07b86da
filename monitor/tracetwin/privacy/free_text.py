"""Finds personal data in what is said, by its form, the words before it or the question asked."""

import re
from collections.abc import Container
from datetime import UTC, datetime
from urllib.parse import unquote_plus

from tracetwin.privacy import contacts
from tracetwin.privacy.answers import goes_on
from tracetwin.privacy.birthdays import birth_dates
from tracetwin.privacy.cards import CARD_TOKEN_PREFIX, find_cards
from tracetwin.privacy.credentials import find_credentials, written_fields
from tracetwin.privacy.handles import handles_in
from tracetwin.privacy.kinds import FieldKind, kind_of
from tracetwin.privacy.names import LETTERS, SPELT, names_given, names_guessed, spelt_word
from tracetwin.privacy.personal_answers import (
    CUES,
    add_address,
    asked_for,
    ids_in,
    is_only_digits,
    names_answered,
    unplaced_details,
    unread_answer,
)
from tracetwin.privacy.personal_data import LENGTHS, PersonalData
from tracetwin.privacy.statements import stated_secrets
from tracetwin.privacy.vocabulary import NEVER_NAMES, is_unusual
from tracetwin.privacy.words import flat, pattern, says, without
from tracetwin_evaluators.conversation import Prompt
from tracetwin_evaluators.language.acts import default_reader
from tracetwin_evaluators.language.calendar import Day, date_mentions
from tracetwin_evaluators.language.clock import stated_time
from tracetwin_evaluators.language.digits import Run, digit_runs, digits_in, digits_of
from tracetwin_evaluators.language.words import folded

_NUMBERS: dict[FieldKind, Container[int]] = {
    "phone": LENGTHS["phone"],
    "card": (8, *range(12, 20)),  # All of it, or half.
    "postcode": range(4, 10),
    "id": range(3, 35),
}
_WRITTEN_DATE = re.compile(r"\d{4}[-/]\d\d[-/]|\b\d\d?[-/]\d\d?[-/]\d{4}\b")
_LAST_FOUR = re.compile(rf"(?:(?:{pattern('card_end').pattern})[^\d.?]{{0,30}}|[*x•]{{4}} ?\**)$")
_A_DAY_AND_A_WORD = re.compile(r"[^\d.]{0,12}(\d\d?\.? [^\W\d]{3,12}) (?:19|20)\d\d\b")
_A_STREET_AND_A_HOUSE = re.compile(r"([^\W\d_]{6,}) (\d{1,3})(?: ?[A-Za-z])?, \w")
_TAG = re.compile(r"([\w.-]{2,40})[:=]([^\s:=&]{2,80})")
_NOT_IN_A_STREET_NAME = NEVER_NAMES - {"new", "first", "s"}
_REACH_OF_A_CUE = 45
_SHORT_ANSWER = 40
_YEARS_TO_ADULTHOOD = 16


class TextReader:
    """Reads texts in the order they were said. A role is `user`, `assistant` or unknown."""

    def __init__(
        self, found: PersonalData, things: Container[str], recorded: Container[str]
    ) -> None:
        self._found, self._things, self._recorded = found, things, recorded
        self._question = ""
        self._asked: frozenset[FieldKind] = frozenset()
        self._read: set[tuple[str, str, frozenset[FieldKind]]] = set()
        self._latest_year = 0
        self._language: str | None = None
        self._digits = ""

    def start_over(self) -> None:
        """What a prompt or another conversation asked for is not what the next text answers."""
        self._asked, self._digits = frozenset(), ""

    def read(self, text: str, role: str) -> None:
        is_speech = bool(role) or " " in text
        asked = self._asked if is_speech and role != "assistant" else frozenset[FieldKind]()
        reader = default_reader()
        language = reader.language_of_message(text, self._language) if is_speech else ""
        if language and len(text) > _SHORT_ANSWER // 2:
            self._language = language
        if len(text) > 1 and (text, role, asked) not in self._read:
            self._read.add((text, role, asked))
            self._read_text(text, role, asked, language)
            if "%" in text and (plain := unquote_plus(text)) != text:
                self._read_text(plain, role, asked, language)
        if role == "user":
            self._join_pieces(text, asked)
            if self._question and not asked:
                self._read_the_unplaced(text, language)
        self._question = text if role == "assistant" and " " in text else self._question
        if role != "user" and is_speech:
            fresh = asked_for(text, self._language)
            if fresh or not (self._asked and goes_on(text)):
                self._asked, self._digits = fresh, ""

    def _read_text(self, text: str, role: str, asked: frozenset[FieldKind], language: str) -> None:
        found, by_agent = self._found, role == "assistant"
        if role or " " in text or "_" in text:
            for name in names_given(text, by_agent, "name" in asked):
                found.add("name", name)
            for name in names_answered(text, self._language) if "name" in asked and role else ():
                found.add("name", name)
            for name in names_guessed(text, by_agent, language, self._things):
                found.add("name", name)
        for value in ids_in(text, "id" in asked and bool(role)):
            found.add("handle" if "_" in value else "id", value)
        for handle in handles_in(text, is_english=(self._language or "en") == "en"):
            found.add("id" if handle.isalpha() else "handle", handle)
        self._read_secrets(text)
        self._read_emails(text, "email" in asked)
        self._read_fields(text)
        for name in contacts.HOME_STREET.findall(text):
            found.add_street_name(name)
        runs = list(digit_runs(flat(text)))
        has_a_street = bool(runs) and self._read_forms(text, "street" in asked)
        if "street" in asked and role and not has_a_street:
            add_address(found, text, self._language)
        for run in runs:
            self._read_number(flat(text), run, asked)
        has_a_date = self._read_dates(text, role, "birth" in asked)
        if role == "user" and not has_a_date:
            self._read_the_unread(text, asked, language, runs)

    def _read_the_unread(
        self, text: str, asked: frozenset[FieldKind], language: str, runs: list[Run]
    ) -> None:
        """The question, or the words before it, say what a value is even if we can't read it."""
        cue = pattern("birth").search(flat(text)) if says(text, "birth") else None
        start = cue.end() if cue else 0
        if (cue or "birth" in asked) and (date := _A_DAY_AND_A_WORD.match(text, start)):
            self._found.add("literal", date[1])
        is_in_figures = any(not run[0].spoken for run in runs)
        for kind in sorted(asked & {"birth", "phone", "id", "postcode"}):
            if kind == "birth":
                for digits in (each for each in map(digits_of, runs) if len(each) in (6, 8)):
                    self._found.add("id", digits)
            elif is_in_figures:
                continue
            if value := unread_answer(text, kind, language):
                self._found.add("literal", value)

    def _read_the_unplaced(self, text: str, language: str) -> None:
        street = None if language else _A_STREET_AND_A_HOUSE.match(text)
        if street and folded(street[1]) not in self._things:
            self._found.add_street_name(street[1])
            self._found.add("house", street[2])
        for kind, value in unplaced_details(text, self._question, self._language):
            if value not in self._recorded and folded(value) not in self._things:
                self._found.add(kind, value)

    def _join_pieces(self, text: str, asked: frozenset[FieldKind]) -> None:
        """A number may be read out over several turns."""
        if (kinds := asked & {"phone", "id"}) and is_only_digits(text):
            before, self._digits = self._digits, self._digits + digits_in(text)
            for kind in kinds if before and len(self._digits) in LENGTHS["phone"] else ():
                self._found.add(kind, self._digits)

    def _read_fields(self, text: str) -> None:
        """Those of a query, and a tag such as `customer:4471`."""
        fields = [*written_fields(text)] if "=" in text and " " not in text else []
        for name, value in [*fields, *(_TAG.findall(text) if _TAG.fullmatch(text) else ())]:
            if kind := kind_of(name):
                is_a_handle = kind == "name" and not value.replace("+", "").isalpha()
                self._found.add("handle" if is_a_handle else kind, unquote_plus(value))

    def _read_secrets(self, text: str) -> None:
        for value in (*find_credentials(text), *(each.value for each in stated_secrets(text))):
            self._found.add("id", value)

    def _read_emails(self, text: str, asked_for: bool) -> None:
        for name in contacts.DISPLAY_NAME.findall(text) if '"' in text else ():
            self._found.add("name", name)
        for local, domain in contacts.EMAIL.findall(text) if "@" in text else ():
            if not contacts.ROLE_MAILBOX.fullmatch(local):
                self._found.add("email", f"{local}@{domain}")
                for word in LETTERS.findall(local):
                    if len(word) > 2 and folded(word) not in self._things:
                        self._found.add("name", word)
        for local, domain in contacts.SPOKEN_EMAIL.findall(text) if _may_say_at(text) else ():
            is_provider = contacts.MAIL_PROVIDER.fullmatch(domain)
            is_spoken = is_provider or asked_for or contacts.JOINER.search(text)
            if is_spoken and not contacts.ROLE_MAILBOX.fullmatch(local):
                words = SPELT.sub(lambda run: spelt_word(run[0]), local)
                words = contacts.JOINER.sub(" ", words)
                self._found.add("name", words if is_provider else f"{words} {domain}")

    def _read_forms(self, text: str, asked_for_address: bool) -> bool:
        """Returns whether it found a street."""
        for card in find_cards(text):
            self._found.add("card", digits_of(card))
        in_addresses = map("".join, contacts.PHONE_IN_AN_ADDRESS.findall(text))
        for phone in (*contacts.PHONE.findall(text), *in_addresses):
            if not contacts.TOLL_FREE.fullmatch(digits_in(phone)):
                self._found.add("phone", phone)
        for postcode in contacts.POSTCODE.findall(text):
            self._found.add("postcode", "".join(postcode))
        for device in contacts.DEVICE.findall(text):
            self._found.add("literal", device)
        for house, name in contacts.BARE_STREET.findall(text):
            if is_unusual(name):
                self._found.add("house", house)
                self._found.add_street_name(name)
        for box in contacts.POST_BOX.findall(text):
            self._found.add("house", box)
        found = (match for form in contacts.OTHER_STREETS for match in form.finditer(text))
        streets = [match for match in found if not _is_a_route_or_a_date(match)]
        for match in contacts.STREET.finditer(text):
            words, suffix = match["name"].split(), match["suffix"]
            is_proper = not (words[-1].islower() or suffix.islower())
            is_cued = asked_for_address or says(text, "street")
            is_street = is_proper or contacts.PLAIN_SUFFIX.fullmatch(suffix) or is_cued
            if is_street and _NOT_IN_A_STREET_NAME.isdisjoint(map(folded, words)):
                streets.append(match)
        for match in streets:
            self._found.add_street_name(match["name"])
            for run in digit_runs(match["house"]):
                self._found.add("house", digits_of(run))
            self._found.add("house", match["unit"] or "")
            if postcode_after := contacts.POSTCODE_FURTHER_ON.match(text, match.end()):
                self._found.add("postcode", postcode_after[1])
        return bool(streets)

    def _read_number(self, text: str, run: Run, asked: frozenset[FieldKind]) -> None:
        digits, start, end = digits_of(run), run[0].start, run[-1].end
        before = text[max(start - _REACH_OF_A_CUE, 0) : start]
        if len(digits) < 3 or re.search(r"[a-z\d_$#]$|\w-$", before):
            return
        if digits.startswith(CARD_TOKEN_PREFIX) and len(digits) > 12:
            self._found.add("card", digits[:16])
        elif run[0].spoken and _is_phrased_as_a_phone_number(text[start:end]):
            self._found.add("phone", digits)
        elif len(digits) < 8 and _LAST_FOUR.search(before):
            self._found.add("last_four", digits[:4])
        elif not _WRITTEN_DATE.search(text, start, end) and not contacts.TOLL_FREE.match(digits):
            own = without(before, "phone", "postcode", "person_id")
            others = [m.end() for m in pattern("other_number").finditer(own)]
            near = before[max([len(re.sub(r"\D*$", "", before)), *others]) :]
            # A year or a price is as long as a code, so a short one must be the whole answer.
            answers = near == before and (len(digits) > 4 or len(text) - (end - start) < 12)
            for kind, lengths in _NUMBERS.items():
                cues = ("person_id",) if kind == "id" else CUES[kind]
                is_cued = says(near if len(digits) > 4 else near[-16:], *cues)
                if len(digits) in lengths and (is_cued or (kind in asked and answers)):
                    self._found.add(kind, digits)

    def _read_dates(self, text: str, role: str, asked_for: bool) -> bool:
        """Returns whether it has any."""
        long_ago, previous = datetime.now(UTC).year - _YEARS_TO_ADULTHOOD, 0
        mentions = list(birth_dates(text))
        # A model that lacks a birth date may give today's, which the prompt and the suite need.
        if mentions and not role and (today := stated_time([Prompt(text)]).day):
            self._found.todays.add(Day(today.year, today.month, today.day))
        for mention in mentions:
            start, date = mention.start, mention.readings[0]
            year = date.year or 9999
            lead = flat(text[max(start - _REACH_OF_A_CUE, previous) : start])
            *cues, gap = pattern("birth").split(lead)
            # In "your birth date matches, and I have June 11 free", the day is an appointment's.
            is_cued = cues and (date.year or len(without(gap, "frame", "is").split()) < 3)
            answers = asked_for and (len(text) < _SHORT_ANSWER or year < self._latest_year)
            is_old = year < long_ago and (role == "user" or " " in text)
            if is_cued or answers or is_old:
                self._found.birthdays[date] = None
            self._latest_year, previous = max(self._latest_year, date.year), start
        return bool(mentions)


def _may_say_at(text: str) -> bool:
    return " @ " in text or says(text, "at")


def _is_a_route_or_a_date(street: re.Match[str]) -> bool:
    """The word "via" also comes before a place's code, and a day of the month is no house."""
    text, name, house = street.string, street["name"].split()[0], street.start("house")
    is_a_code = name.isupper() and not street[0].isupper()
    return is_a_code or any(m.sure and m.start <= house < m.end for m in date_mentions(text))


def _is_phrased_as_a_phone_number(spoken: str) -> bool:
    return [len(digits_in(group)) for group in spoken.split(",")] == [3, 3, 4]
