"""The personal data that has been found, by kind."""

import re
from collections import defaultdict
from typing import Literal

from tracetwin.privacy import contacts
from tracetwin.privacy.birthdays import birth_dates
from tracetwin.privacy.kinds import FieldKind
from tracetwin.privacy.names import LETTERS, names_in_handle
from tracetwin.privacy.vocabulary import ALSO_WORDS, NEVER_NAMES, has_an_unusual_word
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.digits import digits_in, only_digits
from tracetwin_evaluators.language.words import folded

ValueKind = FieldKind | Literal["house", "literal"]
LENGTHS: dict[ValueKind, range] = {
    "phone": range(7, 16),
    "card": range(8, 20),
    "last_four": range(4, 5),
    "house": range(1, 7),
}
_SHORTEST_HANDLE = 4
_EXTENSION = re.compile(r"(?<=\d) ?(?:x|ext\.?) ?\d+$", re.I)
_NOT_THE_STREETS_NAME = re.compile(
    rf"\b(?:{contacts.SUFFIXES}|{contacts.PREFIXES}|{contacts.UNITS}|\d\w*)\b", re.I
)
_NUMBER_IN_AN_ADDRESS = re.compile(r"(?<!\d)\d{1,6}(?!\d|st|nd|rd|th)")


class PersonalData:
    def __init__(self) -> None:
        # Dictionaries keep the order, on which the choice of stand-ins depends.
        self.values: defaultdict[ValueKind, dict[str, None]] = defaultdict(dict)
        self.birthdays: dict[Day, None] = {}
        self.todays: set[Day] = set()
        """The days that a prompt calls today."""

    def add(self, kind: ValueKind, text: str) -> None:
        """Notes the parts of a value by which it can be found again, however it is spelt."""
        if kind == "name":
            self._add_name(text)
        elif kind == "handle":
            self._add_handle(text)
        elif kind == "birth":
            self.birthdays |= {mention.readings[0]: None for mention in birth_dates(text)}
        elif kind == "street":
            self._add_street(re.split(r",(?! *\d{1,4}\b)", text)[0])
        elif kind == "postcode" and (zip_code := re.fullmatch(r"([0-9]{5})-[0-9]{4}", text)):
            self.values["id"][zip_code[1]] = None
        elif kind in ("postcode", "id"):
            self._add_id(text)
        elif kind in LENGTHS:
            if len(digits := digits_in(_EXTENSION.sub("", text))) in LENGTHS[kind]:
                self.values[kind][digits] = None
        elif kind == "email":
            self.values[kind] |= {match[0]: None for match in contacts.EMAIL.finditer(text)}
        elif len(text) > 1:
            self.values[kind][text] = None

    def _add_handle(self, text: str) -> None:
        if names := names_in_handle(text):
            self.add("name", " ".join(names))
        elif contacts.EMAIL.search(text):
            self.add("email", text)
        elif phone := contacts.PHONE.search(text):
            self.add("phone", phone[0])
        elif len(text) >= _SHORTEST_HANDLE and _is_no_placeholder(text):
            self._add_id(text)

    def _add_name(self, name: str) -> None:
        for word in LETTERS.findall(name):
            if word.lower() == word.upper():  # A script without case may have no spaces either.
                self.add("literal", word)
            elif len(word) > 1 and (folded(word) not in NEVER_NAMES or folded(word) in ALSO_WORDS):
                self.values["name"][word] = None

    def _add_id(self, text: str) -> None:
        # Digits can be followed into speech, so they are what changes wherever there are enough.
        digits = only_digits(text) or "".join(re.findall(r"^[A-Z#-]{0,6}([0-9]{6,})$", text))
        if len(digits) > 2:
            self.values["id"][digits] = None
        else:
            self.add("literal", text)

    def _add_street(self, line: str) -> None:
        name = _NOT_THE_STREETS_NAME.sub("", line)
        if line.lower() == line.upper() and any(map(str.isalpha, line)):
            self.add("literal", line)
            return
        if name == line or "@" in line:
            return
        for number in _NUMBER_IN_AN_ADDRESS.findall(line):
            self.add("house", number)
        self.add_street_name(name)

    def add_street_name(self, name: str) -> None:
        words = LETTERS.findall(re.sub(r"\d\w*", "", name))
        self.values["street"] |= {word: None for word in words if len(word) > 1}


def _is_no_placeholder(handle: str) -> bool:
    """Models fill a field that they lack with "Your user ID" or `<user_id>`."""
    return any(map(str.isdigit, handle)) or has_an_unusual_word(handle)
