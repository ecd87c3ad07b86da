"""A text as the letters and digits that it gives, however they are spelt, said or encoded."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

from tracetwin.privacy.words import UNSPACED, flat
from tracetwin_evaluators.language.digits import Numeral, may_say_a_number, numerals
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.secret_tokens import TOKEN

_PADDING = "\x01"
_UNIT = re.compile(
    rf"({TOKEN.pattern})|((?:[^\W\d_{UNSPACED}]++|[0-9]++|[{UNSPACED}]){_PADDING}*+)"
)
_ENCODED = re.compile(r"(?:%[0-9a-fA-F]{2})+|\\u[0-9a-fA-F]{4}|\\[nrt]")
_UNKNOWN = "\0"


class Unit(NamedTuple):
    start: int
    end: int
    form: str


def decoded_in_place(text: str) -> str:
    """With the escapes of URLs and JSON undone, and padded so that every place stays."""
    return _ENCODED.sub(_decoded, text) if "%" in text or "\\" in text else text


def _decoded(match: re.Match[str]) -> str:
    escape = match[0]
    if escape[0] == "\\":
        return (chr(int(escape[2:], 16)) if escape[2:] else " ").ljust(len(escape), _PADDING)
    if "\ufffd" in (plain := unquote(escape)):
        return escape
    return "".join(letter.ljust(3 * len(letter.encode()), _PADDING) for letter in plain)


def readings(text: str, opened: Mapping[str, str] | None = None) -> list[list[Unit]]:
    """As written; and, if it has number words, as dictated and with its hundreds added up.

    `opened` has the value behind a token, where that is known.
    """
    written = [
        Unit(*match.span(), match[2].rstrip(_PADDING))
        if match[2]
        else Unit(*match.span(), (opened or {}).get(match[1], _UNKNOWN))
        for match in _UNIT.finditer(flat(decoded_in_place(text)))
    ]
    found = [written]
    says_a_number = may_say_a_number(text)
    if says_a_number or any(unit.form in meanings("fillers") for unit in written):
        for read_out in (True, False) if says_a_number else (True,):
            if (heard := _heard(written, numerals(text, read_out))) and heard not in found:
                found.append(heard)
    return found


def _heard(written: list[Unit], said: list[Numeral]) -> list[Unit]:
    spoken = {each.start: each for each in said if each.spoken and not each.ordinal}
    fillers, unwritten = meanings("fillers"), meanings("unwritten")
    heard, taken = [], 0
    for unit in written:
        if unit.start < taken:
            continue
        if numeral := spoken.get(unit.start):
            heard.append(Unit(numeral.start, taken := numeral.end, numeral.digits))
        elif unit.form not in fillers and (len(unit.form) == 1 or unit.form not in unwritten):
            heard.append(unit)
    return heard


def forms(value: str) -> list[str]:
    """What each reading of a value gives. The first stands for it: its digits, if any is that."""
    found = ["".join(unit.form for unit in reading) for reading in readings(value)]
    in_order = [*found[1:], found[0]]
    return list(dict.fromkeys(sorted(in_order, key=lambda form: not form.isdigit())))
