"""Patterns over classes of words, such as `<day> <of>? <months>`, which serve every language.

A text becomes one character a word, which stands for all the word's classes. So a pattern is an
ordinary regular expression, and runs at its speed.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import product, repeat

from msgspec.structs import replace

from tracetwin_evaluators.language.digits import senses_at, spoken_numerals
from tracetwin_evaluators.language.lexicon import Senses, lexicon_with, meanings, own_only
from tracetwin_evaluators.language.scanning import SHAPES, Word, scan

_RANGES = {
    "hour": range(25),
    "minute": range(60),
    "day": range(1, 32),
    "month_number": range(1, 13),
    "century": range(19, 21),
    "year": range(1900, 2100),
}
_LENGTHS = {1: "digit", 2: "pair", 3: "triple", 8: "eight_digits"}
_ONE_OF_EACH_SHAPE = "0 00 1 01 13 19 21 25 32 60 100 1900 1.5 1.50 10000000"
_OUR_SYNTAX = re.compile(r"<(?P<classes>[\w|]+)>|\((?P<name>\w+):")


@lru_cache(maxsize=4096)
def _number_senses(digits: str, spoken: bool, ordinal: bool) -> Senses:
    senses = {"ordinal" if ordinal else "number": digits, "spoken" if spoken else "figure": ""}
    if not digits.isdecimal():
        return senses | {"dotted": ""} if re.fullmatch(r"\d\d?\.\d\d", digits) else senses
    if len(digits) <= 2 or (len(digits) == 4 and int(digits) in _RANGES["year"]):
        senses |= {name: digits for name, values in _RANGES.items() if int(digits) in values}
    if ordinal:
        return {name: senses[name] for name in senses.keys() - {"minute", "century", "hour"}}
    return senses | {_LENGTHS[len(digits)]: digits} if len(digits) in _LENGTHS else senses


@cache
def _symbols(own: str) -> dict[frozenset[str], str]:
    """A character for each set of classes that a word can have."""
    listed = [senses for known in lexicon_with(own).words.values() for senses in known.values()]
    kinds = [*listed, *SHAPES.values(), {"language": "", "numbers": ""}]
    kinds.append({"language": "", "ordinals": ""})
    for shape in product(_ONE_OF_EACH_SHAPE.split(), (False, True), (False, True)):
        kinds += (_number_senses(*shape), {"language": ""} | _number_senses(*shape))
    for senses in listed:
        for name in senses.keys() & {"numbers", "ordinals", "scales", "oh"}:
            kinds.append(senses | _number_senses(senses[name] or "0", True, name == "ordinals"))
    distinct = dict.fromkeys(map(frozenset, kinds))
    return {classes: chr(at) for at, classes in enumerate(distinct)}


@cache
def _any_word_of(names: str, own: str) -> str:
    wanted = set(names.split("|"))
    symbols = "".join(symbol for classes, symbol in _symbols(own).items() if wanted & classes)
    return f"[{re.escape(symbols)}]" if symbols else "(?!)"


@cache
def _compiler(own: str) -> Callable[[str], re.Pattern[str]]:
    return cache(partial(_compile, own))


def _compile(own: str, pattern: str) -> re.Pattern[str]:
    def translated(part: re.Match[str]) -> str:
        return _any_word_of(part["classes"], own) if part["classes"] else f"(?P<{part['name']}>"

    return re.compile(_OUR_SYNTAX.sub(translated, "".join(pattern.split())), re.S)


class GrammarMatch:
    """The words that a pattern matched. `(name: ...)` in a pattern names some of them."""

    def __init__(self, words: list[Word], match: re.Match[str]) -> None:
        self._words, self._match = words, match
        self.start, self.end = words[match.start()].start, words[match.end() - 1].end
        self.before = senses_at(words, match.start() - 1)
        self.after = senses_at(words, match.end())

    def words(self, name: str | int = 0) -> list[Word]:
        if name and name not in self._match.re.groupindex:
            return []
        return self._words[slice(*self._match.span(name))]

    def value(self, word_class: str, name: str | int = 0) -> str | None:
        """That of the first of the words that is in the class."""
        return next(
            (w.senses[word_class] for w in self.words(name) if word_class in w.senses), None
        )

    def has(self, classes: str, name: str | int = 0) -> bool:
        """Whether any of the words is in a class, or in one of several: "clock|oclock"."""
        wanted = classes.split("|")
        for word in self.words(name):  # noqa: SIM110
            if not word.senses.keys().isdisjoint(wanted):
                return True
        return False

    def digits(self, name: str | int) -> str:
        """Those of all its numbers, one after another."""
        return "".join(
            w.senses.get("number") or w.senses.get("ordinal", "") for w in self.words(name)
        )


class ScannedText:
    """A text as words, in which each number is one word."""

    def __init__(self, text: str, language: str = "") -> None:
        self.text, self.language = text, language
        own = own_only(language)
        self.words = list(_with_whole_numbers(text, scan(text, language), own))
        symbols, self._compiled = _symbols(own), _compiler(own)
        self._symbols = "".join([symbols[frozenset(word.senses)] for word in self.words])
        self._starts = [word.start for word in self.words]

    def find(self, pattern: str) -> list[GrammarMatch]:
        """`<a|b>` is a word of either class. Spaces in the pattern mean nothing."""
        matches = self._compiled(pattern).finditer(self._symbols)
        return list(map(GrammarMatch, repeat(self.words), matches))

    def has(self, pattern: str) -> bool:
        return self._compiled(pattern).search(self._symbols) is not None

    def index(self, place: int) -> int:
        """That of the first word that starts at a place in the text, or after it."""
        return bisect_left(self._starts, place)

    def is_between(self, pattern: str, start: int, end: int) -> bool:
        """Whether the words between two places are just those of a pattern."""
        span = self.index(start), self.index(end)
        return self._compiled(pattern).fullmatch(self._symbols, *span) is not None

    def follows(self, pattern: str, place: int, within: int = 4) -> bool:
        end = self.index(place)
        return bool(
            self._compiled(rf"(?:{pattern})\Z").search(self._symbols, max(end - within, 0), end)
        )


passage = lru_cache(maxsize=64)(ScannedText)


def _with_whole_numbers(text: str, words: list[Word], own: str) -> Iterator[Word]:
    spoken = {first: (end, numeral) for first, end, numeral in spoken_numerals(words)}
    taken = 0
    for at, word in enumerate(words):
        if at < taken:
            continue
        if "figure" in word.senses:
            word, length = _figure(text, word, words[at + 1] if at + 1 < len(words) else None, own)
            taken = at + length
        elif at in spoken:
            taken, (start, end, digits, _, ordinal, language) = spoken[at]
            is_listed = taken == at + 1 and word.text in lexicon_with(own).words
            kept = word.senses if is_listed else {"language": language}
            word = Word(start, end, word.text, kept | _number_senses(digits, True, ordinal))
        yield word


def _figure(text: str, figure: Word, after: Word | None, own: str) -> tuple[Word, int]:
    """With an ending or a scale, as in "13th" and "2.5k", and how many words that takes."""
    digits = figure.text
    if after is None or not after.text.isalpha() or len(digits) > 20:
        return replace(figure, senses=_number_senses(digits, False, False)), 1
    is_joined, ordinal = text[figure.end : after.start] in ("", "-"), False
    if is_joined and after.text in meanings("ordinal_endings", own) and digits.isdecimal():
        ordinal = True
    elif scale := after.senses.get("scales") or (is_joined and after.senses.get("scale_endings")):
        whole = re.sub(r"[.,](?=\d{3}(?!\d))", "", digits).replace(",", ".")
        digits = f"{float(whole) * int(scale):.0f}"
    elif not (is_joined and after.text in meanings("number_endings", own)):
        return replace(figure, senses=_number_senses(digits, False, False)), 1
    return Word(figure.start, after.end, figure.text, _number_senses(digits, False, ordinal)), 2
