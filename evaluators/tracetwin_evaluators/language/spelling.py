"""Ids and addresses that are spelt out: "pee oh el one two three" is POL-123."""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, groupby

from tracetwin_evaluators.language.digits import with_digits
from tracetwin_evaluators.language.edits import edited
from tracetwin_evaluators.language.grammar import ScannedText
from tracetwin_evaluators.language.lexicon import any_word_of, has_a_word_of, meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.scanning import Word, likely_languages, scan
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.patterns import says

# Digits said one after another are one word, so that an id with one dropped matches nothing.
_WORD = re.compile(r"\d\b(?: \d\b)+|[^\W_]+")
IDENTIFIER = re.compile(
    r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<![\w$#.,-])#?(?=[\w-]{0,40}\d)(?=[\w-]{5})\w[\w-]*\w"
    r"|\b[A-Z]{6}\b"
)
"""An email address, or a word that looks like the id of something."""
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_SHORTEST_SPELT = 3
_OTHER_PUNCTUATION = re.compile(r"[^\x00-\x7f](?<!\w)")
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
        joined = text.lower().replace("‐", "").replace("‑", "").replace("’", "")
        text = _OTHER_PUNCTUATION.sub(" ", joined)
    return text.encode().translate(_SQUASHING, _JOINERS).decode().split()


def spells(text: str) -> bool:
    """Whether a text has letters or digits one by one. Far cheaper than reading them."""
    digit = "|".join([any_word_of("numbers", *string.digits), *map(any_word_of, ("oh", "repeats"))])
    return says(rf"(?:^|[^\pL\pN])(?:(?:\pL|\d|{digit})(?:[ ,.-]+|$)){{3}}", text)


class Spelling:
    """Holds every `squashed` id that neighbouring words of a text could spell."""

    def __init__(self, text: str, language: str = "") -> None:
        texts = [text]
        # In a phone number, "eight hundred five" is 8005.
        if has_a_word_of(text, "scales", "100", language=language):
            hundreds = (w for w in scan(text, language) if w.senses.get("scales") == "100")
            texts.append(edited(text, ((word.start, word.end, "0 0") for word in hundreds)))
        self._readings = []
        for words in {reading for each in texts for reading in _readings(each, language)}:
            parts = [word.replace(" ", "").replace("o", "0") for word in words]
            self._readings.append(("".join(parts), {0, *accumulate(map(len, parts))}))

    def __contains__(self, identifier: str) -> bool:
        for joined, ends in self._readings if identifier else ():
            at = -1
            while (at := joined.find(identifier, at + 1)) >= 0:
                if at in ends and at + len(identifier) in ends:
                    return True
        return False


def _readings(text: str, language: str) -> Iterator[tuple[str, ...]]:
    """As it stands, without words such as "dash", and with letters for their names."""
    said = with_digits(text, language)
    yield tuple(_WORD.findall(said))
    said = said if said.isascii() else folded.__wrapped__(said)
    for each in likely_languages(text, language):
        letters, unwritten = meanings("letters", each), meanings("unwritten", each)
        words = _WORD.findall(_letter_phrases(each).sub(_letter_in(letters), said))
        spelling = [w for w in words if w not in unwritten and w not in meanings("fillers", each)]
        yield from map(tuple, (words, spelling, (letters.get(word, word) for word in spelling)))


@cache
def _letter_phrases(language: str) -> re.Pattern[str]:
    """For "B as in boy", "D for David" and "double you"."""
    links = list(meanings("as_in", language))
    long_links = "|".join(link for link in links if " " in link) or "(?!)"
    names = "|".join(name for name in meanings("letters", language) if " " in name) or "(?!)"
    return re.compile(
        rf"\b(\w{{1,5}}),? (?:{long_links}) \w+|\b([^\W\d]) (?:{'|'.join(links)}) \2\w+"
        rf"|\b({names.replace(' ', '[ -]')})\b"
    )


def _letter_in(letters: dict[str, str]) -> Callable[[re.Match[str]], str]:
    return lambda match: match[1] or match[2] or letters[match[3].replace("-", " ")]


def id_mentions(text: ScannedText) -> Iterator[Mention]:
    """Ids that are written, and letters and digits that are said one by one."""
    for found in text.find("<id>"):
        yield Mention("id", found.start, found.end, (squashed(text.text[found.start : found.end]),))
    if not (spells(text.text) or text.has("(?=<spoken>) <number> <number>")):
        return
    for language in likely_languages(text.text, text.language)[:1]:
        whole = (w for w in text.words if not text.text.endswith(("'", "’"), 0, w.start))
        pieces = ((word, _piece(word, language)) for word in whole)
        for is_spelt, run in groupby(pieces, key=lambda piece: piece[1] is not None):
            said = [(word, piece) for word, piece in run if piece]
            # "Are you" is no part of "are you one two three".
            plain = sum("number" in word.senses or len(word.text) == 1 for word, _ in said)
            spelt = squashed("".join(piece for _, piece in said))
            if is_spelt and plain > 1 and len(spelt) >= _SHORTEST_SPELT:
                yield Mention("id", said[0][0].start, said[-1][0].end, (spelt,), sure=False)


def _piece(word: Word, language: str) -> str | None:
    """What a word adds to an id, or None if it ends one."""
    if (digits := word.senses.get("number", "")).isdecimal():
        return digits
    letter = meanings("letters", language).get(word.text, "")
    if letter.isalpha() or (len(word.text) == 1 and word.text.isalpha()):
        return letter or word.text
    is_a_pause = word.text in meanings("unwritten", language) or word.text in ",-"
    return "" if is_a_pause else None


@lru_cache(maxsize=8192)
def as_heard(text: str) -> str:
    """Letters and digits alone, so that "A, B, one two" holds "AB-12"."""
    return squashed(with_digits(text))


def mentions(text: str, value: str) -> bool:
    if IDENTIFIER.fullmatch(value) or len(as_heard(value)) > 11:
        return as_heard(value) in as_heard(text)
    words = " ".join(_ALPHANUMERIC.findall(value.casefold()))
    return bool(words) and f" {words} " in f" {' '.join(_ALPHANUMERIC.findall(text.casefold()))} "
