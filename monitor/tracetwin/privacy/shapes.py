"""What a password or a key looks like, for where no word says that it is one."""

import re
from collections.abc import Iterator
from functools import cache

from tracetwin.privacy import words
from tracetwin.privacy.known import Secret
from tracetwin.privacy.stretches import codes, digits_among, has_another_label, words_of

_WORD = re.compile(r"(?<![^\s(\"'“«])[^\W_][\w!#$%&*+@^~?-]{7,63}+(?![:/=]|\.\w)")
_SYMBOL = re.compile(r"[#$&*+@^~]|[!?]\w|%(?![0-9A-F]{2})")
_NUMBERED = re.compile(r"([^\W\d_]+)[#$]\d+[!?]?")
_A_WORD_AND_A_NUMBER = re.compile(r"[a-z]{5,}\d{2,4}!?")
_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_LONGEST_PIECES = 3.2
"""On average. Words that are joined into a name are longer than the runs that chance makes."""
_ONE_TIME_CODE = 6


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
        r"\pL[!#$%&*+@^~][^\s\".]*\d|\d[!#$%&*+@^~]\pL|(?:^|\D)\d{3} ?\d{3}(?:\D|$)",
    )


def may_volunteer(text: str | bytes) -> bool:
    return _gate().opens(text)


def volunteered_secrets(text: str, asked: str) -> Iterator[Secret]:
    """Those of a turn that its shape marks, alone or in talk about signing in or a text message."""
    if not may_volunteer(text):
        return
    is_about_access = words.says(f"{asked}\n{text}", "access", "password")
    for match in _WORD.finditer(text):
        word = match[0].rstrip("?")
        lead = text[max(match.start() - 16, 0) : match.start()]
        is_labelled = has_another_label(text, match.start()) or words.says(lead, "a_user")
        if is_labelled and not _SYMBOL.search(word):
            continue
        is_another = _A_WORD_AND_A_NUMBER.fullmatch(word) and words.says(text, "password")
        is_likely = is_about_access and _may_be_one(word, text[: match.start()])
        if is_another or is_likely or _is_a_password(word):
            yield Secret(word)
    if words.says(text, "text_message"):
        for code in codes(text, words_of(text)):
            is_one = len(digits := digits_among(code)) == _ONE_TIME_CODE
            is_bare = all(word.kind == "number" for word in code) and "$" not in text
            if is_one and is_bare and not has_another_label(text, code[0].start):
                yield Secret(digits, "answer")


def _is_a_password(word: str) -> bool:
    if (numbered := _NUMBERED.fullmatch(word)) and words.is_common(numbered[1].lower()):
        return False  # "Order#12345"
    has_a_word = re.search(r"[^\W\d_A-Z]{3}", word) and "**" not in word
    return bool(has_a_word and _SYMBOL.search(word) and re.search(r"\d", word))


def _may_be_one(word: str, before: str) -> bool:
    """After "on my" or "with the" comes a product, such as an iPhone15."""
    lead = "".join(words.flat(before[-12:]).split()[-1:])
    is_a_thing = words.pattern("before_a_thing").fullmatch(lead)
    return looks_random(word) or (looks_chosen(word) and not is_a_thing)
