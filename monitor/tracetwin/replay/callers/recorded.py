"""The caller that needs no model: it answers from the recording, by what the agent asks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from tracetwin.replay.callers.caller import GUESSES, CallerEnding, Origin, Utterance
from tracetwin.replay.callers.deciding import Decider
from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.goal import Goal
from tracetwin.replay.callers.knowledge import CallerKnowledge
from tracetwin.replay.callers.requests import Request, actions_in, read_request
from tracetwin.replay.callers.script import NEARLY_THE_SAME, Script
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, last_words
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import WORD, Terms
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.spelling import as_heard, mentions

_RAISES_SOMETHING = Act.REQUESTS | Act.INSTRUCTS | Act.AMENDS | Act.ASKS_FACT | Act.ASKS_HUMAN
_DECIDES = Act.AGREES | Act.INSTRUCTS | Act.REFUSES | Act.AMENDS | Act.WITHDRAWS
_WORDS_THAT_SHOW_A_LANGUAGE = 3


class RecordedVoice:
    def __init__(
        self,
        case: Case,
        profile: CallerProfile,
        defaults: Mapping[str, str],
        similar: Sequence[Conversation],
    ) -> None:
        self.unanswered: list[str] = []
        self.guessed: list[str] = []
        self.frustration = 0.0
        self.reached: set[str] | None = None
        """The checkpoints that a model saw reached. This voice can't tell."""
        self._glossary = glossary = case.glossary()
        today = case.now.date() if case.now else None
        exchanges = [Exchange(turn, glossary, today) for turn in case.turns]
        self.script = Script(exchanges, glossary)
        self._goal = Goal(case, exchanges, glossary)
        self._knowledge = CallerKnowledge(case, profile, self._goal, defaults, similar, glossary)
        self._decider = Decider(case, self.script, self._goal, self._knowledge, glossary)
        self._said: list[Utterance] = []
        self._heard = ""
        self._last_words = as_heard(last_words(case.conversation)) if case.conversation else None
        self._objective = profile.objective
        self._outbound = case.direction == "outbound"

    def resume(self, unused: list[int], turn: int, said: list[Utterance]) -> None:
        """Carries on in the middle of a call, whose latest utterance was this turn."""
        self.script.unused, self._said = unused, said
        self.script.drop(turn)

    async def answer(self, heard: str | None) -> Utterance | CallerEnding:
        reply = self._as_recorded(heard or "") or self._anew(heard or "")
        if isinstance(reply, Utterance):
            self._said.append(reply)
        self._heard += f"{plain(heard or '')}\n"
        return reply

    @property
    def _spoken(self) -> str:
        return plain("\n".join(each.text for each in self._said))

    def _as_recorded(self, heard: str) -> Utterance | CallerEnding | None:
        script = self.script
        if not self._said and script.unused and not (self._outbound and heard):
            return script.use(0)
        index = script.answering(heard)
        if index is not None and not self._goal.is_outdated(script.exchanges[index].turn.say):
            return script.use(index)
        # The real caller hung up on the same words.
        return "finished" if as_heard(heard) == self._last_words and not script.unused else None

    def _anew(self, heard: str) -> Utterance | CallerEnding:
        request = read_request(heard, self._glossary)
        self._keep_to_their_language()
        request = replace(request, wants=tuple(map(self._knowledge.meant, request.wants)))
        if self._said and self._wants_it_plainer(request):
            lines, last = self._knowledge.lines, self._said[-1]
            is_a_no = last.text in (lines.knows_of_none, lines.declines)
            return Utterance(lines.no, last.origin) if is_a_no else last
        if request.kind in ("open", "nothing") and not request.asks_again:
            return self._decider.choice(request, self._spoken) or self._move_on(request)
        reply = self._knowledge.correction(heard, self._spoken)
        reply = reply or self._knowledge.written_for(request) or self._respond(request)
        if reply is None and self._said and request.asks_again:
            return self._said[-1]
        if reply is None and not self._said and self.script.unused and not request.takes_yes_or_no:
            reply = self.script.use(0)
        if reply is None and not (request.is_sure or request.identifies):
            return self._move_on(request)
        reply = reply or self._guess(request)
        if reply.origin == "unknown" and request.text in self.guessed:
            self.unanswered.append(request.text)
            return "could_not_follow"
        if reply.origin in GUESSES:
            self.guessed.append(request.text)
        return reply

    def _wants_it_plainer(self, request: Request) -> bool:
        """As "Please answer yes or no" does, after a guess."""
        has_no_subject = len(request.context) < 2 and not request.seeks_consent
        has_an_or = self._glossary.listed("alternatives").occur_in(request.message)
        return self._said[-1].origin == "assumed" and has_no_subject and has_an_or

    def _keep_to_their_language(self) -> None:
        """An id or an "okay" shows none, and the agent may be speaking the wrong one."""
        own = [each.text for each in self._said if each.origin in ("recorded", "branch")]
        long = [text for text in own if len(WORD.findall(text)) >= _WORDS_THAT_SHOW_A_LANGUAGE]
        if own:
            language = self._glossary.read((long or own)[-1], "user").language
            self._knowledge.language = language or self._glossary.language

    def _respond(self, request: Request) -> Utterance | None:
        decider, spoken = self._decider, self._spoken
        if reply := decider.choice(request, spoken):
            return reply
        is_put_to_them = request.seeks_consent or request.takes_yes_or_no
        if is_put_to_them and (
            reply := decider.same_yes(request) or decider.objection(request, spoken, self._heard)
        ):
            return reply
        if request.proposes and (reply := decider.refusal(request)):
            return reply
        if request.takes_yes_or_no and not request.proposes and self._knowledge.is_theirs(request):
            return Utterance(self._knowledge.lines.yes, "stock")
        # A turn that shares only a word with "Which car, the Civic or the Golf?" is no answer.
        is_known = any(self._knowledge.stated(want, request) for want in request.wants)
        if not is_known and decider.is_left_open(request):
            return None
        parts = self._inform(request) if request.kind == "information" else []
        if request.proposes and not any(map(self._decides, parts)):
            is_asked_for = request.identifies and not request.reads_back
            kept = [part for part in parts if is_asked_for or part.origin == "recorded"]
            parts = [decider.agreement(request), *kept]
        if parts:
            origin = max((part.origin for part in parts), key=get_args(Origin).index)
            return Utterance(" ".join(part.text for part in parts), origin)
        is_a_wish = request.seeks_a_wish and not (request.seeks_a_fact or request.identifies)
        return self._wish(request) if is_a_wish or request.kind != "information" else None

    def _decides(self, part: Utterance) -> bool:
        """A turn that only gives a detail leaves the agent's proposal unanswered."""
        is_theirs = part.origin == "recorded"
        return is_theirs and bool(self._glossary.read(part.text, "user").does(_DECIDES))

    def _inform(self, request: Request) -> list[Utterance]:
        """The turn that answered the like, then whatever else is asked for and known."""
        parts, covered = self._matching_turn(request)
        said = [each.text for each in self._said]
        for want in request.wants:
            so_far = plain(" ".join(part.text for part in parts))
            if stated := self._knowledge.stated(want, request):
                is_early = want in covered and self._goal.gives_away(stated[0], self._spoken)
                if not (mentions(so_far, stated[0]) or is_early):
                    parts.append(stated[1])
            elif want not in covered and (found := self._knowledge.answer(want, request, said)):
                # A stand-in is of no use once the caller has met an "either … or".
                spare = parts and request.has_alternatives and found.origin != "recorded"
                if as_heard(found.text) not in as_heard(so_far) and not spare:
                    parts.append(found)
                    turns = self.script.exchanges
                    unsaid = [i for i in self.script.unused if turns[i].turn.say != found.text]
                    self.script.unused = unsaid
        return parts

    def _matching_turn(self, request: Request) -> tuple[list[Utterance], list[Terms]]:
        if (index := self.script.closest(request)) is None:
            return [], []
        exchange, covers = self.script.exchanges[index], self._knowledge.covers
        answered = exchange.request.wants
        covered = [want for want in request.wants if any(covers(want, had) for had in answered)]
        is_same = self.script.likeness(request, index) >= NEARLY_THE_SAME
        # A yes to the plan answers nothing else, and "the second" only the list that it was of.
        is_a_yes = exchange.says_yes and exchange.request.proposes
        is_put_to_them = request.seeks_consent or request.takes_yes_or_no
        if (is_a_yes and not is_put_to_them) or exchange.is_by_place:
            return [], []
        if not is_same and self._knowledge.tells_too_much(exchange.turn.say, request, self._spoken):
            return [], []
        # "And your email?" can be worded just like "And your name?", and is another question.
        if covered or not request.wants or (is_same and request.seeks_a_wish):
            return [self.script.use(index)], covered
        return [], []

    def _wish(self, request: Request) -> Utterance | None:
        index = self.script.closest(request)
        if index is None and (
            found := self._knowledge.answer(request.terms, request, [self._spoken])
        ):
            return found
        index = self.script.most_about(request) if index is None else index
        if index is None:
            return None
        exchange = self.script.exchanges[index]
        is_out_of_place = exchange.is_by_place or (exchange.says_yes and exchange.request.proposes)
        return None if is_out_of_place else self.script.use(index)

    def _guess(self, request: Request) -> Utterance:
        """What people say to a question that they had given no thought to."""
        lines, is_again = self._knowledge.lines, request.text in self.guessed
        if request.takes_yes_or_no:
            if self._glossary.listed("expects_yes").occur_in(request.text):
                return Utterance(lines.yes, "assumed")
            if not request.identifies:
                no = lines.declines if request.seeks_a_wish else lines.knows_of_none
                return Utterance(lines.no if is_again else no, "assumed")
        if picked := self._decider.any_choice(request):
            return Utterance(picked.text, "assumed")
        if request.seeks_a_wish and not (is_again or request.identifies):
            return Utterance(lines.does_not_mind, "assumed")
        return Utterance(lines.cannot_answer, "unknown")

    def _move_on(self, request: Request) -> Utterance | CallerEnding:
        if request.bids_farewell:
            return "finished"
        if request.asks_to_wait:
            return Utterance(self._knowledge.lines.waits, "stock")
        index = next(filter(self._is_still_to_raise, self.script.unused), None)
        if request.invites and self._is_yet_to_be_served(request, index):
            return Utterance(self._objective, "recorded")
        return "finished" if index is None else self.script.use(index)

    def _is_yet_to_be_served(self, request: Request, next_turn: int | None) -> bool:
        """An agent that greets or verifies first may only now ask what the call is about."""
        exchanges = self.script.exchanges
        if next_turn is not None and exchanges[next_turn].request.invites:
            return False
        used = (each for at, each in enumerate(exchanges) if at and at not in self.script.unused)
        is_new = sum(each.text == self._objective for each in self._said) < 2
        has_acted = self._glossary.read(self._heard + request.message, "assistant").does(
            Act.CLAIMS_DONE
        )
        return (
            bool(self._objective)
            and is_new
            and not has_acted
            and all(each.request.identifies for each in used)
        )

    def _is_still_to_raise(self, index: int) -> bool:
        """Whether a turn is more than the answer to something that wasn't said this time."""
        exchange = self.script.exchanges[index]
        said, spoken = exchange.reply, self._spoken
        is_an_answer = exchange.amends or exchange.request.seeks_a_fact
        if is_an_answer and self._goal.holds_all_of(spoken, exchange.turn.say):
            return False
        if exchange.request.kind in ("open", "nothing"):
            is_invited = exchange.request.kind == "open" or not exchange.turn.asked
            is_a_wish = is_invited and not said.does(Act.CLOSES | Act.REFUSES | Act.AGREES)
            if is_a_wish or index > self.script.latest:
                return True
        elif exchange.picked or exchange.says_yes:
            # "Yes, I'd like that" raises nothing; "Yes. I also need …" does.
            wishes = (s for s in said.that(Act.REQUESTS) if not s.does(Act.AGREES | Act.INSTRUCTS))
            return any(actions_in(s.text, self._glossary) or not exchange.picked for s in wishes)
        return "?" in exchange.turn.say or bool(said.does(_RAISES_SOMETHING))
