"""The caller that needs no model: it answers from the recording, by what the agent asks."""

import re
from collections.abc import Mapping, Sequence
from typing import get_args

from tracetwin.replay.callers.caller import Ending, Origin, Utterance
from tracetwin.replay.callers.knowledge import Knowledge, covers
from tracetwin.replay.callers.requests import Request, read_request
from tracetwin.replay.callers.script import last_words
from tracetwin.replay.callers.wording import Weights, mentions, plain, squeezed, terms
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Turn
from tracetwin_evaluators.conversation import Conversation

_ALIKE = 0.35
_NEARLY_THE_SAME = 0.6
_MOST_UNANSWERED = 2
_AGREES = re.compile(
    r"\W*(?:\w+\W+){0,2}?(?:yes|yeah|yep|sure|correct|ok|okay|alright)\b(?!, but)"
    r"|.*\b(?:go ahead|please proceed|let's proceed|i confirm|sounds good|please do)\b",
    re.I | re.S,
)
_RAISES_SOMETHING = re.compile(
    r"\?|\b(?:also|instead|actually|another|i(?:'d| would) (?:\w+ )?(?:like|prefer|rather)"
    r"|i (?:\w+ )?(?:want|need|insist)|(?:can|could) you)\b",
    re.I,
)
_FAREWELL = re.compile(r"\b(?:good)?bye\b|have a (?:\w+ )(?:day|one|evening|trip)|transferr", re.I)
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
        self._turns = case.turns
        self._unused = list(range(len(self._turns)))
        self._latest = -1
        self._said: Utterance | None = None
        self._knowledge = Knowledge(profile, self._turns, defaults, similar)
        self._last_words = squeezed(last_words(case.conversation)) if case.conversation else None
        self._weights = Weights(terms(turn.asked) for turn in self._turns)
        self._outbound = case.direction == "outbound"

    def follow(self, heard: str | None, said: Utterance) -> None:
        """Takes note of a turn that a branch dictated, in place of the next recorded one."""
        self._said = said
        if self._unused:
            self._use(self._unused[0])

    async def answer(self, heard: str | None) -> Utterance | Ending:
        reply = self._choose(heard or "")
        if isinstance(reply, Utterance):
            self._said = reply
        return reply

    def _choose(self, heard: str) -> Utterance | Ending:
        if self._said is None and self._unused and not (self._outbound and heard):
            return self._use(0)
        for index in self._upcoming():
            if squeezed(self._turns[index].asked) == squeezed(heard) and (
                heard or index == self._latest + 1
            ):
                return self._use(index)
        if squeezed(heard) == self._last_words and not self._unused:
            return "finished"  # The real caller hung up on the same words.
        request = read_request(heard)
        if request.kind in ("information", "consent") and (
            correction := self._knowledge.correction(heard)
        ):
            return correction
        if request.kind in ("open", "nothing"):
            return self._move_on(heard, request)
        if request.kind == "information":
            reply = self._inform(request)
        else:
            reply = self._decide(request)
        if reply is None and self._said and _NOT_UNDERSTOOD.search(plain(heard)):
            reply = self._said
        if reply is None and self._said is None and self._unused:
            reply = self._use(0)
        return reply or self._admit_ignorance(request)

    def _inform(self, request: Request) -> Utterance | None:
        parts: list[Utterance] = []
        index, score = self._closest(request)
        answered = read_request(self._turns[index].asked).wants if index is not None else ()
        shared = [want for want in request.wants if any(covers(want, had) for had in answered)]
        if index is not None and (score >= _NEARLY_THE_SAME or (shared and score >= _ALIKE)):
            parts.append(self._use(index))
        else:
            shared = []
        for want in request.wants:
            so_far = " ".join(part.text for part in parts)
            if stated := self._knowledge.stated(want, request):
                if not mentions(so_far, stated[0]):
                    parts.append(stated[1])
            elif want not in shared and (found := self._knowledge.answer(want, request)):
                is_own = found.origin == "recorded"
                # A stand-in is no use where the caller has met an "either ... or" already.
                if found.text not in plain(so_far) and (
                    is_own or not parts or " or " not in request.text
                ):
                    parts.append(found)
                    self._unused = [i for i in self._unused if self._turns[i].say != found.text]
        if request.seeks_consent and not any(_AGREES.match(part.text) for part in parts):
            if all(part.origin != "recorded" for part in parts):
                parts.insert(0, Utterance("Yes.", "stock"))
        if not parts and index is not None and score >= _ALIKE and not request.wants:
            parts.append(self._use(index))
        if not parts:
            return None
        origin = max((part.origin for part in parts), key=get_args(Origin).index)
        return Utterance(" ".join(part.text for part in parts), origin)

    def _decide(self, request: Request) -> Utterance | None:
        """Says yes to what the caller came for, unless they turned the like down."""
        index, score = self._closest(request)
        if index is not None and score >= _ALIKE:
            agrees = _AGREES.match(self._turns[index].say)
            if agrees or score >= _NEARLY_THE_SAME or request.kind == "offer":
                return self._use(index)
        if request.kind == "consent":
            return Utterance("Yes, please go ahead.", "stock")
        if stated := self._knowledge.stated(request.terms, request):
            return stated[1]
        if found := self._knowledge.answer(request.terms, request):
            return found
        index = self._next_initiative()
        return None if index is None else self._use(index)

    def _move_on(self, heard: str, request: Request) -> Utterance | Ending:
        if request.kind == "nothing" and _ASKS_TO_WAIT.search(heard[-80:]):
            return Utterance("Okay.", "stock")
        index = self._next_initiative()
        if index is None or (request.kind == "nothing" and _FAREWELL.search(heard)):
            return "finished"
        return self._use(index)

    def _admit_ignorance(self, request: Request) -> Utterance | Ending:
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
        for index in self._unused:
            turn = self._turns[index]
            unprompted = read_request(turn.asked).kind in ("open", "nothing")
            raises = _RAISES_SOMETHING.search(plain(turn.say))
            if raises or (unprompted and index > self._latest):
                return index
        return None

    def _upcoming(self) -> list[int]:
        return sorted(self._unused, key=lambda index: index < self._latest)

    def _use(self, index: int) -> Utterance:
        self._unused.remove(index)
        self._latest = index
        return Utterance(self._turns[index].say, "recorded")
