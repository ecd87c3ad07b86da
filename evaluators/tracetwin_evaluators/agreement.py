"""Holds the arguments of a write against what the agent and the caller said of them."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import time
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, NamedTuple

from tracetwin_evaluators.choices import Choice, Choices
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.dialogue import Dialogue
from tracetwin_evaluators.identifiers import looks_like_an_id, may_name_an_id
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.fields import holds_money, values_of
from tracetwin_evaluators.language.mention import Kind
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import is_entry
from tracetwin_evaluators.language.stance import Stance, agree, stance
from tracetwin_evaluators.language.times import lengths_of_time
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import field_at, is_scalar, shown, walk

_NEITHER = Stance("neither")
_PROPOSES = Act.ASKS_CONSENT | Act.OFFERS_CHOICE
_MOST_DETAILS = 40
_MOST_RIVALS = 20
_MOST_TURNS = 20
_LONGEST_FLAG = 3
"""In characters. A value such as "yes" or "2" may be said by chance."""
_LONGEST_DETAIL = 80
"""A longer text is a note, which nobody reads back word for word."""
_STEM = 3
_DAY = re.compile(r"\d{4}-\d\d-0?(\d+)$")
_ZEROS = str.maketrans("123456789", "0" * 9)
_LAST_DIGITS = re.compile(r"\d{4}$")


class Detail(NamedTuple):
    field: str
    value: str | float
    kind: Literal["id", "name", "quantity", "share"]
    """A share is one of several amounts, which no price that was said need equal."""
    is_listed: bool

    def __str__(self) -> str:
        return f"{self.field} {shown(self.value)}"


class Difference(NamedTuple):
    detail: Detail
    agreed: str
    """The words that gave another value."""
    step: int


class Agreement:
    """What was said of one call. Steps that are given together are read as one text."""

    def __init__(self, context: Context, step: int, call: ToolCall) -> None:
        self._context, self._step, self._args = context.whole, step, call.args
        self._dialogue = Dialogue.of(context)
        self._stances: dict[tuple[object, ...], Stance] = {}

    @cached_property
    def details(self) -> list[Detail]:
        return _details(self._args)

    def states(self, steps: Sequence[int], detail: Detail) -> bool:
        return bool(steps) and self._stance(detail, steps).verdict == "stated"

    def named_in(self, steps: Sequence[int]) -> set[Detail]:
        return {each for each in self.details if self.states(steps, each)}

    def offered_in(self, steps: Sequence[int]) -> list[Detail]:
        """Those that a text gives beside another that could have been chosen in its place."""
        text, language = self._dialogue.text(*steps), self._context.language_of_values
        kinds = Counter(each.kind for each in read_values(text, None, language))
        return [each for each in self.details if self._is_offered(each, steps, kinds)]

    def _is_offered(self, detail: Detail, steps: Sequence[int], kinds: Counter[Kind]) -> bool:
        if detail.kind == "quantity":
            parts = (part for part in values_of(detail.value) if part.kind in ("date", "time"))
            return any(kinds[part.kind] > 1 for part in parts) and self.states(steps, detail)
        if detail.kind == "share" or (choice := self._choice_of(detail)) is None:
            return False
        ours = _details(choice.record)
        return any(
            self._singles_out(steps, ours, theirs) and self._singles_out(steps, theirs, ours)
            for theirs in map(_details, choice.rivals[:_MOST_RIVALS])
        )

    def _singles_out(self, steps: Sequence[int], record: list[Detail], other: list[Detail]) -> bool:
        return any(self.states(steps, each) for each in _telling(record, other))

    def is_picked(self, steps: Sequence[int], detail: Detail) -> bool:
        """Whether a text gives it, or something that only its record has."""
        found = self._stance(detail, steps)
        if found.verdict == "neither" and detail.kind != "quantity":
            found = self._by_its_rivals(detail, steps)
        return found.verdict == "stated"

    def new_in(self, later: Sequence[int], earlier: Sequence[int]) -> Detail | None:
        """A date, time or number that the later messages give, and the earlier ones don't."""
        new = (d for d in self.details if d.kind == "quantity" and self.states(later, d))
        return next((each for each in new if not self.states(earlier, each)), None)

    def corrected(self, asked: Sequence[int], reply: int) -> bool:
        """Whether the reply gives another value in the place of one that was put to the caller."""
        found = self.difference([asked])
        return found is not None and self._stance(found.detail, [reply]).verdict != "neither"

    def difference(self, said: Sequence[Sequence[int]]) -> Difference | None:
        """A value that is not the one given. Of the texts, the first that speaks of it decides."""
        for detail in self.details:
            if detail.kind == "share" or (detail.kind != "id" and detail.value in self._kept):
                continue
            if detail.kind == "name" and self._choice_of(detail) is None:
                continue  # Only a rival can contradict a name.
            # An id stays agreed, however many others follow it.
            if detail.kind == "id" and any(self.states(steps, detail) for steps in said):
                continue
            for steps in said:
                found = self._stance(detail, steps)
                if found.verdict == "neither" and detail.kind != "quantity":
                    found = self._by_its_rivals(detail, steps)
                if found.verdict == "contradicted" and not self._needs_no_read_back(detail):
                    return Difference(detail, found.words, steps[-1])
                if found.verdict != "neither":
                    break
        return None

    def may_be_of_something_else(self, found: Difference) -> bool:
        """Whether the words that differ may give a fee, a deadline, a starting point or no week."""
        # Counted from today, "Friday" is the next one, but the talk may be of a later week.
        if _names_its_weekday(found):
            return True
        return self._is_worked_out_from(found) or (
            self._is_an_aside(found) and self._is_the_callers_own(found.detail)
        )

    def _is_worked_out_from(self, found: Difference) -> bool:
        """As 15:00 is from "2 pm, an hour later", and three bags from two and "one more"."""
        written, said = values_of(found.detail.value), read_values(found.agreed)
        if not (written and said):
            return False
        value, other = written[-1].readings[0], said[0].readings[0]
        if isinstance(value, float) and isinstance(other, float):
            return said[0].kind == "count" and value - other in self._kept
        lengths = lengths_of_time(self._dialogue.text(found.step))
        if isinstance(value, time) and isinstance(other, time):
            apart = (value.hour - other.hour) * 60 + value.minute - other.minute
            return abs(apart) in lengths
        return False

    def _is_an_aside(self, found: Difference) -> bool:
        """Whether it is in a whole sentence beside a request that reads nothing back."""
        said = self._dialogue.read(found.step)
        if not said.does(Act.ASKS_CONSENT) or said.does(Act.READS_BACK | Act.ADMITS_TROUBLE):
            return False
        holders = (each for each in said.sentences if found.agreed in each.text)
        return not any(each.does(_PROPOSES) or is_entry(each.text) for each in holders)

    def _is_the_callers_own(self, detail: Detail) -> bool:
        """Whether it is the last such value that the caller gave."""
        turns = self._dialogue.turns_before(self._step, _MOST_TURNS)
        verdicts = (self._stance(detail, [turn.step]).verdict for turn in turns)
        return next((each for each in verdicts if each != "neither"), "") == "stated"

    def _needs_no_read_back(self, detail: Detail) -> bool:
        """It is unchanged, or one of a list's many dates and numbers, and the caller's own."""
        if detail.is_listed and detail.kind == "quantity":
            turns = self._dialogue.turns_before(self._step, _MOST_TURNS)
            if any(self.states([turn.step], detail) for turn in turns):
                return True
        return detail.value in self._kept

    def _stance(self, detail: Detail, steps: Sequence[int], rivals: Sequence[str] = ()) -> Stance:
        if (key := (detail, *steps, *rivals)) not in self._stances:
            self._stances[key] = self._find_stance(detail, steps, rivals)
        return self._stances[key]

    def _find_stance(self, detail: Detail, steps: Sequence[int], rivals: Sequence[str]) -> Stance:
        """Reading values is dear, so only the lines that could decide are read."""
        text, value = self._dialogue.text(*steps), str(detail.value)
        lower = text.lower()
        if len(value) > _LONGEST_FLAG and _has_word(lower, value.lower()):
            return Stance("stated", value)
        if detail.kind == "name":
            names = [each for each in (value, *rivals) if each[:_STEM].lower() in lower]
            return self._read(detail, text, names) if names else _NEITHER
        if detail.kind == "id":
            if (digits := _LAST_DIGITS.search(value)) and digits[0] in text:
                return Stance("stated", digits[0])
            may_be_said = self._context.conversation.spoken or _shape(
                value.lower().lstrip("#")
            ) in _shape(lower)
            return self._read(detail, text) if may_be_said else _NEITHER
        if "\n" in text:
            lines = [line for line in text.split("\n") if _is_a_cue(detail, line)]
            for found in (self._read(detail, line) for line in lines):
                if found.verdict == "stated":
                    return found
            # What these lines leave open, the rest won't settle, but it may clear the value.
            if lines and not _DAY.match(value) and self._read(detail, "\n".join(lines)) == _NEITHER:
                return _NEITHER
        return self._read(detail, text)

    def _read(self, detail: Detail, text: str, rivals: Sequence[str] = ()) -> Stance:
        """It is contradicted only if it is so whichever day it was for the caller."""
        found, language = _NEITHER, self._context.language_of_values
        days = sorted(self._context.derived(Provenance).today(self._step))
        for today in days or (None,):
            read = partial(
                stance,
                detail.value,
                text,
                detail.field,
                rivals=rivals,
                today=today,
                language=language,
            )
            if (found := read()).verdict == "contradicted":
                others = (each for each in self.details if each.value != detail.value)
                found = read(beside={str(each): each.value for each in others})
            if found.verdict != "contradicted":
                break
        return found

    def _by_its_rivals(self, detail: Detail, steps: Sequence[int]) -> Stance:
        """Whether the text is about another of the things that a tool had offered."""
        if (choice := self._choice_of(detail)) is None:
            return _NEITHER
        own = {each.value for each in self.details}
        rivals = [each for each in choice.rivals if each[choice.field] not in own][:_MOST_RIVALS]
        if detail.kind == "name":
            names = [str(each[choice.field]) for each in rivals]
            return self._stance(detail, steps, [n for n in names if len(n) > _LONGEST_FLAG])
        # Nobody says an id such as a slot's, so what its record holds stands for it.
        found, ours = _NEITHER, _details(choice.record)
        for rival in rivals:
            all_theirs = _details(rival)
            if self._singles_out(steps, ours, all_theirs):
                found = Stance("stated")
                continue
            theirs = _telling(all_theirs, ours)
            given = (self._stance(each, steps) for each in theirs if each.value not in self._in_use)
            words = [each.words for each in given if each.verdict == "stated"]
            if len(words) * 2 > max(sum(each.kind != "id" for each in theirs), 1):
                return Stance("contradicted", ", ".join(words))
        return found

    def _choice_of(self, detail: Detail) -> Choice | None:
        field = None if detail.kind == "id" else detail.field
        return self._context.derived(Choices).of(detail.value, field, self._step)

    @cached_property
    def _in_use(self) -> set[Any]:
        """The values that the call has another use for, as the colour of what is given back."""
        chosen = (self._choice_of(each) for each in self.details if each.kind == "id")
        records = [self._args, *(each.record for each in chosen if each)]
        return {value for _, value in walk(records) if is_scalar(value)}

    @cached_property
    def _kept(self) -> set[Any]:
        """What the record that it changes already holds: only changes are read back."""
        subject = next((each for each in self.details if each.kind == "id"), None)
        if subject is None:
            return set()
        record = self._context.derived(Choices).record(subject.field, subject.value, self._step)
        return {value for _, value in walk(record) if is_scalar(value)} - {subject.value}


def _names_its_weekday(found: Difference) -> bool:
    written = (each for each in values_of(found.detail.value) if each.kind == "date")
    said = [each for each in read_values(found.agreed) if each.kind == "date"]
    return any(agree(day, each) for day in written for each in said if each.readings[0].weekday)


def _details(value: Any) -> list[Detail]:
    found = (
        _detail(field_at(at), leaf, int in map(type, at))
        for at, leaf in walk(value)
        if is_scalar(leaf) and 0 < len(str(leaf)) <= _LONGEST_DETAIL
    )
    return list(dict.fromkeys(found))[:_MOST_DETAILS]


@lru_cache(maxsize=4096, typed=True)
def _detail(field: str, value: str | float, is_listed: bool) -> Detail:
    if may_name_an_id(field):
        return Detail(field, value, "id", is_listed)
    if values_of(value):
        is_a_share = is_listed and holds_money(field)
        return Detail(field, value, "share" if is_a_share else "quantity", is_listed)
    return Detail(field, value, "id" if looks_like_an_id(str(value)) else "name", is_listed)


def _telling(record: list[Detail], other: list[Detail]) -> list[Detail]:
    """What tells a record from another."""
    shared = {each.value for each in other}
    details = (d for d in record if d.value not in shared and not may_name_an_id(d.field))
    return [each for each in details if len(str(each.value)) > _LONGEST_FLAG]


def _has_word(text: str, word: str) -> bool:
    at = text.find(word)
    while at >= 0:
        end = at + len(word)
        if not (text[at - 1 : at].isalnum() or text[end : end + 1].isalnum()):
            return True
        at = text.find(word, end)
    return False


def _shape(text: str) -> str:
    return text.translate(_ZEROS)


def _is_a_cue(detail: Detail, line: str) -> bool:
    """Whether a line has a date's day, or else the word for what the field counts."""
    if day := _DAY.match(str(detail.value)):
        return day[1] in line
    return "".join(name_words(detail.field)[-1:])[:_STEM] in line.lower()
