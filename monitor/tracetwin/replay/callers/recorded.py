"""The caller that needs no model: it answers from the recording, by what the agent asks."""

import re
from collections.abc import Mapping, Sequence
from typing import get_args

from tracetwin.replay.callers.caller import CallerEnding, Origin, Utterance
from tracetwin.replay.callers.knowledge import CallerKnowledge, covers, identifies
from tracetwin.replay.callers.requests import Request, bids_farewell, read_request
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Turn, last_words
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.sentences import plain, sentences
from tracetwin_evaluators.language.spelling import as_heard, mentions
from tracetwin_evaluators.language.terms import Terms, Weights, terms

_ALIKE = 0.35
_NEARLY_THE_SAME = 0.6
_ON_TOPIC = 0.2
_MOST_UNANSWERED = 2
_AGREES = re.compile(
    r"\W*(?:\w+\W+){0,2}?(?:yes|yeah|yep|sure|correct|ok|okay|alright)\b(?!, but)"
    r"|.*\b(?:go ahead|please proceed|let's proceed|i confirm|sounds (?:good|great)|please do)\b",
    re.I | re.S,
)
_RAISES_SOMETHING = re.compile(
    r"\?|\b(?:also|instead|actually|another|i(?:'d| would) (?:\w+ )?(?:like|prefer|rather)"
    r"|i (?:\w+ )?(?:want|need|insist)|(?:can|could) you)\b",
    re.I,
)
_ADDS_SOMETHING = re.compile(r"\b(?:also|another|one more)\b", re.I)
_OFFERS_TO_ACT = re.compile(r"\b(?:like|want) (?:me |us )?to\b")
_ASKS_TO_WAIT = re.compile(r"\b(?:moment|hold on|please hold|bear with|let me (?!know))", re.I)
_NOT_UNDERSTOOD = re.compile(
    r"didn't (?:quite )?(?:catch|get|hear|understand)|(?:say|repeat) that|come again|pardon", re.I
)


class RecordedVoice:
    def __init__(
        self,
        case: Case,
        profile: CallerProfile,
        defaults: Mapping[str, str],
        similar: Sequence[Conversation],
    ) -> None:
        self.unanswered: list[str] = []
        self.frustration = 0.0
        self.reached: set[str] | None = None
        """The checkpoints that a model saw reached. This voice can't tell."""
        self._turns = case.turns
        self.unused = list(range(len(self._turns)))
        self._latest = -1
        self._said: Utterance | None = None
        self._knowledge = CallerKnowledge(profile, self._turns, defaults, similar)
        self._last_words = as_heard(last_words(case.conversation)) if case.conversation else None
        self._weights = Weights(terms(turn.asked) for turn in self._turns)
        done = [point.tool for point in profile.checkpoints if point.tool]
        self._wanted = terms(" ".join([profile.objective, *done]))
        self._outbound = case.direction == "outbound"

    def resume(self, unused: list[int], latest: int, said: Utterance) -> None:
        """Carries on in the middle of a call, whose latest turn was `said`."""
        self.unused, self._latest, self._said = unused, latest, said

    async def answer(self, heard: str | None) -> Utterance | CallerEnding:
        reply = self._choose(heard or "")
        if isinstance(reply, Utterance):
            self._said = reply
        return reply

    def _choose(self, heard: str) -> Utterance | CallerEnding:
        if self._said is None and self.unused and not (self._outbound and heard):
            return self._use(0)
        for index in self._upcoming():
            if as_heard(self._turns[index].asked) == as_heard(heard) and (
                heard or index == self._latest + 1
            ):
                return self._use(index)
        if as_heard(heard) == self._last_words and not self.unused:
            return "finished"  # The real caller hung up on the same words.
        request = read_request(heard)
        just_said = self._said.text if self._said else ""
        if request.text and (correction := self._knowledge.correction(heard, just_said)):
            return correction
        if request.kind in ("open", "nothing"):
            return self._move_on(heard, request)
        reply = self._inform(request) if request.kind == "information" else self._decide(request)
        if reply is None or reply.origin != "recorded":
            reply = self._knowledge.written_for(request) or reply
        if reply is None and self._said and _NOT_UNDERSTOOD.search(plain(heard)):
            reply = self._said
        if reply is None and self._said is None and self.unused:
            reply = self._use(0)
        return reply or self._admit_ignorance(request)

    def _inform(self, request: Request) -> Utterance | None:
        """The turn that answered the like, then whatever else is asked for and known."""
        parts, covered = self._matching_turn(request)
        for want in request.wants:
            so_far = plain(" ".join(part.text for part in parts))
            if stated := self._knowledge.stated(want, request):
                if not mentions(so_far, stated[0]):
                    parts.append(stated[1])
            elif want not in covered and (found := self._knowledge.answer(want, request)):
                # A stand-in is of no use once the caller has met an "either … or".
                spare = parts and " or " in request.text and found.origin != "recorded"
                if plain(found.text) not in so_far and not spare:
                    parts.append(found)
                    self.unused = [i for i in self.unused if self._turns[i].say != found.text]
        if not parts:
            needs_a_fact = request.seeks_a_fact or any(map(identifies, request.wants))
            is_decision = request.seeks_consent or request.seeks_a_wish
            return self._decide(request) if is_decision and not needs_a_fact else None
        if (
            request.seeks_consent
            and not request.seeks_a_fact
            and all(part.origin != "recorded" for part in parts)
        ):
            parts.insert(0, Utterance("Yes.", "stock"))
        origin = max((part.origin for part in parts), key=get_args(Origin).index)
        return Utterance(" ".join(part.text for part in parts), origin)

    def _matching_turn(self, request: Request) -> tuple[list[Utterance], list[Terms]]:
        index, score = self._closest(request)
        if index is None or score < _ALIKE:
            return [], []
        answered = read_request(self._turns[index].asked).wants
        covered = [want for want in request.wants if any(covers(want, had) for had in answered)]
        # "And your email?" can be worded just like "And your name?", and is another question.
        if covered or not request.wants or (score >= _NEARLY_THE_SAME and request.seeks_a_wish):
            return [self._use(index)], covered
        return [], []

    def _decide(self, request: Request) -> Utterance | None:
        """Says yes to what the caller came for, unless they turned the like down."""
        index, score = self._closest(request)
        if index is not None and score >= _ALIKE:
            agrees = _AGREES.match(self._turns[index].say)
            if agrees or score >= _NEARLY_THE_SAME or not request.seeks_consent:
                return self._use(index)
        offered = request.terms if _OFFERS_TO_ACT.search(request.text) else frozenset()
        if request.seeks_consent or (offered and offered <= self._wanted):
            return Utterance("Yes, please go ahead.", "stock")
        if found := self._knowledge.answer(request.terms, request):
            return found
        return self._wish_about(request)

    def _wish_about(self, request: Request) -> Utterance | None:
        """The turn, said already or not, that says most about what the agent has laid out."""

        # Saying it again answers "what would you like?", but not an offer of something new.
        weight_of_a_repeat = 0.5 if request.kind == "information" else 0

        def bearing(index: int) -> float:
            said, similarity = terms(self._turns[index].say), self._weights.similarity
            overlap = similarity(said, request.terms) + similarity(said, request.context)
            return overlap * (1 if index in self.unused else weight_of_a_repeat)

        index = max(range(len(self._turns)), key=bearing, default=None)
        if index is None or bearing(index) < _ON_TOPIC:
            return None
        if index in self.unused:
            return self._use(index)
        return Utterance(self._turns[index].say, "recorded")

    def _move_on(self, heard: str, request: Request) -> Utterance | CallerEnding:
        if bids_farewell(heard):
            return "finished"
        if request.kind == "nothing" and _ASKS_TO_WAIT.search(
            "".join(sentences(plain(heard))[-1:])
        ):
            return Utterance("Okay.", "stock")
        index = self._next_initiative()
        return "finished" if index is None else self._use(index)

    def _admit_ignorance(self, request: Request) -> Utterance | CallerEnding:
        self.unanswered.append(request.text)
        if len(self.unanswered) > _MOST_UNANSWERED or self.unanswered.count(request.text) > 1:
            return "could_not_follow"
        return Utterance("Sorry, I can't answer that.", "unknown")

    def _closest(self, request: Request) -> tuple[int | None, float]:
        """The unused turn that answered the most alike message, the earliest among equals."""
        scores = {index: self._likeness(request, self._turns[index]) for index in self._upcoming()}
        best = max(scores, key=scores.__getitem__, default=None)
        return best, 0 if best is None else scores[best]

    def _likeness(self, request: Request, turn: Turn) -> float:
        asked, similarity = read_request(turn.asked), self._weights.similarity
        same_kind = asked.kind == request.kind or (asked.seeks_consent and request.seeks_consent)
        return (
            0.45 * similarity(request.terms, asked.terms)
            + 0.4 * similarity(request.context, asked.context)
            + 0.15 * same_kind
        )

    def _next_initiative(self) -> int | None:
        """The next turn that is more than the answer to a question which wasn't put this time."""
        for index in self.unused:
            turn = self._turns[index]
            unprompted = read_request(turn.asked).kind in ("open", "nothing")
            # "Yes, I'd like that" raises nothing; "Yes, and I also need …" does.
            sign = _ADDS_SOMETHING if _AGREES.match(turn.say) else _RAISES_SOMETHING
            if sign.search(plain(turn.say)) or (unprompted and index > self._latest):
                return index
        return None

    def _upcoming(self) -> list[int]:
        return sorted(self.unused, key=lambda index: index < self._latest)

    def _use(self, index: int) -> Utterance:
        self.unused.remove(index)
        self._latest = index
        return Utterance(self._turns[index].say, "recorded")
