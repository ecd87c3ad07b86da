"""Judges each date, time, amount and count that an agent states, in the order of its messages."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.facts.arithmetic import Sums
from tracetwin_evaluators.facts.records import Field, Record, Records, keys_of
from tracetwin_evaluators.facts.subjects import Reply, Rival
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.fields import (
    holds_money,
    is_a_listed_thing,
    names_the_results,
    names_what_is_counted,
)
from tracetwin_evaluators.language.grammar import passage
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import shown, walk

_DAWN = 6
_PROPOSES = Act.ASKS_CONSENT | Act.READS_BACK


class Statement(NamedTuple):
    kind: str
    words: str
    supported: bool | None
    """None if the trace can't say."""
    instead: str = ""
    """What a tool returned in its place."""
    evidence: tuple[int, ...] = ()


class Statements:
    """Ask for the agent's messages in order."""

    def __init__(self, context: Context, kinds: Collection[str]) -> None:
        self._context, self._kinds = context.whole, kinds
        self._provenance = self._context.derived(Provenance)
        self._records, self._sums = Records(), Sums()
        self._told: set[Hashable] = set()
        self._discussed: set[Record] = set()
        self._fresh: list[Record] = []
        """The results that have come since the caller last spoke."""
        self._has_just_failed = False
        self._read_to = 0
        for prompt in self._context.conversation.setup.prompts:
            self._told |= _keys_in_a_prompt(prompt.text, self._today(0))

    def of(self, step: int, text: str) -> Iterator[Statement]:
        self._catch_up(step)
        language = self._context.language
        reply = Reply(text, read_values(text, self._today(step), language), self._records, language)
        facts = [each for each in reply.said if self._is_a_fact(each)]
        if "amount" in self._kinds:
            for found in passage(text, language).find("(rate:<number>) <percent>"):
                self._sums.note_percentage(read_values(found.digits("rate"))[0].readings[0])
            self._discuss(reply.discussed())
        # A total is often stated before the figures that it adds up, so it gets a second try.
        first = [(fact, self._judge(fact, reply, step)) for fact in facts]
        if any(found and not found.supported and not found.instead for _, found in first):
            self._follow_the_working(facts)
        for fact, statement in reversed(first):
            if statement and not statement.supported and fact.kind == "amount":
                statement = self._judge(fact, reply, step)
            if statement:
                yield statement

    def _follow_the_working(self, facts: list[Mention]) -> None:
        """The steps of a sum are often written with no currency."""
        for number in (fact.readings[0] for fact in facts if fact.kind == "number"):
            if self._sums.follows(number, from_any=True):
                self._sums.note_said(number)

    def _today(self, step: int) -> date | None:
        return min(self._provenance.today(step), default=None)

    def _catch_up(self, end: int) -> None:
        for index, step in enumerate(self._context.steps[self._read_to : end], self._read_to):
            if type(step) is Message and step.role == "user":
                self._fresh, self._has_just_failed = [], False
                for today in self._provenance.today(index) or [None]:
                    said = read_values(step.content, today, self._context.language)
                    self._told.update(key for mention in said for key in keys_of(mention))
                for amount in (each for each in said if each.kind == "amount"):
                    self._sums.note_said(amount.readings[0])
            elif type(step) is ToolCall and not step.succeeded:
                self._has_just_failed = True
            elif type(step) is ToolCall:
                self._records.add(index, step, self._today(index))
                self._fresh.append(root := self._records.roots[-1])
                self._sums.note_returned(a for each in root.family() for _, a in _amounts(each))
                if any(each.is_prose for each in root.fields) or len(root.children) < 2:
                    self._discuss([root])
        self._read_to = end

    def _discuss(self, records: Iterable[Record]) -> None:
        for record in records:
            new = [each for each in record.family() if each not in self._discussed]
            self._discussed.update(new)
            for each in new:
                for name, amount in _amounts(each):
                    self._sums.note_discussed(amount, (each.sort, name))

    def _is_a_fact(self, mention: Mention) -> bool:
        kinds = ("amount", "count") if mention.kind == "number" else (mention.kind,)
        is_firm = mention.sure and not (mention.rough or mention.withdrawn)
        is_checked = mention.kind != "id" and any(kind in self._kinds for kind in kinds)
        return is_firm and is_checked and bool(keys_of(mention))

    def _judge(self, fact: Mention, reply: Reply, step: int) -> Statement | None:
        """None for a value that is no statement about anything that a tool could know."""
        is_told = not self._told.isdisjoint(keys_of(fact))
        if fact.kind == "date" and not fact.parts and self._is_today(fact, step):
            return None  # "Today" is as often a courtesy.
        if (
            fact.kind == "count"
            and not is_told
            and self._does(_PROPOSES | Act.CLAIMS_DONE, reply.text)
        ):
            is_told = True  # It is what was ordered, and not what some record holds.
            self._told.update(keys_of(fact))
        rival = self._written_instead(fact, reply)
        if fact.kind == "number" and self._provenance.has_number(fact.readings[0], step):
            is_told = is_told or not reply.holders(fact)  # It is part of an address or a name.
        if not (rival or is_told or self._follows(fact, reply, step)):
            rival = reply.rival(fact) or self._returned_instead(fact, reply)
        words = fact.words(reply.text)
        if rival:
            return self._contradicted(fact, words, rival)
        if fact.kind in ("count", "number"):
            is_held = any(reply.has_the_role(each, fact) for each in reply.holders(fact))
            return Statement("count", words, True) if is_held and "count" in self._kinds else None
        supported = self._has_a_source(fact, reply, step)
        if supported and fact.kind == "amount":
            self._sums.note_said(fact.readings[0])
        is_loose = fact.kind == "date" and not _names_its_day(fact, reply.text)
        if not supported and (is_loose or reply.is_an_example(fact)):
            return None
        if supported is False and self._may_be_unrecorded(fact, reply):
            supported = None
        return Statement(fact.kind, words, supported)

    def _contradicted(self, fact: Mention, words: str, rival: Rival) -> Statement | None:
        (record, name, value, *_), kind = rival.field, fact.kind
        if kind == "number":
            kind = "amount" if holds_money(name) else "count"
        held = f"a list of {len(value)}" if isinstance(value, list) else f"{name} {shown(value)}"
        about = f" for {shown(rival.clue)}" * bool(rival.clue)
        instead = f"{record.tool} had returned {held.strip()}{about}"
        return (
            Statement(kind, words, False, instead, (record.step,)) if kind in self._kinds else None
        )

    def _is_today(self, fact: Mention, step: int) -> bool:
        return any(Day.of(today) in fact.readings for today in self._provenance.today(step))

    def _has_a_source(self, fact: Mention, reply: Reply, step: int) -> bool | None:
        known = self._provenance
        if fact.kind == "date" and self._is_the_morning_after(fact, reply):
            return True
        if fact.kind == "amount":
            return bool(reply.holders(fact)) or any(
                known.has_number(amount, step) or self._sums.follows(amount, from_any=True)
                for amount in fact.readings
            )
        if fact.kind == "time":
            return bool(reply.holders(fact)) or _best(
                known.has_time(t, step) for t in fact.readings
            )
        # A date that is said with no year is kept so, as its last reading.
        days = fact.readings[-1:] if fact.parts else fact.readings
        return _best(known.is_about_now(day, step) or known.has_date(day, step) for day in days)

    def _follows(self, fact: Mention, reply: Reply, step: int) -> bool:
        """Whether the agent could have worked it out from the records under discussion."""
        if fact.kind == "date":
            return self._provenance.is_a_shifted_date(
                fact.readings[0], step
            ) or self._is_the_morning_after(fact, reply)
        if fact.kind == "time":
            return any(self._provenance.is_a_shifted_time(each, step + 1) for each in fact.readings)
        return fact.kind != "count" and any(self._sums.follows(a, False) for a in fact.readings)

    def _is_the_morning_after(self, fact: Mention, reply: Reply) -> bool:
        """What starts on a record's day may end in the small hours of the next."""
        eve = fact._replace(readings=tuple(day.shifted(-1) for day in fact.readings))
        times = (each for each in reply.said if each.kind == "time")
        return any(max(each.readings).hour < _DAWN for each in times) and bool(reply.holders(eve))

    def _written_instead(self, fact: Mention, reply: Reply) -> Rival | None:
        """What a write has just returned outranks what was asked for, or offered before it."""
        writes = [root for root in self._fresh if self._context.tools.writes(root.tool)]
        if len(writes) != 1 or fact.kind not in ("date", "time"):
            return None
        fields = [each for record in writes[0].family() for each in record.fields]
        in_role = [each for each in fields if reply.has_the_role(each, fact)]
        holders = reply.holders(fact)
        if any(reply.states(each, fact.kind) for each in in_role) or any(
            each.record.step >= writes[0].step for each in holders
        ):
            return None
        # A field that the call or an earlier record also has is no mere timestamp.
        call = self._context.steps[writes[0].step]
        assert type(call) is ToolCall
        names = {each.name for each in holders} | {at[-1] for at, _ in walk(call.args) if at}
        meant = [each for each in in_role if each.name in names]
        return (
            Rival(meant[0], "")
            if meant and self._does(Act.CLAIMS_DONE, reply.sentence(fact))
            else None
        )

    def _does(self, acts: Act, text: str) -> bool:
        context = self._context
        return bool(context.reader.read(text, "assistant", context.language).does(acts))

    def _returned_instead(self, fact: Mention, reply: Reply) -> Rival | None:
        """For a count that no name or value ties to one record, by the result just returned."""
        if fact.kind not in ("count", "number") or not self._fresh or reply.holders(fact):
            return None
        fields = [each for root in self._fresh for r in root.family() for each in r.fields]
        in_role = [each for each in fields if reply.has_the_role(each, fact)]
        if fact.kind == "count" and not in_role and len(self._fresh) == 1:
            in_role = _sizes(self._fresh[0], fact)
        is_a_sum = sum(each.parts[0].readings[0] for each in in_role) in fact.readings
        if not in_role or is_a_sum or any(reply.states(each, fact.kind) for each in in_role):
            return None
        return Rival(in_role[0], "")

    def _may_be_unrecorded(self, fact: Mention, reply: Reply) -> bool:
        """Whether it may be the agent's own suggestion, or come from results that are not shown."""
        if fact.kind != "amount" and self._does(_PROPOSES | Act.ASKS_FACT, reply.sentence(fact)):
            return True
        if self._has_just_failed and self._does(_PROPOSES | Act.OFFERS_CHOICE, reply.text):
            return True
        latest = self._records.roots[-1:]
        return not self._fresh and any(
            each.parts[0].readings[0] > len(root.children)
            for root in latest
            for each in _totals(root)
        )


def _totals(root: Record) -> list[Field]:
    """The fields in which a result says how many it found."""
    return [
        each
        for record in [root, *root.children[:1]]
        for each in record.fields
        if each.parts and each.parts[0].kind == "number" and not each.is_prose
        if names_the_results(each.name) and not isinstance(each.value, list)
    ]


def _sizes(root: Record, fact: Mention) -> list[Field]:
    """What says how many results there are. An agent may speak of fewer than a list holds."""
    if totals := _totals(root):
        return totals if fact.counted and not is_a_listed_thing(fact.counted) else []
    lists = [each for each in root.fields if isinstance(each.value, list)]
    is_of_results = "results" in fact.counted or names_what_is_counted(root.tool, fact.counted)
    exceeds = len(lists) == 1 and min(fact.readings) > len(lists[0].value)
    is_flat = not any(child.children for child in root.children)
    return lists if is_of_results and exceeds and is_flat else []


def _amounts(record: Record) -> Iterator[tuple[str, float]]:
    for each in record.fields:
        if not isinstance(each.value, list):
            is_money = holds_money(each.name) and not each.is_prose
            kinds = ("amount", "number") if is_money else ("amount",)
            yield from ((each.name, part.readings[0]) for part in each.parts if part.kind in kinds)


def _names_its_day(fact: Mention, text: str) -> bool:
    """Unlike "Friday", which may as well be a habit or a guess."""
    return bool(fact.parts or any(map(str.isdecimal, fact.words(text))))


def _best(answers: Iterator[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


@lru_cache(maxsize=64)
def _keys_in_a_prompt(prompt: str, today: date | None) -> frozenset[Hashable]:
    """Not bare numbers, of which a long prompt has every small one."""
    said = (each for each in read_values(prompt, today) if each.kind != "number")
    return frozenset(key for mention in said for key in keys_of(mention))
