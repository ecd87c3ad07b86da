"""The stretches of speech that could be a value, once the words around it are set aside."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from tracetwin.privacy.cards import card_tokens, find_cards
from tracetwin.privacy.words import UNSPACED, flat, pattern, without
from tracetwin_evaluators.language.digits import Numeral, numerals
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.secret_tokens import TOKEN

Bounds = tuple[int, int]
WordKind = Literal["number", "odd", "letter", "frame", "plain", "hidden"]
"""An `odd` word mixes letters with digits or symbols. A `hidden` one is, or will be, a token."""

_EDGES = "\"'“”„‘’«»()[]{}<>,.;:?!¿¡…*`-–—、。「」،؟।"
_WORD = re.compile(
    rf"{TOKEN.pattern}|[{UNSPACED}]+|(?:(?!{TOKEN.pattern})[^\s、。，：；！？{UNSPACED}])+"
)
_ODD = re.compile(r"(?=.*[^\W\d_]).*(?:[\d#$%&*+=@^_~]|\w[!?]\w)|.*[a-z][A-Z].*[a-z][A-Z]")
_ANOTHER_THING = re.compile(
    r".+@.+\.[a-z]{2,}|https?:.*|\d+(?:st|nd|rd|th|[ap]m|-[a-z]+)|##+[a-z]+##+", re.I
)
_CLAUSE_ENDS = re.compile(r"[,.;:!?\n、。，；！？،؟।]|\s[-–—]\s")
_SENTENCE_ENDS = re.compile(r"[.;!?\n。！？؟।]")
_PAUSES = ("fillers", "pauses", "unwritten")
_LONGEST_PROSE = 2000
_A_WHOLE_CODE = 4
_REACH_OF_A_LABEL = 4


class ReplyWord(NamedTuple):
    start: int
    end: int
    kind: WordKind
    digits: str = ""


def other_meanings(text: str) -> list[Bounds]:
    """Where the text plainly gives an amount, a count, a date or a time."""
    return [
        (mention.start, mention.end)
        for mention in (read_values(text) if len(text) < _LONGEST_PROSE else ())
        if mention.sure
        and (
            mention.kind == "amount"
            or (
                mention.kind == "count"
                and not meanings("things").keys().isdisjoint(mention.counted)
            )
            or (mention.kind == "date" and (mention.parts or mention.readings[0].year))
            or (mention.kind == "time" and ":" in mention.words(text))
        )
    ]


def words_of(text: str) -> list[ReplyWord]:
    plain = flat(text)
    framed = without(plain, "frame", "password", "code", "any_code", "card", "is")
    spoken = {at: each for each in _said(text) for at in range(each.start, each.end)}
    cards = {
        at
        for card in (*find_cards(text), *card_tokens(text))
        for at in range(card[0].start, card[-1].end)
    }
    words = []
    for match in _WORD.finditer(text):
        if TOKEN.fullmatch(match[0]):
            words.append(ReplyWord(*match.span(), "hidden"))
        elif core := match[0].strip(_EDGES):
            start = match.start() + match[0].index(core)
            end = start + len(core)
            digits = re.sub(r"\D", "", plain[start:end])
            kind: WordKind = "plain"
            if start in cards:
                kind = "hidden"
            elif digits and not any(map(str.isalpha, core)):
                kind = "number"
            elif start in spoken and end - 1 in spoken and not spoken[start].ordinal:
                starting = {spoken.get(at) for at in range(start, end)}
                parts = sorted(each for each in starting if each and each.start >= start)
                kind, digits = "number", "".join(each.digits for each in parts)
            elif _ODD.match(core) and not _ANOTHER_THING.fullmatch(core):
                kind = "odd"
            elif not any(map(str.isalnum, framed[start:end])) and not _is_a_capital(core):
                kind = "frame"
            elif re.fullmatch(rf"[^\W\d_{UNSPACED}](?:[-.][^\W\d_])*", core):
                kind = "letter"
            words.append(ReplyWord(start, end, kind, digits))
    return words


def _said(text: str) -> list[Numeral]:
    """Dictated digits, and after them the hundreds and thousands that take some of those in."""
    dictated = [each for each in numerals(text, read_out=True) if each.spoken]
    starts = {each.start for each in dictated}
    sums = [each for each in numerals(text) if each.spoken and each.digits.isdigit()]
    return dictated + [
        each
        for each in sums
        if len(starts.intersection(range(each.start, each.end))) >= min(len(starts), 2) > 0
    ]


def _is_a_capital(word: str) -> bool:
    return len(word) == 1 and word.isupper() and word not in "IÉЯ"


def codes(text: str, words: list[ReplyWord]) -> Iterator[list[ReplyWord]]:
    """The runs of numbers, odd words and spelt letters."""
    run: list[ReplyWord] = []
    for word in words:
        form = flat(text[word.start : word.end])
        is_spelt = word.kind == "plain" and len(form) > 3 and form in meanings("letters")
        if word.kind in ("number", "odd", "letter") or is_spelt:
            if run and _are_apart(text, run[-1], word):
                yield from _if_a_code(run)
                run = []
            run.append(word)
        elif form in meanings("point") or not any(form in meanings(each) for each in _PAUSES):
            yield from _if_a_code(run)
            run = []
    yield from _if_a_code(run)


def _are_apart(text: str, one: ReplyWord, other: ReplyWord) -> bool:
    """Two whole codes, and not two groups of one."""
    sizes = [len(w.digits) if w.kind == "number" else w.end - w.start for w in (one, other)]
    is_whole = min(sizes) >= _A_WHOLE_CODE and not {one.kind, other.kind} & {"letter", "plain"}
    return is_whole and (text[one.end : other.start] != " " or "odd" in (one.kind, other.kind))


def _if_a_code(run: list[ReplyWord]) -> Iterator[list[ReplyWord]]:
    if len(run) > 2 or any(word.kind in ("number", "odd") for word in run):
        yield run


def clauses(
    text: str, words: list[ReplyWord], whole_sentences: bool = False
) -> Iterator[list[ReplyWord]]:
    ends, clause = _SENTENCE_ENDS if whole_sentences else _CLAUSE_ENDS, list[ReplyWord]()
    for word in words:
        if clause and ends.search(text, clause[-1].end, word.start):
            yield clause
            clause = []
        clause.append(word)
    if clause:
        yield clause


def unframed(words: list[ReplyWord]) -> Iterator[list[ReplyWord]]:
    """What lies between tokens, without the words that only lead in or out."""
    for is_hidden, group in groupby(words, key=lambda word: word.kind == "hidden"):
        part = list(group)
        own = [at for at, word in enumerate(part) if word.kind != "frame"]
        if own and not is_hidden:
            yield part[own[0] : own[-1] + 1]


def has_another_label(text: str, start: int, is_of_a_bank: bool = False) -> bool:
    """Whether the words before a value call it something that is no secret: "order 55102"."""
    clause = _CLAUSE_ENDS.split(flat(text[max(start - 80, 0) : start]).rstrip(": #"))[-1]
    own = pattern("password", "code", "card").split(clause)[-1]
    near = " ".join(re.split(r"\d", own)[-1].split()[-_REACH_OF_A_LABEL:])
    if is_of_a_bank:
        near = without(near, "account")
    ends_a_card = pattern("card_end").search(near) and pattern("any_card").search(own)
    return bool(ends_a_card or pattern("other_number", "phone", "birth").search(near))


def text_of(text: str, words: list[ReplyWord]) -> str:
    return text[words[0].start : words[-1].end]


def digits_among(words: list[ReplyWord]) -> str:
    return "".join(word.digits for word in words)
