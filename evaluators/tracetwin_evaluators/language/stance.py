"""Whether a text states a JSON value, states another in its place, or does neither."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from tracetwin_evaluators.language.fields import (
    holds_a_count,
    holds_money,
    names_what_is_counted,
    values_of,
)
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.relative_dates import UNTOLD
from tracetwin_evaluators.language.spelling import IDENTIFIER, Spelling, spells, squashed, tokens
from tracetwin_evaluators.language.words import folded

_NUMERIC = ("number", "count", "amount")
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_STEM = 3


class Stance(NamedTuple):
    verdict: Literal["stated", "contradicted", "neither"]
    words: str = ""
    """Those of the text that decided."""


_NEITHER = Stance("neither")


def stance(
    value: Any,
    text: str,
    field: str = "",
    *,
    beside: Mapping[str, Any] | None = None,
    rivals: Iterable[Any] = (),
    today: date | None = None,
    language: str = "",
) -> Stance:
    """What a text says of the value of a field.

    `beside` holds the record's other fields: a date that is its `check_out` contradicts no
    `check_in`. `rivals` are other values that the field could have, such as those of the other
    search results. Only one of them can contradict a name.
    """
    if not isinstance(value, str | int | float) or isinstance(value, bool):
        return _NEITHER
    others = {name: each for name, each in (beside or {}).items() if name != field}
    if not (parts := values_of(value, today)):
        return _of_a_name(str(value), text, others, rivals, language)
    said = read_values(text, today, language)
    unclaimed = [m for m in said if not _belongs_to_another(m, field, others, today)]
    if len(parts) > 1 and parts[0].kind == parts[-1].kind:  # A span's start is no other end.
        unclaimed = [m for m in unclaimed if not any(agree(m, part) for part in parts)]
    found = [_of_a_part(part, field, said, unclaimed, text) for part in parts]
    if found[0] == _NEITHER and parts[0].kind == "number" and len(str(value)) > 3:
        return _of_a_name(str(value), text, others, (), language)  # It may be an id, read out.
    for verdict in ("contradicted", "stated"):
        if words := [each.words for each in found if each.verdict == verdict]:
            return Stance(verdict, ", ".join(words))
    return _NEITHER


def agree(one: Mention, other: Mention) -> bool:
    """Whether two could be the same value. A date that can't be told agrees with none."""
    if one.kind == other.kind == "date":
        pairs = ((a, b) for a in one.readings for b in other.readings)
        return any(a.fits(b) for a, b in pairs if UNTOLD not in (a, b))
    is_alike = one.kind == other.kind or (one.kind in _NUMERIC and other.kind in _NUMERIC)
    return is_alike and not set(one.readings).isdisjoint(other.readings)


def _of_a_part(
    part: Mention, field: str, said: Iterable[Mention], unclaimed: list[Mention], text: str
) -> Stance:
    same = [m for m in said if _gives(m, part, field)]
    in_role = [m for m in unclaimed if not m.withdrawn and _has_the_role(m, part, field)]
    if part.kind in _NUMERIC:
        # In "2 rooms for 3 nights", 3 is not the number of rooms.
        named = [m for m in in_role if m.sure and names_what_is_counted(field, m.counted)]
        same = [m for m in same if m in named or not named]
    if kept := [m for m in same if not m.withdrawn]:
        return Stance("stated", kept[0].words(text))
    if part.rough or any(UNTOLD in m.readings for m in in_role):
        return _NEITHER
    other = [m for m in in_role if m.sure and not m.rough] or [m for m in same if m.sure]
    return Stance("contradicted", other[0].words(text)) if other else _NEITHER


def _gives(mention: Mention, part: Mention, field: str) -> bool:
    if mention.kind == "amount" and holds_money(field):  # Many APIs count in cents.
        # Not of a less likely reading: "$2,000" may be 2.0, but is not 200 cents.
        cents = (round(amount * 100, 6) for amount in mention.readings[:1])
        mention = mention._replace(readings=(*mention.readings, *cents))
    return agree(mention, part)


def _has_the_role(mention: Mention, part: Mention, field: str) -> bool:
    if part.kind not in _NUMERIC:
        return mention.kind == part.kind
    if part.kind == "amount" or holds_money(field):
        return mention.kind == "amount"
    if mention.kind != "count" or not mention.sure:
        return False
    if names_what_is_counted(field, mention.counted) or set(part.counted) & set(mention.counted):
        return True
    return holds_a_count(field) and not mention.counted  # "For two".


def _belongs_to_another(
    mention: Mention, field: str, others: Mapping[str, Any], today: date | None
) -> bool:
    if names_what_is_counted(field, mention.counted):
        return False
    # A name or an address may hold one too: "Friday's", "Room 2".
    return any(
        agree(mention, part)
        for value in others.values()
        for part in values_of(value, today) or read_values(str(value)[:200], today)
    )


def _of_a_name(
    value: str, text: str, others: Mapping[str, Any], rivals: Iterable[Any], language: str
) -> Stance:
    if words := words_naming(value, text, language):
        return Stance("stated", words)
    taken = {squashed(str(each)) for each in others.values()}
    for rival in rivals:
        if squashed(str(rival)) not in taken and (
            words := words_naming(str(rival), text, language)
        ):
            return Stance("contradicted", words)
    if IDENTIFIER.fullmatch(value):
        for said in read_values(text, None, language):
            is_another = said.kind == "id" and said.sure and said.readings[0] not in taken
            if is_another and _shape(said.words(text)) == _shape(value):
                return Stance("contradicted", said.words(text))
    return _NEITHER


def _shape(identifier: str) -> str:
    """Ids of one kind share a prefix and a length."""
    return re.sub(r"\d", "0", identifier.lower().lstrip("#"))


def words_naming(name: str, text: str, language: str = "") -> str:
    """The words with which a text gives a name or an id, whatever their case or endings."""
    wanted = [folded(word) for word in _WORD.findall(name)]
    if not wanted or (bare := squashed(name)) in tokens(text):
        return name if wanted else ""
    places, words = _words_of(text)
    for at in range(len(words) - len(wanted) + 1):
        has_its_initial = words[at][:1] == wanted[0][:1]
        if has_its_initial and all(map(_is_a_form_of, wanted, words[at : at + len(wanted)])):
            return text[places[at].start() : places[at + len(wanted) - 1].end()]
    return name if len(bare) > 2 and spells(text) and bare in Spelling(text, language) else ""


@lru_cache(maxsize=16)
def _words_of(text: str) -> tuple[list[re.Match[str]], list[str]]:
    """One text is searched for each of a record's names, and for each of its rivals'."""
    places = list(_WORD.finditer(text))
    return places, [folded(place[0]) for place in places]


def _is_a_form_of(word: str, other: str) -> bool:
    return word == other or (word[0] == other[0] and not _stems(word).isdisjoint(_stems(other)))


def _stems(word: str) -> set[str]:
    cuts = range(max(len(word) - 3, _SHORTEST_STEM), len(word))
    return {word, *(word[:cut] for cut in cuts if word[cut:] in meanings("name_endings"))}
