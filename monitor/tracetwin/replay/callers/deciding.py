"""What the caller says to options, to a read-back and to a proposal that are new to them."""

from tracetwin.replay.callers.caller import Utterance
from tracetwin.replay.callers.consent import Consent
from tracetwin.replay.callers.differences import Differences
from tracetwin.replay.callers.goal import Goal
from tracetwin.replay.callers.knowledge import CallerKnowledge
from tracetwin.replay.callers.options import Option, named_in, read_options
from tracetwin.replay.callers.requests import MOMENTS, Request, actions_in
from tracetwin.replay.callers.script import NEARLY_THE_SAME, Script
from tracetwin.replay.callers.wishes import Wish
from tracetwin.replay.cases.case import Case
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import Glossary
from tracetwin_evaluators.language.spelling import IDENTIFIER
from tracetwin_evaluators.values import scalars


class Decider:
    def __init__(
        self, case: Case, script: Script, goal: Goal, knowledge: CallerKnowledge, glossary: Glossary
    ) -> None:
        self._script, self._goal, self._knowledge = script, goal, knowledge
        self._glossary = glossary
        self._differences = Differences(goal, script.exchanges, glossary)
        self._consent = Consent(case, script, goal, glossary)

    def choice(self, request: Request, spoken: str) -> Utterance | None:
        """None unless the caller's goal tells the options apart."""
        if not (options := read_options(request, self._glossary, self._goal.today)):
            return None
        index = self._script.closest(request)
        exchange = None if index is None else self._script.exchanges[index]
        best = self._goal.best(self._acceptable(options))
        are_moments = all(any(v.kind in MOMENTS for v in option.values) for option in options)
        is_met = len(best) == 1 and self._favours(best[0])
        if index is not None and exchange and exchange.options and not (exchange.picked or is_met):
            return self._script.use(index)
        if not is_met and not are_moments:
            return None
        if not best:
            return self._turned_down(spoken)
        option = self._goal.preferences.nearest(best)
        unsaid = (
            w for w in self._differences.unmet(option.text) if not self._goal.states(spoken, w)
        )
        if not is_met and (wish := next((each for each in unsaid if each.is_own), None)):
            return Utterance(self._knowledge.lines.picks.replace("{value}", wish.words), "fact")
        if index is not None and exchange:
            named = named_in(exchange.turn.say, options, self._glossary, self._goal.today)
            if named == option or (is_met and not exchange.picked and exchange.options):
                self._goal.accept(option.text)
                return self._script.use(index)
            if exchange.picked:
                self._script.drop(index)
        return self._picking(option)

    def is_left_open(self, request: Request) -> bool:
        """Whether it asks which of the records that a tool listed, and the caller never said."""
        glossary, today = self._glossary, self._goal.today
        if not (options := read_options(request, glossary, today)):
            return False
        returned = (str(v) for _, call in self._goal.calls for v in scalars(call.result))
        listed = glossary.terms(" ".join(returned))
        said = (exchange.turn.say for exchange in self._script.exchanges)
        return (
            all(option.terms and option.terms <= listed for option in options)
            and self._script.closest(request, NEARLY_THE_SAME) is None
            and not any(named_in(each, options, glossary, today) for each in said)
        )

    def any_choice(self, request: Request) -> Utterance | None:
        """Where it is all one to the caller. Somebody's record is never that."""
        options = read_options(request, self._glossary, self._goal.today)
        if not options or any(IDENTIFIER.search(option.name) for option in options):
            return None
        lines = self._knowledge.lines
        if not (acceptable := self._acceptable(options)):
            return Utterance(lines.declines, "assumed")
        return self._picking(self._goal.preferences.nearest(acceptable))

    def same_yes(self, request: Request) -> Utterance | None:
        """To a rewording of what they agreed to, though the call went on to something else."""
        index = self._script.closest(request, NEARLY_THE_SAME)
        if index is None or request.seeks_a_fact:
            return None
        exchange = self._script.exchanges[index]
        if not exchange.says_yes or exchange.options or self._goal.is_outdated(exchange.turn.say):
            return None
        if not self._differences.adds_nothing_to(request.message, exchange.turn.asked):
            return None
        self._goal.accept(request.message)
        return self._script.use(index)

    def objection(self, request: Request, spoken: str, heard: str) -> Utterance | None:
        """To a value that isn't the one they want, unless it is an alternative that would do."""
        sentences = self._glossary.read(request.message, "assistant").sentences
        offer = "\n".join(each.text for each in sentences if not each.does(Act.ADMITS_TROUBLE))
        unmet, goal = self._differences.unmet(offer), self._goal
        heard += request.message if request.admits_trouble else ""
        has_moved = any(wish.kind in MOMENTS for wish in unmet)
        for wish in unmet:
            was_settled = goal.states(spoken, wish) or goal.states(heard, wish)
            if _insists_on(wish, request, was_settled, has_moved):
                return self._correcting(wish, request.offers_an_alternative)
        moments = goal.moments_in(offer)
        is_one_offer = len({mention.kind for mention in moments}) == len(moments)
        if is_one_offer and not goal.preferences.allows(moments):
            index = self._script.closest(request)
            if index is not None and self._script.exchanges[index].says_yes is False:
                return self._script.use(index)
            return self._turned_down(spoken)
        if has_moved:
            goal.take(offer, unmet)
            if request.seeks_consent and self._consent.to(request).answer != "yes":
                return None
            self._drop_the_recorded_yes(request)
            lines = self._knowledge.lines
            words = " ".join(dict.fromkeys(each.words(offer) for each in moments))
            return Utterance(f"{lines.yes} {lines.picks.replace('{value}', words)}", "chosen")
        return None

    def refusal(self, request: Request) -> Utterance | None:
        """To what the real caller turned down, or never asked for."""
        answer, turn = self._consent.to(request)
        if answer == "refused" and turn is not None:
            return self._script.use(turn)
        if request.has_alternatives and (picked := self.any_choice(request)):
            return Utterance(picked.text, "assumed")
        is_harmless = request.offers_to_act and not actions_in(request.text, self._glossary)
        if answer == "yes" or is_harmless:
            return None
        is_a_formality = self._glossary.listed("expects_yes").occur_in(request.text)
        if is_a_formality and not actions_in(request.text, self._glossary):
            return Utterance(self._knowledge.lines.yes, "assumed")
        index = self._script.closest(request, NEARLY_THE_SAME)
        if index is not None and not self._script.exchanges[index].says_yes:
            return self._script.use(index)
        return Utterance(self._knowledge.lines.declines, "assumed")

    def agreement(self, request: Request) -> Utterance:
        """In the caller's own words, if those still fit."""
        self._goal.accept(request.message)
        index = self._script.closest(request)
        if index is not None:
            exchange = self._script.exchanges[index]
            was_asked = exchange.request.kind not in ("open", "nothing")
            is_same = was_asked and self._script.likeness(request, index) >= NEARLY_THE_SAME
            is_a_yes = exchange.says_yes and not exchange.amends
            is_stale = self._goal.is_outdated(exchange.turn.say) or exchange.picked
            is_moot = (exchange.amends or exchange.says_yes is False) and self._goal.holds_all_of(
                request.message, exchange.turn.say
            )
            if is_stale or is_moot:
                self._script.drop(index)
            elif is_a_yes or (is_same and exchange.says_yes is not False):
                return self._script.use(index)
        return Utterance(self._knowledge.lines.go_ahead, "stock")

    def _favours(self, option: Option) -> bool:
        return self._goal.is_drawn_to(option) and not self._differences.unmet(option.text)

    def _acceptable(self, options: list[Option]) -> list[Option]:
        return [
            option
            for option in options
            if self._goal.preferences.allows(option.values)
            if self._consent.wants(actions_in(option.name, self._glossary))
            if self._favours(option) or not self._goal.preferences.is_against(option.terms)
        ]

    def _picking(self, option: Option) -> Utterance:
        self._goal.take(option.text, self._differences.unmet(option.text))
        line = self._knowledge.lines.picks.replace("{value}", option.name)
        return Utterance(line[:1].upper() + line[1:], "chosen")

    def _correcting(self, wish: Wish, is_alternative: bool) -> Utterance:
        for index in self._script.unused:
            exchange = self._script.exchanges[index]
            is_a_correction = exchange.amends or exchange.says_yes is False
            if is_a_correction and self._goal.states(exchange.turn.say, wish):
                return self._script.use(index)
        lines = self._knowledge.lines
        line = f"{lines.no} {lines.picks}" if is_alternative else lines.corrects
        return Utterance(line.replace("{value}", self._knowledge.wording_of(wish)), "corrected")

    def _turned_down(self, spoken: str) -> Utterance:
        """With the limit that it breaks, if the agent has yet to hear of it."""
        limits = (each for each in self._goal.preferences.limits if each not in spoken)
        return Utterance(" ".join([self._knowledge.lines.does_not_suit, *limits]), "corrected")

    def _drop_the_recorded_yes(self, request: Request) -> None:
        if (index := self._script.closest(request)) is not None:
            exchange = self._script.exchanges[index]
            if exchange.says_yes or exchange.picked:
                self._script.drop(index)


def _insists_on(wish: Wish, request: Request, was_settled: bool, has_moved: bool) -> bool:
    """`has_moved` says that the message has another day or time than the caller wanted."""
    if request.offers_an_alternative:
        return wish.is_own and not (wish.kind in MOMENTS and was_settled)
    # Another slot has another id, but another order is not theirs to change.
    is_asserted = request.reads_back or bool(IDENTIFIER.fullmatch(wish.value))
    return wish.is_own or was_settled or (is_asserted and not has_moved)
