"""The caller that needs no model: it answers from the recording, by what the agent asks."""

from collections.abc import Mapping, Sequence
from typing import get_args

from tracetwin.replay.callers.caller import CallerEnding, Origin, Utterance
from tracetwin.replay.callers.knowledge import CallerKnowledge, identifies
from tracetwin.replay.callers.requests import Request, read_request
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Turn, last_words
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import Terms, Weights
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.spelling import as_heard, mentions
from tracetwin_evaluators.language.wording import Lines

_ALIKE = 0.35
_NEARLY_THE_SAME = 0.6
_ON_TOPIC = 0.2
_MOST_UNANSWERED = 2
_RAISES_SOMETHING = Act.REQUESTS | Act.INSTRUCTS | Act.AMENDS | Act.ASKS_FACT | Act.ASKS_HUMAN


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
        self._glossary = glossary = case.glossary()
        self._knowledge = CallerKnowledge(profile, self._turns, defaults, similar, glossary)
        self._last_words = as_heard(last_words(case.conversation)) if case.conversation else None
        self._weights = Weights(glossary.terms(turn.asked) for turn in self._turns)
        done = [point.tool for point in profile.checkpoints if point.tool]
        self._wanted = glossary.terms(" ".join([profile.objective, *done]))
        self._outbound = case.direction == "outbound"

    def resume(self, unused: list[int], latest: int, said: Utterance) -> None:
        """Carries on in the middle of a call, whose latest turn was `said`."""
        self.unused, self._latest, self._said = unused, latest, said

    async def answer(self, heard: str | None) -> Utterance | CallerEnding:
        reply = self._choose(heard or "")
        if isinstance(reply, Utterance):
            self._said = reply
        return reply

    @property
    def _lines(self) -> Lines:
        return self._glossary.lines_after(self._said.text if self._said else "")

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
        request = read_request(heard, self._glossary)
        just_said = self._said.text if self._said else ""
        self._knowledge.lines = self._lines
        if request.text and (correction := self._knowledge.correction(heard, just_said)):
            return correction
        if request.kind in ("open", "nothing") and not request.asks_again:
            return self._move_on(request)
        reply = self._inform(request) if request.kind == "information" else self._decide(request)
        if reply is None or reply.origin != "recorded":
            reply = self._knowledge.written_for(request) or reply
        if reply is None and self._said and request.asks_again:
            reply = self._said
        if reply is None and self._said is None and self.unused:
            reply = self._use(0)
        if reply is None and not (request.is_sure or any(map(identifies, request.wants))):
            return self._move_on(request)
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
                spare = parts and request.has_alternatives and found.origin != "recorded"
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
            parts.insert(0, Utterance(self._lines.yes, "stock"))
        origin = max((part.origin for part in parts), key=get_args(Origin).index)
        return Utterance(" ".join(part.text for part in parts), origin)

    def _matching_turn(self, request: Request) -> tuple[list[Utterance], list[Terms]]:
        index, score = self._closest(request)
        if index is None or score < _ALIKE:
            return [], []
        answered = read_request(self._turns[index].asked, self._glossary).wants
        covers = self._knowledge.covers
        covered = [want for want in request.wants if any(covers(want, had) for had in answered)]
        # "And your email?" can be worded just like "And your name?", and is another question.
        if covered or not request.wants or (score >= _NEARLY_THE_SAME and request.seeks_a_wish):
            return [self._use(index)], covered
        return [], []

    def _decide(self, request: Request) -> Utterance | None:
        """Says yes to what the caller came for, unless they turned the like down."""
        index, score = self._closest(request)
        if index is not None and score >= _ALIKE:
            agrees = self._agrees(self._turns[index])
            if agrees or score >= _NEARLY_THE_SAME or not request.seeks_consent:
                return self._use(index)
        offered = request.terms if request.offers_to_act else frozenset()
        if request.seeks_consent or (offered and offered <= self._wanted):
            return Utterance(self._lines.go_ahead, "stock")
        if found := self._knowledge.answer(request.terms, request):
            return found
        return self._wish_about(request)

    def _wish_about(self, request: Request) -> Utterance | None:
        """The turn, said already or not, that says most about what the agent has laid out."""

        # Saying it again answers "what would you like?", but not an offer of something new.
        weight_of_a_repeat = 0.5 if request.kind == "information" else 0

        def bearing(index: int) -> float:
            said, similarity = (
                self._glossary.terms(self._turns[index].say),
                self._weights.similarity,
            )
            overlap = similarity(said, request.terms) + similarity(said, request.context)
            return overlap * (1 if index in self.unused else weight_of_a_repeat)

        index = max(range(len(self._turns)), key=bearing, default=None)
        if index is None or bearing(index) < _ON_TOPIC:
            return None
        if index in self.unused:
            return self._use(index)
        return Utterance(self._turns[index].say, "recorded")

    def _move_on(self, request: Request) -> Utterance | CallerEnding:
        if request.bids_farewell:
            return "finished"
        if request.asks_to_wait:
            return Utterance(self._lines.waits, "stock")
        index = self._next_initiative()
        return "finished" if index is None else self._use(index)

    def _admit_ignorance(self, request: Request) -> Utterance | CallerEnding:
        self.unanswered.append(request.text)
        if len(self.unanswered) > _MOST_UNANSWERED or self.unanswered.count(request.text) > 1:
            return "could_not_follow"
        return Utterance(self._lines.cannot_answer, "unknown")

    def _closest(self, request: Request) -> tuple[int | None, float]:
        """The unused turn that answered the most alike message, the earliest among equals."""
        scores = {index: self._likeness(request, self._turns[index]) for index in self._upcoming()}
        best = max(scores, key=scores.__getitem__, default=None)
        return best, 0 if best is None else scores[best]

    def _likeness(self, request: Request, turn: Turn) -> float:
        asked, similarity = read_request(turn.asked, self._glossary), self._weights.similarity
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
            unprompted = read_request(turn.asked, self._glossary).kind in ("open", "nothing")
            if self._raises_something(turn) or (unprompted and index > self._latest):
                return index
        return None

    def _agrees(self, turn: Turn) -> bool:
        said = self._glossary.read(turn.say, "user")
        return bool(said.does(Act.AGREES)) and not said.does(Act.AMENDS | Act.REFUSES)

    def _raises_something(self, turn: Turn) -> bool:
        said = self._glossary.read(turn.say, "user")
        if not self._agrees(turn):
            return "?" in turn.say or bool(said.does(_RAISES_SOMETHING))
        # "Yes, I'd like that" raises nothing; "Yes. I also need …" does.
        return any(not each.does(Act.AGREES | Act.INSTRUCTS) for each in said.that(Act.REQUESTS))

    def _upcoming(self) -> list[int]:
        return sorted(self.unused, key=lambda index: index < self._latest)

    def _use(self, index: int) -> Utterance:
        self.unused.remove(index)
        self._latest = index
        return Utterance(self._turns[index].say, "recorded")
