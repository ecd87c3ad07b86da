"""Gathers the personal data in JSON values, from their field names and from their text."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from tracetwin.privacy import contacts
from tracetwin.privacy.birthdays import BIRTH_CUE, Day, named_dates, numeric_dates
from tracetwin.privacy.cards import find_cards
from tracetwin.privacy.digits import digit_runs, digits_of
from tracetwin.privacy.fields import field_name, is_listed, unescaped
from tracetwin.privacy.kinds import Kind, kind_of
from tracetwin.privacy.names import LETTERS, names_in
from tracetwin.privacy.redaction import CARD_TOKEN_PREFIX, TOKEN
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.privacy.vocabulary import ALSO_WORDS, GIVEN_NAMES, NEVER_NAMES, folded
from tracetwin_evaluators.values import decoded

_CUES: dict[Kind, re.Pattern[str]] = {
    kind: re.compile(cue, re.I)
    for kind, cue in {
        "name": r"name\b|names\b|who (?:am i|is this|is calling)|who's (?:this|calling)|spell",
        "birth": BIRTH_CUE.pattern,
        "phone": r"phone|mobile|\bcell\b|call ?back|(?:call|text|reach) (?:me|you|him|her)|my number",
        "postcode": r"\bzip|post(?:al)? ?code",
        "street": r"(?<!mail )address|\blive\b|\bship",
        "card": r"\bcard\b(?! ?id)|visa|mastercard|amex",
        "id": r"passport|licen[cs]e (?:number|plate)|\biban\b|social security",
    }.items()
}
_LENGTHS: dict[Kind, range] = {
    "phone": range(7, 16),
    "postcode": range(4, 7),
    "card": range(8, 20),
    "id": range(6, 35),
}
_LABELLED = re.compile(
    r"(?<![\w ])[ \"'*]*([A-Za-z][\w ]{1,30}?)[\"'*]* ?[:=]=?[ *]*"
    r"(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})'|([^\n;()\"{\[]{1,80}))"
)
_LAST_FOUR = re.compile(r"(?:\bend(?:s|ing)(?: in| with)?|last (?:four|4)\D{0,30}|[*x•]{4}) ?\**$")
_SPEAKER = re.compile(
    r"^\W{0,3}(?:\d+\W+)?(?:(agent|assistant)|user|caller|customer)\W? ?:", re.I | re.M
)
_REACH_OF_A_CUE = 45
_ADULT = 16


class Findings:
    def __init__(self, settings: PrivacySettings) -> None:
        self._personal = {field_name(name).replace("_", "") for name in settings.personal_fields}
        self.values: defaultdict[Kind | str, dict[str, None]] = defaultdict(dict)
        """By kind, in the order found. Further kinds are `house` and `literal`."""
        self.birthdays: dict[Day, None] = {}
        self.words: set[str] = set()
        """Every word seen, so that no stand-in is one of them."""
        self.field_words: set[str] = set()
        self._things: set[str] = set()
        self._read: set[tuple[str, str, frozenset[Kind]]] = set()
        self._latest_year = 0

    def learn(self, value: Any) -> None:
        texts = list(self._walk(value, "", "", ""))
        for text, role in dict.fromkeys(texts):
            words = set(LETTERS.findall(text))
            self.words.update(map(folded, words))
            is_label = not role and len(text) < 40
            self._things.update(
                folded(w) for w in words if is_label or (w.islower() and role != "user")
            )
        asked: frozenset[Kind] = frozenset()
        for text, role in texts:
            if (text, role, asked) not in self._read:
                self._read.add((text, role, asked))
                self._read_text(text, role, asked if role == "user" else frozenset())
            if role == "assistant":
                asked = frozenset(kind for kind, cue in _CUES.items() if cue.search(text[-400:]))

    def add(self, kind: Kind | str, text: str) -> None:
        """A value that is known to be of some kind."""
        found = self.values[kind]
        if kind == "name":
            for word in LETTERS.findall(text):
                if word.lower() == word.upper():  # A script that has no spaces either.
                    self.add("literal", word)
                elif len(word) > 1 and (
                    folded(word) not in NEVER_NAMES or folded(word) in ALSO_WORDS
                ):
                    found[word] = None
        elif kind == "birth":
            self.birthdays |= {m.date: None for m in (*named_dates(text), *numeric_dates(text))}
        elif kind == "street":
            self._add_street(text.partition(",")[0])
        elif kind in ("postcode", "id") and not re.search(r"\d{5}|^\d+$", text):
            self.add("literal", text)
        elif kind in ("postcode", "id"):
            found[max(re.findall(r"\d+", text), key=len)] = None
        elif kind in ("phone", "card", "last_four", "house"):
            digits = "".join(map(digits_of, digit_runs(re.split(r"(?i)\d ?(?:x|ext)\b", text)[0])))
            if len(digits) in _LENGTHS.get(kind, range(1, 7)):
                found[digits] = None
        elif kind == "literal" and len(text) > 1:
            found[text] = None

    def _walk(self, value: Any, key: str, parent: str, role: str) -> Iterator[tuple[str, str]]:
        """Takes what the fields give away, and yields each text with the role of its speaker."""
        value = decoded(value)
        if isinstance(value, dict):
            role = value["role"] if value.get("role") in ("user", "assistant") else ""
            is_person = _is_person(value, key, parent)
            for name, item in value.items():
                name = str(name)
                if name.isidentifier() and not any(map(str.isdigit, name)):
                    self.field_words.update(field_name(name).split("_"))
                else:
                    yield name, ""
                if is_person and name.lower() in ("name", "first", "last", "given", "family"):
                    name = "full_name"
                inherits = is_listed(key, self._personal)
                spoken = "user" if name in ("say", "objective", "trigger") else role
                yield from self._walk(item, key if inherits else name, key, spoken)
        elif isinstance(value, list | tuple):
            for item in value:
                yield from self._walk(item, key, parent, role)
        elif type(value) in (str, int) and not TOKEN.fullmatch(text := unescaped(str(value))):
            if not self._add_field(key, text) or kind_of(key) != "name":
                yield from _by_speaker(text, role)

    def _add_field(self, key: str, text: str) -> bool:
        kind = kind_of(key)
        if kind == "name" and not _looks_like_a_name(text, surely="name" in key.lower()):
            kind = None
        if kind is None and is_listed(key, self._personal):
            self.add("id" if len(text) > 4 else "literal", text)
        elif kind and len(text) <= 200:
            self.add(kind, text)
        return kind is not None

    def _read_text(self, text: str, role: str, asked: frozenset[Kind]) -> None:
        if " " in text or "_" in text or role:
            for name in names_in(text, role != "user", "name" in asked, self._things):
                self.add("name", name)
        for label, *values in _LABELLED.findall(text) if ":" in text or "=" in text else ():
            label = "full name" if label.lower() == "name" and role == "user" else label
            if kind_of(label) in ("name", "birth", "postcode") or any(values[:2]):
                self._add_field(
                    label,
                    "".join(values).partition(", ")[0]
                    if kind_of(label) != "birth"
                    else "".join(values)[:30],
                )
        self._read_emails(text)
        if len(text) > 3:
            self._read_numbers(text, asked)
            self._read_dates(text, role, "birth" in asked)

    def _read_emails(self, text: str) -> None:
        written = contacts.EMAIL.findall(text) if "@" in text else []
        spoken = contacts.SPOKEN_EMAIL.findall(text) if " at " in text else []
        for local, domain in written + spoken:
            if contacts.ROLE_MAILBOX.fullmatch(local):
                continue
            is_written = (local, domain) in written
            if is_written:
                self.values["email"][f"{local}@{domain}"] = None
            elif not contacts.MAIL_PROVIDER.fullmatch(domain):
                self.add("name", domain)
            for word in LETTERS.findall(re.sub(r" (?:dot|underscore|dash) ", " ", local)):
                if not is_written or (len(word) > 2 and folded(word) not in self._things):
                    self.add("name", word)

    def _read_numbers(self, text: str, asked: frozenset[Kind]) -> None:
        runs = list(digit_runs(text))
        for run in runs:
            digits, start = digits_of(run), run[0].start
            before = text[max(start - _REACH_OF_A_CUE, 0) : start]
            if re.search(r"[\w$#]$", before):
                continue
            if len(run[0].digits if not run[0].spoken else digits) == 4 and _LAST_FOUR.search(
                before
            ):
                self.add("last_four", digits[:4])
                continue
            if digits.startswith(CARD_TOKEN_PREFIX) and len(digits) > 12:
                self.add("card", digits[:16])
            near = re.split(r"\d|\b(?:order|item|policy|claim|id)\b", before, flags=re.I)[-1]
            is_answer = near == before and not re.search(
                r"\d\d\d\d[-/]\d\d[-/]|[-/]\d\d?[-/]\d{4}\b", text[start : run[-1].end]
            )
            for kind, lengths in _LENGTHS.items():
                cued = _CUES[kind].search(near) or (kind in asked and is_answer)
                if cued and len(digits) in lengths and not contacts.TOLL_FREE.fullmatch(digits):
                    if kind != "postcode" or len(digits) > 4 or _CUES[kind].search(near):
                        self.add(kind, digits)
        if runs:
            for card in find_cards(text):
                self.add("card", digits_of(card))
            for phone in contacts.PHONE.findall(text):
                if not contacts.TOLL_FREE.fullmatch(re.sub(r"\D", "", phone)):
                    self.add("phone", phone)
            for postcode in contacts.POSTCODE.findall(text):
                self.add("postcode", "".join(postcode))
            self._read_streets(text, "street" in asked)
        for name in contacts.HOME_STREET.findall(text):
            self.values["street"] |= dict.fromkeys(name.split())

    def _read_streets(self, text: str, asked_for: bool) -> None:
        for match in contacts.STREET.finditer(text):
            words = match["name"].split()
            if any(folded(word) in NEVER_NAMES - {"new", "first", "s"} for word in words):
                continue
            is_proper = not (words[-1].islower() or match["suffix"].islower())
            cued = asked_for or _CUES["street"].search(text)
            if (
                is_proper
                or contacts.PLAIN_SUFFIX.fullmatch(match["suffix"])
                or (cued and text.islower())
            ):
                self.values["street"] |= dict.fromkeys(
                    LETTERS.findall(re.sub(r"\d+\w*", "", match["name"]))
                )
                self.add("house", match["house"])
                self.add("house", match["unit"] or "")

    def _add_street(self, line: str) -> None:
        if "@" in line:
            return
        for number in re.findall(r"(?<!\d)\d{1,6}(?!\d|st|nd|rd|th)", line):
            self.add("house", number)
        own = re.sub(rf"(?i)\b(?:{contacts.SUFFIXES}|{contacts.UNITS}|\d+\w*)\b", "", line)
        words = [word for word in LETTERS.findall(own) if len(word) > 1]
        if any(map(str.isdigit, line)) or own != line:
            self.values["street"] |= dict.fromkeys(words)

    def _read_dates(self, text: str, role: str, asked_for: bool) -> None:
        mentions = sorted([*named_dates(text), *numeric_dates(text)], key=lambda m: m.start)
        long_ago, previous = datetime.now(UTC).year - _ADULT, 0
        for start, date, _ in mentions:
            year = date.year
            cued = BIRTH_CUE.search(text[max(start - _REACH_OF_A_CUE, previous) : start])
            answers = asked_for and (len(text) < 40 or (year and year < self._latest_year))
            if cued or answers or (year and year < long_ago and role == "user"):
                self.birthdays[date] = None
            self._latest_year, previous = max(self._latest_year, year or 0), start


def _is_person(record: dict[Any, Any], key: str, parent: str) -> bool:
    """Whether a plain `name` in a record is a person's, and not a product's or a tool's."""
    if kind_of(key) == "name" or key in ("name", "facts", "on_file"):
        return True
    if any(kind_of(str(name)) in ("birth", "email", "phone") for name in record):
        return "type" not in record or "parameters" not in record
    words = str(record.get("name", "")).split()
    is_argument = key in ("args", "arguments") and len(words) > 1 and all(map(str.istitle, words))
    return is_argument or (bool(words) and folded(words[0]) in GIVEN_NAMES and key != "tools")


def _looks_like_a_name(text: str, surely: bool) -> bool:
    words = text.split()
    if not 0 < len(words) <= 6 or re.search(r"[\d_@{]", text):
        return False
    return surely or (len(words) > 1 and words[0][0].isupper() and words[-1][0].isupper())


def _by_speaker(text: str, role: str) -> Iterator[tuple[str, str]]:
    """A transcript that was flattened into one text, as its turns."""
    at = 0
    for label in _SPEAKER.finditer(text):
        yield text[at : label.start()], role
        at, role = label.end(), "assistant" if label[1] else "user"
    yield text[at:].strip(), role
