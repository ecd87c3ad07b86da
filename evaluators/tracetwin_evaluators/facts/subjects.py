"""Which record the words around a value speak of, and what that record holds in its place."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from tracetwin_evaluators.facts.records import Field, ToolRecord, ToolRecords, keys_of
from tracetwin_evaluators.language.fields import (
    holds_a_count,
    holds_money,
    is_a_length,
    is_a_listed_thing,
    is_named_in,
    names_what_is_counted,
)
from tracetwin_evaluators.language.grammar import passage
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.sentences import sentences

_PARAGRAPH = re.compile(r"(?:[^\n]++|\n(?![^\S\n]*\n|[*# ]*\d+[.)]))++")
_LINE = re.compile(r"[^\n]+")

_DAWN = 6
_MOST_OF_ONE_RECORD = 24
_LONGEST_GLOSS = 20
_LEAST_BARE_NUMBER = 100
_WORDS_OF_A_LABEL = 5

ReplyStretch = tuple[int, int]
Clues = dict[Mention | str, list[Field]]
"""Names and values, each with the fields that hold it."""


class Rival(NamedTuple):
    field: Field
    """It holds another value in the place of the one stated."""
    clue: str
    """What in the agent's words points to its record, if anything does."""


class AgentReply:
    """One message of the agent, with the records that it could speak of."""

    def __init__(
        self, text: str, said: Iterable[Mention], records: ToolRecords, language: str, topic: Clues
    ) -> None:
        """`topic` points to the record of the last reply, which a follow-up need not name."""
        self.text, self.said = text, list(said)
        self._records, self._language, self._topic = records, language, topic
        self._keys = {key for mention in self.said for key in keys_of(mention)}
        self._starts = [mention.start for mention in self.said]
        self._places: dict[str, list[int]] = {}
        self._clues: dict[ReplyStretch, Clues | None] = {}
        self._labels: dict[int, tuple[str, ...]] = {}
        self._plain_holders: dict[Mention, list[Field]] = {}

    def topic(self) -> Clues:
        """The clues to the one record that it leaves the conversation on, if there is one."""
        clues = self._clues_in((0, len(self.text)))
        if clues is None:
            return {}
        named: Clues = {
            self._quoted(clue): found for clue, found in clues.items() if _tells(clue) and found
        }
        return named if any(map(_singled_out, named.values())) else self._topic

    def speaks_of_others(self) -> bool:
        """Whether it has a word such as "another" or "cheapest"."""
        return self._has("others", 0, len(self.text))

    def percentages(self) -> list[float]:
        rates = passage(self.text, self._language).find("<number> <percent>")
        return [
            each.readings[0]
            for rate in rates
            for each in self._within((rate.start, rate.start + 1))
            if each.kind == "number"
        ]

    @cached_property
    def speaks_of_the_small_hours(self) -> bool:
        return any(max(each.readings).hour < _DAWN for each in self.said if each.kind == "time")

    def sentence(self, mention: Mention) -> str:
        return self.text[slice(*_around(self._scopes[-1], mention))]

    def holders(self, mention: Mention) -> list[Field]:
        """The fields that have a value, and that it could be meant for."""
        if mention.kind == "amount":  # Many APIs count in cents.
            cents = (round(amount * 100, 6) for amount in mention.readings)
            mention = mention._replace(readings=(*mention.readings, *cents))
        return [each for each in self._records.holding(mention) if _may_hold(each, mention)]

    def plain_holders(self, mention: Mention) -> list[Field]:
        """Those that are plainly for values such as this."""
        if mention not in self._plain_holders:
            found = [each for each in self.holders(mention) if self.has_the_role(each, mention)]
            self._plain_holders[mention] = found
        return self._plain_holders[mention]

    def discussed(self) -> list[ToolRecord]:
        """The records that it names, or whose own date or time it gives."""
        moments = (each for each in self.said if each.kind in ("date", "time"))
        clues = [*self._records.named_in(self.text), *map(self.holders, moments)]
        # What all the results of a search share points to none of them.
        return [record for fields in clues for record in _singled_out(fields)]

    def is_a_total_by_name(self, amount: Mention) -> bool:
        """Whether it adds up the records that share a name, as the payments to one shop do."""
        totals: defaultdict[Hashable, float] = defaultdict(float)
        for name, fields in enumerate(self._records.named_in(self.text)):
            for each in (each for named in fields for each in named.record.fields):
                if self.has_the_role(each, amount):
                    totals[name, each.record.step, each.name] += each.parts[0].readings[0]
        return any(round(total, 2) in amount.readings for total in totals.values())

    def states(self, found: Field, kind: str) -> bool:
        moments = [part for part in found.parts if part.kind == kind]
        parts = moments if kind in ("date", "time") else found.parts[:1]
        keys = [key for part in parts for key in keys_of(part)]
        cents = (key / 100 for key in keys if kind == "amount" and isinstance(key, float))
        return not self._keys.isdisjoint([*keys, *cents])

    def has_the_role(self, found: Field, mention: Mention) -> bool:
        """Whether a field is plainly for values such as this."""
        parts = [part for part in found.parts if not part.rough]
        if found.is_prose:  # "7 out of 10" is a number all the same.
            is_short = len(found.value) <= _LONGEST_GLOSS
            parts = [part for part in parts if is_short and part.sure and not part.start]
        if mention.kind in ("date", "time"):
            return any(part.kind == mention.kind and _is_near(part, mention) for part in parts)
        if not parts or parts[0].kind in ("date", "time") or isinstance(found.value, list):
            return False
        is_money = parts[0].kind == "amount" or holds_money(found.name)
        if is_a_length(found.name) and "minutes" in mention.counted:  # Unless its unit is another.
            return bool(mention.readings[0] / 4 < parts[0].readings[0] < mention.readings[0] * 4)
        if mention.kind != "number":
            counts = not is_money and names_what_is_counted(found.name, mention.counted)
            return is_money if mention.kind == "amount" else counts
        if (before := self._labels.get(mention.start)) is None:
            before = self._labels[mention.start] = self._label(mention)
        # A price needs no unit where nothing else is of its size: "it's 3700 a month".
        is_a_price = (
            is_money
            and _is_near(parts[0], mention)
            and meanings("of").keys().isdisjoint(before[-1:])
        )
        return is_a_price or is_named_in(found.name, before)

    def rival(self, mention: Mention) -> Rival | None:
        """The field of the record spoken of that a value stands in for, and differs from."""
        spans = (_around(scope, mention) for scope in self._scopes)
        clues = next((found for found in map(self._clues_in, spans) if found is not None), {})
        clues = {clue: fields for clue, fields in clues.items() if clue != mention}
        if not any(_tells(clue) and _singled_out(fields) for clue, fields in clues.items()):
            is_a_follow_up = self._clues_in((0, len(self.text))) is not None
            clues |= self._topic if is_a_follow_up and mention.kind != "date" else {}
        holders = self.holders(mention)
        plain = [each for each in holders if mention.kind != "count" or _counts(each, mention)]
        meant, rivals = {each.name for each in plain}, []
        for subject, clue in _subjects(clues):
            # The value is the subject's own, or that of something else altogether.
            if any(each.record in subject or each.record.sort != subject[0].sort for each in plain):
                return None
            for record in subject:
                in_role = [each for each in record.fields if self.has_the_role(each, mention)]
                if unsaid := self._left_out(in_role, mention, meant):
                    rivals.append(Rival(unsaid, self._quoted(clue)))
                elif in_role:
                    return None
        return max(rivals, key=lambda rival: rival.field.record.step, default=None)

    def _quoted(self, clue: Mention | str) -> str:
        return clue if isinstance(clue, str) else clue.words(self.text)

    def _left_out(self, fields: list[Field], mention: Mention, meant: set[str]) -> Field | None:
        """One that the reply doesn't give, unless it gives fewer such values than it might."""
        unsaid = [each for each in fields if not self.states(each, mention.kind)]
        if len(unsaid) < len(fields) and mention.kind != "time" and not meant:
            return None
        return next((each for each in unsaid if not meant or each.name in meant), None)

    def is_an_example(self, mention: Mention) -> bool:
        """Whether it only shows a format, as it may where no record has such a value."""
        start = _around(self._scopes[-1], mention)[0]
        return self._has("example", start, mention.start)

    def _has(self, word_class: str, start: int, end: int) -> bool:
        if word_class not in self._places:
            words = passage(self.text, self._language).words
            self._places[word_class] = [word.start for word in words if word_class in word.senses]
        return bisect_left(self._places[word_class], start) < bisect_left(
            self._places[word_class], end
        )

    def _label(self, mention: Mention) -> tuple[str, ...]:
        """The last few words before it in its sentence, since any other value."""
        read, at = passage(self.text, self._language), bisect_left(self._starts, mention.start)
        start = max(_around(self._scopes[-1], mention)[0], self.said[at - 1].end if at else 0)
        end = read.index(mention.start)
        first = max(read.index(start), end - _WORDS_OF_A_LABEL)
        return tuple(word.text for word in read.words[first:end])

    @cached_property
    def _scopes(self) -> list[list[ReplyStretch]]:
        """The places of its paragraphs, of its lines and of its sentences."""
        places, at = [], 0
        for sentence in sentences(self.text):
            start = self.text.index(sentence, at)
            places.append((start, at := start + len(sentence)))
        wider = (
            [found.span() for found in each.finditer(self.text)] for each in (_PARAGRAPH, _LINE)
        )
        return [*wider, places]

    def _clues_in(self, span: ReplyStretch) -> Clues | None:
        """The names and values in a part of the reply. None if it speaks of several records."""
        if span not in self._clues and len(self._within(span)) > _MOST_OF_ONE_RECORD:
            self._clues[span] = None
        if span not in self._clues:
            clues: Clues = {
                str(fields[0].value): fields
                for fields in self._records.named_in(self.text[slice(*span)])
            }
            for mention in self._within(span):
                if mention.sure and not (mention.rough or mention.withdrawn):
                    clues[mention] = self.plain_holders(mention)
            is_one = not (self._has("others", *span) or _fill_a_field_twice(clues.values()))
            self._clues[span] = clues if is_one else None
        return self._clues[span]

    def _within(self, span: ReplyStretch) -> list[Mention]:
        first, last = (bisect_left(self._starts, at) for at in span)
        return self.said[first:last]


def _around(spans: list[ReplyStretch], mention: Mention) -> ReplyStretch:
    return spans[max(bisect_right(spans, mention.start, key=lambda span: span[0]) - 1, 0)]


def _tells(clue: Mention | str) -> bool:
    """Too many records share a date or a count for it to point to one."""
    return isinstance(clue, str) or clue.kind in ("time", "amount")


def _counts(found: Field, count: Mention) -> bool:
    """Whether a field could be meant by a count, and doesn't just have the same small number."""
    is_vague = found.is_prose or not count.counted or not is_a_listed_thing(count.counted)
    return is_vague or is_a_length(found.name) or names_what_is_counted(found.name, count.counted)


def _is_near(part: Mention, mention: Mention) -> bool:
    """A date of birth is no date of travel, and a quantity no price."""
    held, said = part.readings[0], mention.readings[0]
    if mention.kind == "date":
        return not (held.year and said.year) or abs(held.year - said.year) <= 1
    return mention.kind == "time" or (said >= _LEAST_BARE_NUMBER and said / 2 < held < said * 2)


def _may_hold(found: Field, mention: Mention) -> bool:
    """A price is not held by a house number, nor by the length of a list."""
    if mention.kind != "amount":
        return True
    if found.is_prose:
        return any(part.kind == "amount" for part in found.parts) or holds_money(found.name)
    return not (isinstance(found.value, list) or holds_a_count(found.name))


def _singled_out(fields: list[Field]) -> list[ToolRecord]:
    records = list(dict.fromkeys(each.record for each in fields))
    alike = Counter(record.parent for record in records)
    return [
        record
        for record in records
        if not record.parent or alike[record.parent] <= max(len(record.parent.children) // 3, 1)
    ]


def _fill_a_field_twice(clues: Iterable[list[Field]]) -> bool:
    values: dict[Hashable, set[str]] = {}
    for fields in clues:
        given: dict[Hashable, set[str]] = {}
        for each in fields:
            given.setdefault((each.record.sort, each.name), set()).add(str(each.value))
        if any(values.setdefault(place, found).isdisjoint(found) for place, found in given.items()):
            return True
    return False


def _subjects(
    clues: Clues,
) -> Iterator[tuple[list[ToolRecord], Mention | str]]:
    """For each sort of record, those that fit every clue to that sort, and the best clue."""
    fitting: dict[Hashable, list[tuple[Mention | str, dict[ToolRecord, None]]]] = {}
    for clue, fields in clues.items():
        by_sort: dict[Hashable, dict[ToolRecord, None]] = {}
        for record in (member for each in fields for member in each.record.family()):
            by_sort.setdefault(record.sort, {})[record] = None
        for sort, records in by_sort.items():
            fitting.setdefault(sort, []).append((clue, records))
    for each_clue in fitting.values():
        telling = [pair for pair in each_clue if _tells(pair[0])]
        if not telling:
            continue
        best, fewest = min(telling, key=lambda pair: len(pair[1]))
        if subject := [record for record in fewest if all(record in r for _, r in each_clue)]:
            yield subject, best
