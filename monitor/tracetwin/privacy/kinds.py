"""Which kind of personal data a field holds, going by its name."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from tracetwin.privacy import words
from tracetwin.privacy.cards import CARD_TOKEN_PREFIX, is_card
from tracetwin_evaluators.identifiers import names_an_id
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.words import NAME_PART

FieldKind = Literal[
    "name", "birth", "email", "phone", "street", "postcode", "card", "last_four", "id", "handle"
]

PERSON = (
    "customer|caller|user|client|member|patient|passenger|guest|person|contact|owner|driver"
    "|holder|policyholder|cardholder|accountholder|insured|claimant|recipient|applicant|witness"
    "|travell?er|beneficiary|spouse|dependent|employee|student|tenant|buyer|subscriber|borrower"
    "|party|attendee|payee|guardian|pax|kin|requester|sender|caregiver|occupant|signer"
)
_PATTERNS: dict[FieldKind, str] = {
    "name": r"(?!user_?name)(?:first|last|middle|given|family|full|sur|fore|maiden|nick"
    r"|legal|preferred|display"
    rf"|billing|shipping|{PERSON})_?names?|[fl]name|name_on_\w+|(?:{PERSON})(?:e?s)?",
    "birth": r"dob|birth_?(?:date|day)?|born|born_on",
    "email": r"e_?mails?(?:_address)?",
    "phone": r"(?:(?:tele|cell)?phones?|mobile|cell|tel|fax|msisdn|ani|callback)(?:_num\w*|_no)?"
    r"|caller_(?:id|number)|(?:from|to|contact)_number",
    "street": r"(?<!ip_)(?<!mac_)(?:address|addr|street)(?:_line)?(?:_\d)?|line_\d|street_name",
    "postcode": r"zip(?:_?code)?|post(?:al)?_?code",
    "card": r"(?:card|cc)_?(?:num\w*|no)|pan",
    "handle": rf"(?:{PERSON}|membership|account|loyalty|frequent_flyer|medical_record|nhs"
    r"|insurance|medicare|medicaid|rewards|badge|taxpayer|identity|identification)"
    r"_?(?:id|number|no|num)|(?:user|usr|screen|login|u)_?name|usr|login|handle|gamertag",
    "last_four": r"last_(?:4|four)(?:_digits)?",
    "id": r"(?:passport|licen[cs]e|iban|national_id|tax_id|id_card|mrn|vin|imei"
    r"|(?:ip|mac)(?:_addr(?:ess)?)?|plate)(?:_num\w*|_no)?|bank_account(?:_number)?",
}
_WORD_CLASSES: dict[FieldKind, str] = {
    "name": "name_field",
    "birth": "birth",
    "phone": "phone",
    "postcode": "postcode",
    "street": "street",
    "card": "card",
    "handle": "person_id",
}
_FINDS_AN_INPUT = ("selector", "locator", "element", "placeholder", "target", "xpath", "field")
_NAMES_A_FIELD = ("name", "key", "field", "label", "type", "slot")
_AN_ACCOUNT = re.compile(r"acc(?:oun)?t_?(?:number|num|no)?", re.I)
_A_LONG_NUMBER = re.compile(r"[0-9]{7,17}")
_A_SHORT_CODE = re.compile(r"[0-9]{3,4}")
_A_CARDS_TOKEN = re.compile(rf"{CARD_TOKEN_PREFIX}[0-9]{{9,15}}")
_OF_ANOTHER_USE = re.compile(r"\b(?:exp|valid|date|y[ye]|mm|bin|mcc|currency|last|time)")
_LABELS = dict.fromkeys(("text", "keys", "input"), _FINDS_AN_INPUT) | {
    "value": _NAMES_A_FIELD + _FINDS_AN_INPUT
}
_ENDINGS = {kind: re.compile(rf"(?:^|_)(?:{pattern})$") for kind, pattern in _PATTERNS.items()}


@lru_cache(maxsize=4096)
def kind_of(key: str) -> FieldKind | None:
    name = field_name(key)
    if kind := next((kind for kind, ending in _ENDINGS.items() if ending.search(name)), None):
        return kind
    # Tools may name their fields in their own language.
    named = words.flat(key if not key.isascii() else name)
    for kind, word_class in _WORD_CLASSES.items():
        found = words.ending(named, word_class)
        if found and not re.fullmatch(words.source(word_class, language="en"), found):
            return kind
    return None


@lru_cache(maxsize=4096)
def is_quantity(key: str) -> bool:
    """Whether a field holds an amount, a count or a year, which may equal a code by chance."""
    last = field_name(key).rpartition("_")[2]
    is_a_count = last in meanings("count_fields") and not names_an_id(key)
    return is_a_count or last in meanings("money_fields") or last in meanings("things")


@lru_cache(maxsize=4096)
def field_name(key: str) -> str:
    """One spelling for `dateOfBirth`, `Date of birth` and `DATE_OF_BIRTH`."""
    return "_".join(NAME_PART.findall(key)).lower()


def field_meant(name: str, record: dict[Any, Any]) -> str:
    """In `{"name": "Authorization", "value": …}`, the value's field is the one that is named.

    So is that of what is typed into a form: `{"selector": "#password", "text": …}`.
    """
    if _is_a_bank_account(name, record):
        return "bank_account_number"
    if _is_the_code_of_a_card(name, record):
        return "cvv"
    labels = (record.get(key) for key in _LABELS.get(name.lower(), ()))
    return next((label for label in labels if isinstance(label, str)), name)


def _is_a_bank_account(name: str, record: dict[Any, Any]) -> bool:
    """Beside a bank's details, an account or a long number that nothing else explains."""
    value = record.get(name)
    is_unexplained = (
        isinstance(value, str)
        and _A_LONG_NUMBER.fullmatch(value)
        and not (kind_of(name) or is_quantity(name) or names_an_id(name))
        and not words.says(field_name(name), "other_number", "measure")
    )
    is_one = is_unexplained or _AN_ACCOUNT.fullmatch(name)
    return bool(is_one) and words.says(" ".join(map(str, record)), "bank")


def _is_the_code_of_a_card(name: str, record: dict[Any, Any]) -> bool:
    """Beside a card's number, three or four digits that nothing else explains."""
    value = record.get(name)
    if type(value) not in (str, int) or not _A_SHORT_CODE.fullmatch(str(value)):
        return False
    spaced = field_name(name).replace("_", " ")
    if kind_of(name) or is_quantity(name) or _OF_ANOTHER_USE.search(spaced):
        return False
    is_hinted = words.says(spaced, "near_secret")
    if words.says(spaced, "other_number", "card_end") or (type(value) is int and not is_hinted):
        return False
    numbers = (str(each).replace(" ", "") for each in record.values() if type(each) in (str, int))
    return any(is_card(each) or _A_CARDS_TOKEN.fullmatch(each) for each in numbers)


def listed(names: Iterable[str]) -> set[str]:
    """The names of configured fields, ready for `is_listed`."""
    return {field_name(name).replace("_", "") for name in names}


def is_listed(key: str, names: set[str]) -> bool:
    """Whether a field's name ends with one of the `listed` names."""
    parts = field_name(key).split("_") if names else []
    return any("".join(parts[start:]) in names for start in range(len(parts)))
