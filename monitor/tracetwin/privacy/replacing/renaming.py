"""Replaces names and streets where they are written or spelt out, and ids that are spelt out.

Patterns about the context of a word are matched with a NUL character in its place.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from tracetwin.privacy.contacts import JOINER
from tracetwin.privacy.made_up_names import NAMING, inflects, name_key
from tracetwin.privacy.replacing.readings import WORD, Piece, TextReading
from tracetwin.privacy.replacing.renumbering import BEFORE_A_SUFFIX
from tracetwin.privacy.replacing.tables import StandInTables
from tracetwin_evaluators.language.edits import TextEdit
from tracetwin_evaluators.language.words import NAME_PART, cased_like, folded

NameBounds = tuple[int, int]

_USED_AS_A_VERB = re.compile(r" (?:you|i|we|it|that|the|this|there|my|be)\b", re.I)
_IN_A_MONTH = re.compile(r"(?:\bof|\bin|\bthis|\bnext)\s\0")
_INTRODUCED = re.compile(r"(?:name is|name's|\bm[rs]s?\.?|this is|i'm) \0|\0_?\d")
_IN_A_SPOKEN_EMAIL = re.compile(rf"\0{JOINER.pattern}|{JOINER.pattern}\0")
_AN_ID_GOES_ON = re.compile(r"[\d_@]")
_ADDRESSED = re.compile(rf" ?(?:{'|'.join(NAMING['honorifics'].split())})|\W*$")
_LONGEST_NAME = 40
_SHORTEST_SPELT = 3


def name_spans(reading: TextReading, tables: StandInTables) -> list[NameBounds]:
    """Where a text has words that are known as names or streets, whatever they are there."""
    spans = []
    for match in WORD.finditer(reading.text) if tables.words or tables.streets else ():
        if (key := name_key(match[0])) in tables.words or key in tables.streets:
            spans.append(match.span())
        elif len(key) > 3:
            spans += _known_parts(match, key, tables.words)
    return spans


def is_in_company(text: str, spans: list[NameBounds], at: int) -> bool:
    """Whether another name stands right beside one, as in a full name."""
    start, end = spans[at]
    return any(
        text[min(e, end) : max(s, start)] in ("", " ", "_", ".", "-", "+")
        and text[s].islower() == text[start].islower()
        for s, e in spans[max(at - 1, 0) : at] + spans[at + 1 : at + 2]
    )


def word_edits(
    reading: TextReading, kind: str | None, tables: StandInTables, staying: Container[str]
) -> Iterator[TextEdit]:
    text, spans = reading.text, name_spans(reading, tables)
    for at, (start, end) in enumerate(spans):
        word = text[start:end]
        key = name_key(word)
        if key in tables.streets and (kind == "street" or _is_street(reading, start, end, tables)):
            new = tables.streets[key]
        elif key not in tables.words or key in staying:
            continue
        elif kind == "name" or (
            not _is_in_a_date(reading, start, key in tables.everyday or inflects(word))
            and (is_in_company(text, spans, at) or _stands_as_a_name(text, start, end, tables))
        ):
            new = tables.words[key]
        else:
            continue
        if word != key and word in tables.words:
            yield start, end, tables.words[word]
        else:
            yield start, end, cased_like(word, new) + (word[len(key) :] if inflects(word) else "")


def caseless_edits(text: str, kind: str | None, tables: StandInTables) -> Iterator[TextEdit]:
    for old, new in tables.caseless.items() if not text.isascii() else ():
        for match in re.finditer(re.escape(old), text) if old in text else ():
            # One sign is part of many words. Before a title, it is a family name.
            if len(old) > 1 or kind == "name" or _ADDRESSED.match(text, match.end()):
                yield *match.span(), new


def spelling_edits(
    texts: Sequence[str],
    pieces: Sequence[tuple[int, int, Piece]],
    spelt: dict[str, str],
) -> Iterator[tuple[int, TextEdit]]:
    """Each piece comes with the numbers of its text and its run, and each edit with its text's."""
    whole = "".join(piece.signs for _, _, piece in pieces)
    offsets = [0, *accumulate(len(piece.signs) for _, _, piece in pieces)]
    start = 0
    while start < len(pieces):
        for end in range(min(start + _LONGEST_NAME, len(pieces)), start + 1, -1):
            old = whole[offsets[start] : offsets[end]]
            if old in spelt and (len(old) >= _SHORTEST_SPELT or _is_a_run(pieces, start, end)):
                yield from _respelt(texts, pieces[start:end], spelt[old])
                start = end - 1
                break
        start += 1


def _is_a_run(pieces: Sequence[tuple[int, int, Piece]], start: int, end: int) -> bool:
    run = [piece for piece in pieces if piece[:2] == pieces[start][:2]]
    return run == list(pieces[start:end]) and all(p.end - p.start == 1 for _, _, p in run)


def _respelt(
    texts: Sequence[str], pieces: Sequence[tuple[int, int, Piece]], new: str
) -> Iterator[tuple[int, TextEdit]]:
    groups = [(at[0], [p for _, _, p in group]) for at, group in groupby(pieces, lambda p: p[:2])]
    for index, (turn, group) in enumerate(groups):
        share = new[index * len(new) // len(groups) : (index + 1) * len(new) // len(groups)]
        start, end = group[0].start, group[-1].end
        old = texts[turn][start:end]
        gaps = {texts[turn][a.end : b.start] for a, b in pairwise(group)}
        gap = gaps.pop() if len(gaps) == 1 and len(min(gaps)) <= 2 else "-" if "-" in old else " "
        yield turn, (start, end, gap.join(share.lower() if old.islower() else share.upper()))


def _known_parts(match: re.Match[str], key: str, names: dict[str, str]) -> list[NameBounds]:
    """The names in "MiaLi", "mgarcia92" and "the Garcias"."""
    word, (start, end) = match[0], match.span()
    if not (word.islower() or word.istitle() or word.isupper()):
        parts = NAME_PART.finditer(match.string, start, end)
        return [p.span() for p in parts if len(p[0]) > 1 and p[0].lower() in names]
    if len(key) != len(word) or not 4 < len(key) <= _LONGEST_NAME:
        return []
    if key[-1] == "s" and key[:-1] in names and word.istitle() and start > 1:
        return [(start, end - 1)]
    is_an_id = _AN_ID_GOES_ON.match(match.string, end)
    for cut in range(2, len(key) - 1) if is_an_id or len(key) > 8 else ():
        if key[cut:] in names and key[:cut] in names:
            return [(start, start + cut), (start + cut, end)]
    return [(start + 1, end)] if is_an_id and key[1:] in names else []


def _is_in_a_date(reading: TextReading, start: int, may_be_a_month: bool) -> bool:
    dates = reading.dates if may_be_a_month else ()
    return any(mention.sure and mention.start <= start < mention.end for mention in dates)


def _stands_as_a_name(text: str, start: int, end: int, tables: StandInTables) -> bool:
    word = text[start:end]
    around = f"{text[max(start - 12, 0) : start]}\0{text[end : end + 16]}"
    if len(word) <= 3 and (word.isupper() or re.search(r"\d\0", around)):
        return text.isupper() and " " in text  # MIA is an airport, and 4ed7 a hash.
    if inflects(word) and word.islower() and not text.islower():
        return False
    if name_key(word) not in tables.everyday:
        return True
    if _IN_A_MONTH.search(around) and TextReading(word).names_a_month:
        return False
    if word.islower():
        return bool(_INTRODUCED.search(around) or _IN_A_SPOKEN_EMAIL.search(around))
    is_a_verb = folded(word) in ("will", "may", "do", "can") and _USED_AS_A_VERB.match(text, end)
    return not is_a_verb


def _is_street(reading: TextReading, start: int, end: int, tables: StandInTables) -> bool:
    text = reading.text
    if BEFORE_A_SUFFIX.match(text, end):
        return True
    nearby = (
        "".join(numeral.digits for numeral in run[:count])
        for run in reading.runs
        if run[-1].end > start - 20 and run[0].start < end + 7
        for count in (1, len(run))
    )
    return (text[start].isupper() or text.islower()) and any(n in tables.houses for n in nearby)
