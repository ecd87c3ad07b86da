"""Ids and addresses that are spelt out: "pee oh el one two three" is POL-123."""

import re
from functools import lru_cache

from tracetwin_evaluators.language.digits import with_digits
from tracetwin_evaluators.patterns import says

_MAX_LENGTH = 48
_MAX_WHOLE_WORDS = 4  # As in "jo smith at example dot com".

_LETTER_NAMES = """
    a ay eh alpha alfa, b bee be bravo, c see sea cee charlie, d dee delta, e ee echo,
    f ef eff foxtrot, g gee golf, h aitch haitch hotel, i eye india, j jay juliet juliett,
    k kay kilo, l el ell elle lima, m em mike, n en november, o oh owe oscar, p pee pea papa,
    q cue queue quebec, r ar are romeo, s es ess sierra, t tee tea tango, u you uniform,
    v vee victor, w whiskey whisky, x ex xray, y why yankee, z zee zed zulu,
    1 won, 2 to too, 4 for, 8 ate, 9 niner
"""
_LETTERS = {name: names[0] for names in map(str.split, _LETTER_NAMES.split(",")) for name in names}
_UNWRITTEN = {
    *("dash", "hyphen", "minus", "underscore", "dot", "period", "slash", "hash", "space", "at"),
    *("capital", "uppercase", "lowercase", "uh", "um", "er", "erm", "then", "and", "plus"),
}
_AS_IN = re.compile(r"\b(\w{1,5}),? (?:as in|like in) \w+|\b([a-z]) (?:for|like) \2[a-z]+")
# Digits said one after another are one word, so that an id with one dropped matches nothing.
_WORD = re.compile(r"\d\b(?: \d\b)+|[^\W_]+")
IDENTIFIER = re.compile(
    r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<![\w$#.,-])#?(?=[\w-]{0,40}\d)(?=[\w-]{5})\w[\w-]*\w"
    r"|\b[A-Z]{6}\b"
)
"""An email address, or a word that looks like the id of something."""
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_ONE_BY_ONE = r"(\b(\w|oh|zero|one|two|three|four|five|six|seven|eight|nine)\b[ ,.-]*){3}"
_OTHER_JOINERS = re.compile("[‐‑’]")
_OTHER_PUNCTUATION = re.compile(r"[^\w\x00-\x7f]")
_JOINERS = b"_-#.@+'"
_SQUASHING = bytes(
    code if code > 127 else ord(chr(code).lower() if chr(code).isalnum() else " ")
    for code in range(256)
).replace(b"o", b"0")


def squashed(identifier: str) -> str:
    """An id without case or punctuation, and with the letter O as zero, as they sound alike."""
    return _NOT_ALPHANUMERIC.sub("", identifier.lower()).replace("o", "0")


def tokens(text: str) -> list[str]:
    """The words of a text, each `squashed`. `POL-123` and an email address are one word each."""
    if not text.isascii():
        text = _OTHER_PUNCTUATION.sub(" ", _OTHER_JOINERS.sub("", text.lower()))
    return text.encode().translate(_SQUASHING, _JOINERS).decode().split()


def spells(text: str) -> bool:
    """Whether a text has letters or digits one by one. Far cheaper than reading them."""
    return says(_ONE_BY_ONE, text)


def identifiers(text: str) -> set[str]:
    """Every id that neighbouring words could spell, `squashed`."""
    said = _AS_IN.sub(lambda match: match[1] or match[2], text.lower())
    text = with_digits(re.sub(r"\bdouble[ -](?:you|u)\b", "w", said).replace("x-ray", "x"))
    words = _WORD.findall(text)
    spelling = [word for word in words if word not in _UNWRITTEN]
    readings = (words, spelling, [_LETTERS.get(word, word) for word in spelling])
    found = set().union(*map(_joins, set(map(tuple, readings))))
    # In a phone number, "eight hundred five" is 8005.
    return found | identifiers(said.replace("hundred", "oh oh")) if "hundred" in said else found


def _joins(words: tuple[str, ...]) -> set[str]:
    parts = [(w.replace(" ", "").replace("o", "0"), len(w) > 1 and w.isalpha()) for w in words]
    found = set()
    for start in range(len(parts)):
        joined, whole_words = "", 0
        for part, is_whole_word in parts[start : start + _MAX_LENGTH]:
            joined, whole_words = joined + part, whole_words + is_whole_word
            if whole_words > _MAX_WHOLE_WORDS or len(joined) > _MAX_LENGTH:
                break
            found.add(joined)
    return found


@lru_cache(maxsize=8192)
def as_heard(text: str) -> str:
    """Letters and digits alone, so that "A, B, one two" holds "AB-12"."""
    return squashed(with_digits(text))


def mentions(text: str, value: str) -> bool:
    if IDENTIFIER.fullmatch(value) or len(as_heard(value)) > 11:
        return as_heard(value) in as_heard(text)
    words = " ".join(_ALPHANUMERIC.findall(value.casefold()))
    return bool(words) and f" {words} " in f" {' '.join(_ALPHANUMERIC.findall(text.casefold()))} "
