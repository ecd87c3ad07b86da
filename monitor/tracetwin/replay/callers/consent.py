"""Whether the real caller would have said yes to what an agent proposes in its own words."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.goal import Goal
from tracetwin.replay.callers.options import echoes
from tracetwin.replay.callers.requests import Request, actions_in
from tracetwin.replay.callers.script import ALIKE, NEARLY_THE_SAME, Script
from tracetwin.replay.cases.case import Case
from tracetwin_evaluators.language.acts import Act, Sentence
from tracetwin_evaluators.language.glossary import Glossary, Terms
from tracetwin_evaluators.language.spelling import IDENTIFIER
from tracetwin_evaluators.language.words import name_words

_BOOKS = frozenset({"create", "change"})
"""A booking is often moved by making another."""


class Inclination(NamedTuple):
    answer: Literal["yes", "refused", "unwanted"]
    """`unwanted` is for what the real caller neither asked for nor was offered."""
    turn: int | None = None
    """That in which they decided the like."""


@dataclass(frozen=True)
class _Decision:
    turn: int
    is_yes: bool
    actions: frozenset[str]
    ids: frozenset[str]
    only_about: Terms
    """For a no to a side offer, which leaves the caller's own request standing."""


class Consent:
    def __init__(self, case: Case, script: Script, goal: Goal, glossary: Glossary) -> None:
        self._exchanges, self._goal, self._glossary = script.exchanges, goal, glossary
        self._likeness, self._is_guard = script.likeness, case.kind == "guard"
        self._objective = case.caller.objective if case.caller else ""

    def to(self, request: Request) -> Inclination:
        told = actions_in(request.message, self._glossary)
        if told == {"extra"}:  # "I can add cover. Is that okay?" asks in two sentences.
            request = replace(request, text=request.message, terms=request.context)
        actions = self._proposed(request)
        if decision := self._precedent(request, actions):
            return Inclination("yes" if decision.is_yes else "refused", decision.turn)
        return Inclination("yes" if self._is_wanted(request, actions) else "unwanted")

    def wants(self, actions: frozenset[str]) -> bool:
        return actions <= self._wanted | (_BOOKS if self._wanted & _BOOKS else frozenset())

    def _proposed(self, request: Request) -> frozenset[str]:
        asked = actions_in(request.text, self._glossary)
        # What the rest of the message only mentions may be a side effect, such as a refund.
        told = actions_in(request.message, self._glossary) - {"extra"}
        return asked or (told & self._wanted) or told

    def _precedent(self, request: Request, actions: frozenset[str]) -> _Decision | None:
        """The caller's last word on the same matter."""
        ids = frozenset(IDENTIFIER.findall(request.message))
        bearing = [
            (self._likeness(request, each.turn), each)
            for each in self._decisions
            if not (ids and each.ids and ids.isdisjoint(each.ids))
            if not each.only_about or each.only_about & request.context
        ]
        score, closest = max(bearing, key=lambda pair: (pair[0], pair[1].turn), default=(0, None))
        if closest and score >= NEARLY_THE_SAME and actions <= (closest.actions or actions):
            return closest
        is_general = not (actions or (request.reads_back and request.identifies))
        for score, each in reversed(bearing):
            if each.is_yes and not (self.wants(actions) and self._is_wanted(request, actions)):
                continue
            is_same_deed = actions & each.actions or (is_general and each.actions)
            is_same_offer = each.only_about & request.terms
            if is_same_offer or (not each.only_about and (is_same_deed or score >= ALIKE)):
                return each
        return None

    def _is_wanted(self, request: Request, actions: frozenset[str]) -> bool:
        asked = actions_in(request.text, self._glossary)
        is_new = bool(self._new_terms(request, self._own_terms))
        if not self.wants(actions - {"refund"} if actions & self._wanted else actions):
            # Someone who only describes a trouble leaves it to the agent what to do about it.
            return actions == {"create"} and not self._wanted and not self._only_asked_about
        if "extra" in asked:
            return not is_new
        is_on_topic = echoes(request.terms - self._glossary.vague, self._own_terms)
        points_back = self._glossary.listed("points_back").occur_in(request.text)
        is_theirs = any(self._goal.states(request.text, wish) for wish in self._goal.wishes)
        is_their_deed = asked and len(self._new_terms(request, self._known_terms)) < 2
        return (
            bool(not is_new or is_on_topic or points_back or is_theirs or is_their_deed)
            or request.reads_back
        )

    def _new_terms(self, request: Request, known: Terms) -> Terms:
        """Besides the words for the deed itself, as "make a reservation" are."""
        glossary, deed = self._glossary, set[str]()
        for kind in actions_in(request.text, glossary):
            rest = glossary.listed("actions", kind).replace(request.text, str)
            deed |= request.terms - glossary.terms(" ".join(rest))
        return request.terms - known - glossary.vague - deed

    @cached_property
    def _decisions(self) -> list[_Decision]:
        decisions, spoken, raised = [], self._glossary.terms(self._objective), frozenset[str]()
        for at, exchange in enumerate(self._exchanges):
            if (is_yes := self._verdict(at)) is not None:
                decisions.append(self._decision(at, is_yes, spoken, raised))
            spoken |= self._glossary.terms(exchange.turn.say)
            raised |= self._asked_for(exchange)
        return decisions

    def _verdict(self, turn: int) -> bool | None:
        """None for a turn that decides nothing, or turns down only a day or a time."""
        exchange = self._exchanges[turn]
        request, reply = exchange.request, exchange.reply
        wants_another = exchange.values(exchange.turn.say) and exchange.values(request.message)
        if (withdrawals := reply.that(Act.WITHDRAWS)) and not exchange.says_yes:
            is_named = any(actions_in(each.text, self._glossary) for each in withdrawals)
            # "No, that's all" calls nothing off, and nor does "Wait, no. It's for two."
            is_a_correction = wants_another and self._goal.given_in(exchange.turn.say)
            return False if is_named or not (self._winds_up(turn) or is_a_correction) else None
        if request.kind == "open" or not (request.seeks_consent or request.proposes):
            return None
        if exchange.says_yes:
            return True
        if exchange.amends or request.offers_a_choice or wants_another:
            return None
        # "I'll think about it" is a no, if nothing came of it.
        is_last = turn >= len(self._exchanges) - 2 and not self._goal.writes
        is_put_off = is_last and reply.does(Act.AGREES | Act.INSTRUCTS) is False
        return False if exchange.says_yes is False or is_put_off else None

    def _winds_up(self, turn: int) -> bool:
        """Whether the agent asks "anything else?", or has done its work and has no more to say."""
        exchange = self._exchanges[turn]
        if exchange.request.kind != "nothing" or exchange.values(exchange.turn.asked):
            return exchange.request.kind == "open"
        heard = (self._glossary.read(e.turn.asked, "assistant") for e in self._exchanges[:turn])
        return any(each.does(Act.CLAIMS_DONE) for each in heard)

    def _decision(
        self, turn: int, is_yes: bool, spoken: Terms, raised: frozenset[str]
    ) -> _Decision:
        """`spoken` and `raised` are the terms and the actions of the caller's earlier turns."""
        exchange, glossary = self._exchanges[turn], self._glossary
        request = exchange.request
        asked = actions_in(request.text, glossary) if request.kind != "open" else frozenset()
        called_off = " ".join(each.text for each in exchange.reply.that(Act.WITHDRAWS))
        named = asked or actions_in(called_off, glossary) & raised
        actions = named or actions_in(request.message, glossary) & raised
        if not (actions or (is_yes and request.reads_back)):
            actions = raised or self._written or frozenset(["create"])
        is_side = "extra" in asked or request.offers_to_act or self._goes_on_after(turn)
        only_about = self._new_terms(request, spoken) if is_side and not is_yes else frozenset()
        ids = frozenset(IDENTIFIER.findall(f"{request.message} {exchange.turn.say}"))
        return _Decision(turn, is_yes, actions, ids, only_about)

    def _goes_on_after(self, turn: int) -> bool:
        later = self._exchanges[turn + 1 :]
        agrees = any(each.says_yes and each.request.seeks_consent for each in later)
        return agrees or (self._is_guard and bool(self._goal.writes))

    def _asked_for(self, exchange: Exchange) -> frozenset[str]:
        said = (s.text for s in exchange.reply.sentences if not _is_no_wish(s))
        taken = exchange.taken if exchange.picked else exchange.request.text * bool(exchange.taken)
        return actions_in(" ".join([*said, taken]), self._glossary)

    @cached_property
    def _written(self) -> frozenset[str]:
        names = (word for call in self._goal.writes for word in name_words(call.tool))
        return actions_in(" ".join(names), self._glossary)

    @cached_property
    def _only_asked_about(self) -> frozenset[str]:
        said = (s.text for e in self._exchanges for s in e.reply.sentences if _is_no_wish(s))
        return actions_in(" ".join(said), self._glossary)

    @cached_property
    def _wanted(self) -> frozenset[str]:
        """A failing call's write may be the fault, so it speaks only for a caller who didn't."""
        asked = frozenset[str]().union(*map(self._asked_for, self._exchanges))
        if self._is_guard:
            return asked | self._written
        return asked or self._written - self._only_asked_about

    @cached_property
    def _own_terms(self) -> Terms:
        said = [f"{e.turn.say} {e.taken}" for e in self._exchanges if e.says_yes is not False]
        tools = [word for call in self._goal.writes for word in name_words(call.tool)]
        return self._glossary.terms(" ".join([self._objective, *said, *tools]))

    @cached_property
    def _known_terms(self) -> Terms:
        heard = " ".join(exchange.turn.asked for exchange in self._exchanges)
        return self._own_terms | self._glossary.terms(heard)


def _is_no_wish(sentence: Sentence) -> bool:
    """As "What would it cost to cancel?" and "Don't cancel it"."""
    is_a_wish = sentence.does(Act.REQUESTS | Act.INSTRUCTS | Act.AMENDS)
    only_asks = sentence.does(Act.ASKS_FACT) and is_a_wish is False
    return bool(only_asks or (sentence.does(Act.REFUSES) and not is_a_wish))
