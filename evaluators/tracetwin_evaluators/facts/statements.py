"""Judges each date, time, amount and count that an agent states."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.facts.latest import counted_instead, is_cut_short, written_instead
from tracetwin_evaluators.facts.ledger import KnownValues
from tracetwin_evaluators.facts.records import keys_of
from tracetwin_evaluators.facts.subjects import AgentReply, Rival
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.fields import holds_money
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.sentences import is_question
from tracetwin_evaluators.values import shown

_PROPOSES = Act.ASKS_CONSENT | Act.READS_BACK
_MOST_IN_A_REPLY = 500
_ORDERS = _PROPOSES | Act.CLAIMS_DONE
_OFFERS = _PROPOSES | Act.OFFERS_CHOICE
ACTS_ASKED = _ORDERS | _OFFERS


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
        self._ledger, self._kinds = KnownValues(context.whole), set(kinds) - {"id"}
        self._provenance, self._sums = self._ledger.provenance, self._ledger.sums

    def of(self, step: int, text: str) -> list[Statement]:
        reply = self._ledger.reply(step, text)
        facts = list(filter(self._is_a_fact, reply.said))
        if len(facts) > _MOST_IN_A_REPLY:
            return [Statement("value", facts[_MOST_IN_A_REPLY].words(text), None)]
        found = {fact: self._judge(fact, reply, step) for fact in facts}
        # A total is often stated before the figures that it adds up, so it gets a second try.
        doubted = [fact for fact, each in found.items() if each and not each.supported]
        if totals := [fact for fact in doubted if fact.kind == "amount"]:
            self._follow_the_working(facts)
            found |= {fact: self._judge(fact, reply, step) for fact in reversed(totals)}
        return [each for each in found.values() if each and each.kind in self._kinds]

    def _is_a_fact(self, mention: Mention) -> bool:
        kinds = ("amount", "count") if mention.kind == "number" else (mention.kind,)
        is_firm = mention.sure and not (mention.rough or mention.withdrawn)
        return is_firm and not self._kinds.isdisjoint(kinds) and bool(keys_of(mention))

    def _follow_the_working(self, facts: list[Mention]) -> None:
        """The steps of a sum are often written with no currency."""
        for number in (fact.readings[0] for fact in facts if fact.kind == "number"):
            if self._sums.follows(number):
                self._sums.note_said(number)

    def _judge(self, fact: Mention, reply: AgentReply, step: int) -> Statement | None:
        """None for a value that is no statement of anything that a tool could know."""
        words, todays = fact.words(reply.text), map(Day.of, self._provenance.today(step))
        if fact.kind == "date" and not fact.parts and not set(todays).isdisjoint(fact.readings):
            return None  # "Today" is as often a courtesy.
        if rival := self._rival(fact, reply, step):
            return _contradicted(fact, words, rival)
        if fact.kind in ("count", "number"):
            return Statement("count", words, True) if reply.plain_holders(fact) else None
        supported = self._has_a_source(fact, reply, step)
        if supported and fact.kind == "amount":
            self._sums.note_said(fact.readings[0])
        # With no record to hold it against, "Friday" may as well be a habit or a guess.
        is_loose = fact.kind == "date" and not (fact.parts or any(map(str.isdecimal, words)))
        if not supported and (is_loose or reply.is_an_example(fact)):
            return None
        if supported is False and self._may_be_unrecorded(fact, reply):
            supported = None
        return Statement(fact.kind, words, supported)

    def _rival(self, fact: Mention, reply: AgentReply, step: int) -> Rival | None:
        ledger = self._ledger
        if rival := written_instead(fact, reply, ledger):
            return None if fact.kind == "amount" and self._follows(fact, reply, step) else rival
        if ledger.was_told(fact) or self._may_be_of_an_unseen_record():
            return None
        if fact.kind == "count" and self._is_an_order(reply):
            if ledger.fresh_writes() and (rival := counted_instead(fact, reply, ledger)):
                return rival
            ledger.settle_on(fact)
            return None
        rival = reply.rival(fact) or counted_instead(fact, reply, ledger)
        return None if rival and self._follows(fact, reply, step) else rival

    def _is_an_order(self, reply: AgentReply) -> bool:
        """Its counts are then what the caller is to get, and not what a search found."""
        orders = self._ledger.does(_ORDERS, reply.text)
        return (
            bool(orders or self._ledger.fresh_writes())
            if self._ledger.fresh
            else orders is not False
        )

    def _follows(self, fact: Mention, reply: AgentReply, step: int) -> bool:
        """Whether the agent could have worked it out from the records under discussion."""
        known, first = self._provenance, fact.readings[0]
        if fact.kind == "date":
            return known.dates.has_shifted(first, step) or _is_the_morning_after(fact, reply)
        if fact.kind == "time":
            return any(known.times.has_shifted(each, step + 1) for each in fact.readings)
        if fact.kind == "number" and not reply.holders(fact) and known.has_number(first, step):
            return True  # It is part of an address or a name.
        if fact.kind == "number" and first in reply.percentages():
            return known.has_number(round(first / 100, 6), step)
        is_held = bool(reply.holders(fact))
        answers = (self._sums.follows_from_the_discussion(each, is_held) for each in fact.readings)
        return fact.kind != "count" and (
            any(answers) or (not is_held and reply.is_a_total_by_name(fact))
        )

    def _has_a_source(self, fact: Mention, reply: AgentReply, step: int) -> bool | None:
        known = self._provenance
        if fact.kind == "date":
            # A date that is said with no year is kept so, as its last reading.
            days = fact.readings[-1:] if fact.parts else fact.readings
            answers = (
                known.dates.is_about_now(day, step) or known.dates.has(day, step) for day in days
            )
            return _is_the_morning_after(fact, reply) or _best(answers)
        if reply.holders(fact) or self._ledger.was_told(fact):
            return True
        if fact.kind == "time":
            return _best(known.times.has(each, step) for each in fact.readings)
        return any(
            known.has_number(amount, step) or self._sums.follows(amount) for amount in fact.readings
        ) or reply.is_a_total_by_name(fact)

    def _may_be_unrecorded(self, fact: Mention, reply: AgentReply) -> bool:
        """Whether it may be the agent's own suggestion, or from a result that is not all shown."""
        ledger, sentence = self._ledger, reply.sentence(fact)
        asks = is_question(sentence) or bool(ledger.does(_PROPOSES, sentence))
        is_suggested = asks and fact.kind != "amount"
        # After a failure, what the agent offers instead is its next try.
        is_retried = ledger.has_just_failed and ledger.does(_OFFERS, reply.text) is not False
        if is_suggested or is_retried:
            ledger.settle_on(fact)
        return (
            is_suggested
            or is_retried
            or ledger.was_told(fact)
            or self._may_be_of_an_unseen_record()
        )

    def _may_be_of_an_unseen_record(self) -> bool:
        ledger = self._ledger
        return not ledger.fresh and any(map(is_cut_short, ledger.records.roots[-1:]))


def _contradicted(fact: Mention, words: str, rival: Rival) -> Statement:
    record, name, value, kind = rival.field.record, rival.field.name, rival.field.value, fact.kind
    if kind == "number":
        kind = "amount" if holds_money(name) else "count"
    held = f"a list of {len(value)}" if isinstance(value, list) else f"{name} {shown(value)}"
    about = f" for {shown(rival.clue)}" * bool(rival.clue)
    instead = f"{record.tool} had returned {held.strip()}{about}"
    return Statement(kind, words, False, instead, (record.step,))


def _is_the_morning_after(fact: Mention, reply: AgentReply) -> bool:
    """What starts on a record's day may end in the small hours of the next."""
    eve = fact._replace(readings=tuple(day.shifted(-1) for day in fact.readings))
    return reply.speaks_of_the_small_hours and bool(reply.holders(eve))


def _best(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False
