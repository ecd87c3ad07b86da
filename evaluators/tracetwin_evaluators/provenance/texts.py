"""Whether an id or a name had been given: as it is, spelt out, or in part."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from tracetwin_evaluators.language.digits import digit_runs, digits_of
from tracetwin_evaluators.language.spelling import Spelling, spells, squashed, tokens
from tracetwin_evaluators.provenance.sources import FirstSteps, Sources
from tracetwin_evaluators.values import walk

_WORDS_CARRIED_OVER = 16
_LONG_NUMBER = 7
_BREAK = re.compile(r"[\W_]+")
_PIECE = re.compile(r"\d+|[^\W\d_]+")


class _Spellings:
    """Each text is read when a question first reaches it."""

    def __init__(self, texts: Iterable[tuple[int, str]], language: str) -> None:
        self._texts, self._language = list(texts), language
        self._read: list[Spelling] = []
        self._passed: dict[str, int] = {}
        """For each word, how many of the texts are known to lack it."""

    def has(self, word: str, end: int) -> bool:
        for at in range(self._passed.get(word, 0), len(self._texts)):
            self._passed[word], (step, text) = at, self._texts[at]
            if step >= end:
                break
            if at == len(self._read):
                self._read.append(Spelling(text, self._language))
            if word in self._read[at]:
                return True
        return False


class KnownTexts:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def has(self, text: str, end: int) -> bool:
        """Whether an id, or every word of a longer text, had been said or returned."""
        words = tokens(text)
        return (
            all(self._sources.tokens.has(word, end) for word in words)
            or all(self._has_word(word, end) for word in words)
            or self._has_word(squashed(text), end)
            or self._was_completed(text, end)
            or self._was_given_in_pieces(squashed(text), end)
        )

    def was_said(self, text: str, end: int) -> bool:
        if all(self._message_tokens.has(word, end) for word in tokens(text)):
            return True
        word = squashed(text)
        return self._spelt.has(word, end) or self._spelt_by_the_agent.has(word, end)

    def _has_word(self, word: str, end: int) -> bool:
        return (
            self._sources.tokens.has(word, end)
            or self._sources.in_setup(tokens, word)
            or self._parts_of_results.has(word, end)
            or self._spelt.has(word, end)
        )

    def _was_completed(self, text: str, end: int) -> bool:
        """Whether the caller gave an id's number, and the agent put the usual prefix on it."""
        pieces = _pieces(text)
        digits = re.findall(r"\d+", text)
        if digits == pieces and (forms := _dialled_as("".join(digits), text.startswith("+"))):
            return any(self._has_word(form, end) for form in forms)
        return (
            len(digits) == 1
            and len(digits[0]) >= 3
            and self._spelt.has(digits[0], end)
            and all(self._sources.in_setup(_pieces, p) or self._has_word(p, end) for p in pieces)
        )

    def _was_given_in_pieces(self, number: str, end: int) -> bool:
        """Whether the caller's numbers, one after another, make it up: "4012", "then 8888"."""
        if not number.isdecimal() or len(number) < _LONG_NUMBER:
            return False
        reached = {0}
        for step, digits in self._callers_numbers:
            if step >= end or len(number) in reached:
                break
            reached = {0} | {at + len(digits) for at in reached if number.startswith(digits, at)}
        return len(number) in reached

    @cached_property
    def _callers_numbers(self) -> list[tuple[int, str]]:
        said = self._sources.caller
        return [(step, digits_of(run)) for step, text in said for run in digit_runs(text)]

    @cached_property
    def _parts_of_results(self) -> FirstSteps:
        results = ((index, call.result) for index, call in self._sources.calls if call.succeeded)
        return FirstSteps(results, _parts)

    @cached_property
    def _spelt(self) -> _Spellings:
        # A long id is often read out over two turns.
        endings = [
            " ".join(text.split()[-_WORDS_CARRIED_OVER:]) for _, text in self._sources.caller
        ]
        turns = zip(self._sources.caller, ["", *endings], strict=False)
        return _Spellings(
            ((i, f"{before}, {text}") for (i, text), before in turns), self._sources.language
        )

    @cached_property
    def _message_tokens(self) -> FirstSteps:
        return FirstSteps(self._sources.caller + self._sources.agent, tokens)

    @cached_property
    def _spelt_by_the_agent(self) -> _Spellings:
        return _Spellings(
            (each for each in self._sources.agent if spells(each[1])), self._sources.language
        )


def _dialled_as(digits: str, has_country: bool) -> list[str]:
    """A phone number with and without its country code, or with a zero in that code's place."""
    if has_country and len(digits) >= 10:
        return [zero + digits[code:] for code in (0, 1, 2, 3) for zero in ("", "0")]
    if len(digits) == 11 and digits.startswith("1"):
        return [digits[1:]]
    return [f"1{digits}"] if len(digits) == 10 else []


def _pieces(text: str) -> list[str]:
    return [piece.replace("o", "0") for piece in _PIECE.findall(text.lower())]


def _parts(result: object) -> Iterator[str]:
    """`POL-123` holds 123, and `(555) 010 0100` is one number."""
    texts = {str(leaf) for _, leaf in walk(result)}
    together = " ".join(texts)
    yield from (*map(squashed, texts), *_pieces(together), *tokens(_BREAK.sub(" ", together)))
