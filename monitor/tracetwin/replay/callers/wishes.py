"""The values that the real caller wanted: the day, the doctor, the amount, the order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, Literal

from tracetwin.privacy.kinds import field_name, kind_of
from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.requests import MOMENTS
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.language.fields import values_of
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.stance import agree, stance, words_naming
from tracetwin_evaluators.values import field_at, walk

WishKind = Literal["date", "time", "birth", "other"]
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class Wish:
    field: str
    kind: WishKind
    value: str
    words: str
    """As it was said in the call."""
    is_own: bool
    """The caller brought it up, and did not just take what was on offer."""
    moment: Mention | None = None
    """The date or time that it is."""
    call: int = 0
    """Wishes that went into one tool call share it."""


def named_values(record: Any) -> Iterator[tuple[str, str]]:
    for at, value in walk(record):
        is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
        if is_plain and 0 < len(str(value)) <= _LONGEST_VALUE and (name := field_at(at)):
            yield field_name(name), str(value)


def wishes_in(
    call: ToolCall, number: int, before: Sequence[Exchange], settled: Collection[str]
) -> Iterator[Wish]:
    """The arguments that the caller stood behind. Where they said otherwise, what they said."""
    given = list(dict.fromkeys(named_values(call.args)))
    beside = dict(given)
    today = before[0].today if before else None
    known = [part for _, value in given for part in values_of(value, today)]
    for field, value in given:
        if field in settled:
            continue
        moments = [part for part in values_of(value, today) if part.kind in MOMENTS]
        for moment in moments:
            is_birth = kind_of(field) == "birth"
            others = [part for part in known if part != moment]
            if found := _last_word_on(moment, is_birth, others, before):
                yield moment_wish(*found, before, field, number, is_birth)
        if not moments and (wish := _plain_wish(field, value, beside, number, before)):
            yield wish


def unrecorded_wishes(
    sources: Sequence[Exchange], known: Sequence[Wish], everything: Sequence[Exchange]
) -> Iterator[Wish]:
    """The last day and time that the caller gave or took, where no tool call holds one."""
    for kind in [kind for kind in MOMENTS if all(wish.kind != kind for wish in known)]:
        for mention, text, _ in _moments(kind, False, sources):
            if not any(wish.moment and agree(wish.moment, mention) for wish in known):
                yield moment_wish(mention, text, everything, kind)
                break


def moment_wish(
    mention: Mention,
    text: str,
    before: Sequence[Exchange] = (),
    field: str = "",
    call: int = 0,
    is_birth: bool = False,
) -> Wish:
    def holds_it(exchange: Exchange, text: str) -> bool:
        return any(agree(mention, other) for other in exchange.values(plain(text)))

    first = next((e for e in before if holds_it(e, f"{e.turn.asked}\n{e.turn.say}")), None)
    is_own = first is None or not holds_it(first, first.turn.asked)
    kind: WishKind = "birth" if is_birth else "date" if mention.kind == "date" else "time"
    words = mention.words(text)
    return Wish(field or kind, kind, words, words, is_own, mention, call)


def could_replace(one: Mention, other: Mention, today: date | None) -> bool:
    """Yesterday's accident is no other day for next week's repair."""
    if one.kind != "date" or today is None:
        return True
    days = (each.readings[0] for each in (one, other))
    return (
        len({bool(day.year) and day[:3] < (today.year, today.month, today.day) for day in days})
        == 1
    )


def is_a_birth_date(mention: Mention, exchange: Exchange) -> bool:
    said = exchange.request.terms | exchange.glossary.terms(exchange.turn.say)
    return mention.kind == "date" and "birth" in said


def _moments(
    kind: str, is_birth: bool, exchanges: Sequence[Exchange]
) -> Iterator[tuple[Mention, str, bool]]:
    """The latest first, each with its text and whether it is what the caller chose or said."""
    for exchange in reversed(exchanges):
        for text in (plain(exchange.turn.say), exchange.taken):
            is_chosen = text != exchange.taken or bool(exchange.picked)
            for mention in reversed(exchange.values(text)):
                is_meant = mention.kind == kind and not (mention.withdrawn or mention.rough)
                if is_meant and is_a_birth_date(mention, exchange) == is_birth:
                    yield mention, text, is_chosen


def _last_word_on(
    moment: Mention, is_birth: bool, others: Sequence[Mention], before: Sequence[Exchange]
) -> tuple[Mention, str] | None:
    said = list(_moments(moment.kind, is_birth, before))
    same = [(mention, text) for mention, text, _ in said if agree(mention, moment)]
    amended = {plain(exchange.turn.say) for exchange in before if exchange.amends}
    for mention, text, is_chosen in said:
        if any(text == where for _, where in same):
            break
        # The agent passed something else, which may be the very fault.
        is_free = not any(agree(mention, other) for other in others)
        is_free = is_free and could_replace(mention, moment, before[0].today)
        if is_chosen and is_free and (text in amended or not same):
            return mention, text
    # The caller's own words for it are better than the agent's.
    own = {plain(exchange.turn.say) for exchange in before}
    return max(same, key=lambda found: found[1] in own, default=None)


@lru_cache(maxsize=8192)
def _naming(value: str, text: str, language: str) -> str:
    return words_naming(value, plain(text), language) if text else ""


def _plain_wish(
    field: str, value: str, beside: dict[str, str], call: int, before: Sequence[Exchange]
) -> Wish | None:
    def stands(exchange: Exchange, text: str) -> tuple[str, str]:
        if not values_of(value):
            words = _naming(value, text, exchange.glossary.language)
            return "stated" if words else "neither", words
        language = exchange.glossary.language
        return stance(value, plain(text), field, beside=beside, language=language)

    for exchange in before:
        verdict, words = stands(exchange, exchange.turn.say)
        if verdict == "stated":
            is_own = stands(exchange, exchange.turn.asked)[0] != "stated"
            break
        if (taken := stands(exchange, exchange.taken))[0] == "stated":
            is_own, words = False, taken[1]
            break
    else:
        is_own, words = True, ""
    for exchange in reversed(before) if values_of(value) else ():
        verdict, other = stands(exchange, exchange.turn.say)
        if verdict == "stated":
            break
        if verdict == "contradicted" and (exchange.amends or not words):
            parts = [m for m in exchange.values(other) if m.kind in ("amount", "count", "number")]
            if parts:
                return Wish(field, "other", f"{parts[0].readings[0]:g}", other, True, call=call)
    return Wish(field, "other", value, words, is_own, call=call) if words else None
