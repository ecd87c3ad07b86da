"""What a password or a key looks like, for where no word says that it is one."""

import re
from collections.abc import Iterator
from functools import cache

from tracetwin.privacy import words
from tracetwin.privacy.known import Secret
from tracetwin.privacy.stretches import (
    codes,
    digits_among,
    has_another_label,
    other_meanings,
    words_of,
)
from tracetwin_evaluators.language.sentences import sentences

_WORD = re.compile(r"(?<![^\s(\"'“«])[^\W_][\w!#$%&*+@^~?-]{7,63}+(?![:/=]|\.\w)")
_SYMBOL = re.compile(r"[#$&*+@^~]|[!?]\w|%(?![0-9A-F]{2})")
_NUMBERED = re.compile(r"([^\W\d_]+)[#$]\d+[!?]?")
_MADE_OF_WORDS = re.compile(r"[a-z]{5,}\d{2,4}!?|[A-Za-z]{3,}[!#$%*^~][a-z]{3,}")
_DIGITS_FOR_LETTERS = re.compile(r"[A-Z][a-z]+[013457][a-z]{2,}\d[a-z\d]*!?")
_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_LONGEST_PIECES = 3.2
"""On average. Words that are joined into a name are longer than the runs that chance makes."""
_ONE_TIME_CODE = re.compile(r"\d{6}")
_KEYPAD_CODE = re.compile(r"(?!(?:19|20)\d\d$)\d{4,8}")


def looks_random(text: str) -> bool:
    """Whether it holds a long run of letters and digits in no order."""
    return any(
        not run.isalpha() and len(run) / len(_PIECE.findall(run)) < _LONGEST_PIECES
        for run in _RUN.findall(text)
    )


def looks_chosen(word: str) -> bool:
    """Like a password that keeps the usual rules: a capital, small letters and a digit."""
    is_mixed = not (word.islower() or word.isupper()) and any(map(str.isalpha, word))
    return is_mixed and any(map(str.isdigit, word)) and not re.search(r"[\s/]|\.\w", word)


@cache
def _gate() -> words.Gate:
    mixed = r"(?-i:\p{Lu}[^\s\"]*\p{Ll}|\p{Ll}[^\s\"]*\p{Lu})"
    return words.Gate(
        rf"{mixed}[^\s\"]*\d|\d[^\s\"]*{mixed}|(?-i:\p{{Lu}}[^\s\"]*\d[^\s\"]*\p{{Ll}})",
        words.sign("password", then=r".*\pL\d"),
        r"[a-z]{5}\d\d|[a-z][!#$%&*^~][a-z]",
        words.sign("opening", then=r".*\d{4}"),
        r"\pL[!#$%&*+@^~][^\s\".]*\d|\d[!#$%&*+@^~]\pL|(?:^|\D)\d{3} ?\d{3}(?:\D|$)",
    )


def may_volunteer(text: str | bytes) -> bool:
    return _gate().opens(text)


def volunteered_secrets(text: str, asked: str) -> Iterator[Secret]:
    """Those of a turn that its shape marks, alone or in talk about signing in, a lock or a text."""
    if not may_volunteer(text):
        return
    is_about_access = words.says(f"{asked}\n{text}", "access", "opening", "password")
    for match in _WORD.finditer(text):
        word = match[0].rstrip("?")
        lead = text[max(match.start() - 16, 0) : match.start()]
        is_labelled = has_another_label(text, match.start()) or words.says(lead, "a_user")
        if is_labelled and not _SYMBOL.search(word):
            continue
        is_likely = is_about_access and _may_be_one(word, text[: match.start()])
        if is_likely or _is_a_password(word):
            yield Secret(word)
    for sentence in sentences(text) if words.says(text, "text_message", "opening") else ():
        is_of_a_lock = words.says(sentence, "opening")
        if is_of_a_lock or words.says(text, "text_message"):
            yield from _bare_numbers(sentence, _KEYPAD_CODE if is_of_a_lock else _ONE_TIME_CODE)


def _bare_numbers(sentence: str, form: re.Pattern[str]) -> Iterator[Secret]:
    for code in codes(sentence, words_of(sentence)):
        start, digits = code[0].start, digits_among(code)
        is_bare = all(word.kind == "number" for word in code) and form.fullmatch(digits)
        if not is_bare or "$" in sentence or has_another_label(sentence, start):
            continue
        is_a_house = re.match(r" [A-Z]", sentence[code[-1].end :])
        if not (is_a_house or any(a <= start < b for a, b in other_meanings(sentence))):
            yield Secret(digits, "answer")


def _is_a_password(word: str) -> bool:
    if (numbered := _NUMBERED.fullmatch(word)) and words.is_common(numbered[1].lower()):
        return False  # "Order#12345"
    if _DIGITS_FOR_LETTERS.fullmatch(word):
        return True
    has_a_word = re.search(r"[^\W\d_A-Z]{3}", word) and "**" not in word
    return bool(has_a_word and _SYMBOL.search(word) and re.search(r"\d", word))


def _may_be_one(word: str, before: str) -> bool:
    """After "on my" or "with the" comes a product, such as an iPhone15."""
    lead = "".join(words.flat(before[-12:]).split()[-1:])
    is_a_thing = words.pattern("before_a_thing").fullmatch(lead)
    is_made_up = looks_chosen(word) or _MADE_OF_WORDS.fullmatch(word)
    return looks_random(word) or bool(is_made_up and not is_a_thing)
