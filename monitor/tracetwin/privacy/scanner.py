"""Scans JSON values for personal data: first by their fields, then through their text."""

import re
from collections.abc import Iterator
from typing import Any

from tracetwin.privacy.credentials import holds_a_credential
from tracetwin.privacy.escapes import unescaped
from tracetwin.privacy.free_text import TextReader
from tracetwin.privacy.handles import is_a_handle
from tracetwin.privacy.kinds import FieldKind, field_meant, field_name, is_listed, kind_of, listed
from tracetwin.privacy.made_up_names import is_a_foreign_name
from tracetwin.privacy.names import LETTERS
from tracetwin.privacy.personal_data import PersonalData
from tracetwin.privacy.redaction import TOKEN
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.privacy.vocabulary import GIVEN_NAMES, is_no_word, is_unusual
from tracetwin.privacy.words import is_common, says
from tracetwin.privacy.words import listed as listed_words
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.values import decoded

# Fields written out in a text: a prompt's "Customer name: …", a Python repr, an expression.
_LABELLED = re.compile(
    r"(?<![\w ])[ \"'*]{0,8}([A-Za-z][\w ]{1,30}?)[\"'*]{0,2} ?[:=]=?[ *]{0,4}"
    r"(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})'|([^\n;()\"{\[:=]{1,60}?(?=, \D|\. |[\n;()]|$)))"
)
_SPEAKER = re.compile(
    r"^\W{0,3}(?:\d+\W+)?(?:(agent|assistant)|user|caller|customer)\W? ?:", re.I | re.M
)
_LOWER_CASE_WORD = re.compile(r"(?<![^\s(])[a-z]+(?![\w@]|\.\w)")
_PARTS_OF_A_NAME = ("first", "last", "given", "family")
_SAID_BY_THE_CALLER = ("say", "objective", "trigger")
_NOT_SPEECH = ("type", "role", "agent", "tool_calls")
_AN_END_OF_A_CALL = re.compile(r"to|from|called|calling|destination|number", re.I)
_A_PHONE = re.compile(r"\+?(?:\d[ -]?){10,12}")
_SOMEONE = re.compile(r"(?:_by|assigned_to|assignee|author|reporter|actor|^u)$")
_LONGEST_LABEL = 40
_LONGEST_ABBREVIATION = 4
_LONGEST_FIELD = 200
_BREAK = ("", "break")
"""Among the texts, it stands around a conversation and after a prompt."""


class Scanner:
    def __init__(self, settings: PrivacySettings) -> None:
        self.found = PersonalData()
        self.words: set[str] = set()
        """Every word that was seen."""
        self.field_words: set[str] = set()
        """The words of the fields' names."""
        self._listed = listed([*settings.personal_fields, *settings.redact_fields])
        self._things: set[str] = set()
        """The words that tools and prompts use for what is not a person."""
        self._recorded: set[str] = set()
        """The short values of fields."""
        self._reader = TextReader(self.found, self._things, self._recorded)
        self._seen: set[tuple[str, str]] = set()

    def scan(self, value: Any) -> None:
        texts = list(self._walk(value, "", "unknown"))
        for text, role in dict.fromkeys(texts):
            if (text, role) not in self._seen:
                self._seen.add((text, role))
                self._note_words(text, role)
                self._add_labelled(text, role)
        for text, role in texts:
            if (text, role) == _BREAK:
                self._reader.start_over()
            else:
                self._reader.read(text, role)
        for today in self.found.todays:
            self.found.birthdays.pop(today, None)

    def kind_of(self, key: str, value: object) -> FieldKind | None:
        """What a field holds, the configured fields and credentials counting as ids."""
        hidden = is_listed(key, self._listed) or holds_a_credential(key, value)
        kind = kind_of(key)
        return "id" if hidden and kind in (None, "handle") else kind

    def _walk(self, value: Any, key: str, role: str) -> Iterator[tuple[str, str]]:
        """Takes what the fields give away, and yields each text with the role of its speaker.

        A text that is only the value of a field has none.
        """
        value = decoded(value)
        if isinstance(value, dict):
            role = next((r for r in (value.get("role"), role) if r in ("user", "assistant")), "")
            if "steps" in value:
                yield _BREAK
            if "say" in value and isinstance(value.get("asked"), str):  # A turn of a script.
                yield from self._walk(value["asked"], "asked", "assistant")
                value = {name: item for name, item in value.items() if name != "asked"}
            for name, item in value.items():
                name = str(name)
                if name.isidentifier() and not name[-1].isdigit():
                    self.field_words.update(field_name(name).split("_"))
                else:
                    yield name, ""
                speaker = (
                    "user" if name in _SAID_BY_THE_CALLER else "" if name in _NOT_SPEECH else role
                )
                if (_is_a_part_of_a_name(name) and _is_a_person(value, key)) or (
                    _is_a_full_name(item) and _is_cryptic(name)
                ):
                    name = "full_name"
                elif name in ("id", "identifier") and kind_of(key) == "name":
                    name = "user_id"
                elif shown := _shown_by_its_value(name, item):
                    name = shown
                elif is_listed(key, self._listed) and not kind_of(name):
                    name = key
                elif self.kind_of(meant := field_meant(name, value), item):
                    name = meant
                yield from self._walk(item, name, speaker)
            if "steps" in value or value.get("role") in ("system", "developer"):
                yield _BREAK
        elif isinstance(value, list | tuple):
            for item in value:
                yield from self._walk(item, key, role)
        elif type(value) in (str, int):
            text = unescaped(str(value))
            if field_name(key).rpartition("_")[2] in listed_words("thing_field"):
                self._things.update(map(folded, LETTERS.findall(text)))
            if self._add_field(key, text) != "name" and (isinstance(value, str) or value > 10**12):
                yield from _by_speaker(text, role)

    def _add_field(self, key: str, text: str) -> FieldKind | None:
        kind = self.kind_of(key, text)
        if kind is None or len(text) > _LONGEST_FIELD or TOKEN.fullmatch(text):
            return None
        if kind == "name" and not _looks_like_a_name(text, surely="name" in key.lower()):
            if not is_a_handle(text):
                return None
            kind = "handle"
        self.found.add(kind, text)
        return kind

    def _add_labelled(self, text: str, role: str) -> None:
        for label, double, single, bare in _LABELLED.findall(text):
            if label.lower() == "name" and (role == "user" or is_unusual(bare.partition(" ")[0])):
                label = "full name"
            # After "Please give your last name:" comes no name, and after "ID:" no end of things.
            is_plain = bare[:1].isupper() and kind_of(label) == "name" and len(label.split()) < 3
            if double or single or is_plain or is_listed(label, self._listed):
                self._add_field(label, double or single or bare.strip("*. "))

    def _note_words(self, text: str, role: str) -> None:
        words = {folded(word) for word in LETTERS.findall(text)}
        self.words |= words
        if not role and len(text) < _LONGEST_LABEL and not re.search(r"[@_.!?\n]|'s ", text):
            self._recorded.add(text)
            # Two unusual words in a field of unknown meaning are more likely a name than not.
            if not (_starts_with_two_unusual_names(text) or says(text, "before_a_name")):
                self._things |= words
        elif not text.islower():
            self._things.update(_LOWER_CASE_WORD.findall(text) if role != "user" else ())


def _shown_by_its_value(key: str, value: object) -> str | None:
    """A better name for a field that may hold a person, or their phone, and here does."""
    if not isinstance(value, str):
        return None
    if _AN_END_OF_A_CALL.fullmatch(key) and _A_PHONE.fullmatch(value):
        return "phone"
    is_by_someone = _SOMEONE.search(field_name(key)) and not kind_of(key)
    return "user_name" if is_by_someone and is_a_handle(value) else None


def _starts_with_two_unusual_names(text: str) -> bool:
    words = text.split()[:2]
    return len(words) == 2 and all(word.istitle() and is_unusual(word) for word in words)


def _is_a_full_name(item: object) -> bool:
    """An unusual word and one that no dictionary has, as most people's names are."""
    words = item.split() if isinstance(item, str) and len(item) < _LONGEST_LABEL else []
    is_a_pair = len(words) == 2 and all(word.istitle() and word.isalpha() for word in words)
    return is_a_pair and is_no_word(words[1]) and is_unusual(words[0])


def _is_cryptic(key: str) -> bool:
    return len(key) <= _LONGEST_ABBREVIATION and not (kind_of(key) or is_common(key))


def _is_a_part_of_a_name(key: str) -> bool:
    return key.lower() in _PARTS_OF_A_NAME or folded(key) in listed_words("any_name")


def _is_a_person(record: dict[Any, Any], key: str) -> bool:
    """Whether a plain `name` in a record is a person's, and not a product's or a tool's."""
    if kind_of(key) == "name" or key in ("name", "facts", "on_file"):
        return True
    if any(kind_of(str(name)) in ("birth", "email", "phone") for name in record):
        return True
    if any(folded(str(name)).replace("_", "") in listed_words("surname") for name in record):
        return True
    names = (
        name for field, name in record.items() if folded(str(field)) in listed_words("any_name")
    )
    words = str(next(names, "")).split()
    is_argument = key in ("args", "arguments") and len(words) > 1 and all(map(str.istitle, words))
    is_odd = len(words) > 1 and all(map(is_unusual, words))
    is_known = bool(words) and (folded(words[0]) in GIVEN_NAMES or is_a_foreign_name(words))
    return is_argument or is_odd or is_known


def _looks_like_a_name(text: str, surely: bool) -> bool:
    words = text.split()
    if not 0 < len(words) <= 6 or re.search(r"[\d_@{]", text):
        return False
    if text.isupper() or text.lower() == text.upper():  # As a ticket has it: "OKAFOR/ADA".
        parts = LETTERS.findall(text)
        return surely or not text.isascii() or (len(parts) > 1 and any(map(is_unusual, parts)))
    is_title = words[0][0].isupper() and words[-1][0].isupper()
    return surely or (
        is_title and (len(words) > 1 or is_unusual(text) or folded(text) in GIVEN_NAMES)
    )


def _by_speaker(text: str, role: str) -> Iterator[tuple[str, str]]:
    """A transcript that was flattened into one text, as its turns."""
    at = 0
    for label in _SPEAKER.finditer(text) if ":" in text and " " in text else ():
        yield text[at : label.start()].strip(), role
        at, role = label.end(), "assistant" if label[1] else "user"
    yield text[at:].strip(), role
