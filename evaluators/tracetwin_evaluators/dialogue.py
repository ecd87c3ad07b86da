"""A conversation as turns, with what each message does. A message is read when first asked for."""

import re
from bisect import bisect_left
from functools import cached_property, partial, reduce
from itertools import groupby
from operator import or_
from typing import Literal, NamedTuple

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.language.acts import Act, Reading, Sentence
from tracetwin_evaluators.language.sentences import is_question, plain
from tracetwin_evaluators.values import shown

UNKNOWN_LANGUAGE = "it is in a language that the checks can't read"
ANSWERS = Act.AGREES | Act.INSTRUCTS | Act.REFUSES | Act.WITHDRAWS | Act.AMENDS
"""The acts from which `Dialogue.answer` is made."""

_GIVES_A_DETAIL = Act(sum(act for act in Act if act >= Act.GIVES_SECRET))
_KEY = re.compile(r"(?<= )[\"'«“]?([A-HJ-Z\d]|[A-ZÀ-ÝА-Я]{2,12})\b")
_SILENCE = Reading("", (), Act(0), Act(0))


class CallerTurn(NamedTuple):
    step: int
    """A message of the caller."""
    asked: tuple[int, ...]
    """The agent's messages that it follows."""


class CallerAnswer(NamedTuple):
    """What a reply would mean, if the agent had asked whether to go ahead."""

    says: Literal["yes", "no", "neither", "unclear"]
    words: str


class Dialogue:
    """Get it with `Dialogue.of(context)`, so that all checks share its readings."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._messages = dict(context.messages())
        self._texts: dict[tuple[int, ...], str] = {}
        self._answers: dict[CallerTurn, CallerAnswer] = {}
        self._read: dict[int, Reading] = {}

    @staticmethod
    def of(context: Context) -> "Dialogue":
        return context.whole.derived(Dialogue)

    @cached_property
    def turns(self) -> list[CallerTurn]:
        turns: list[CallerTurn] = []
        asked: tuple[int, ...] = ()
        for role, run in groupby(self._messages, key=lambda step: self._messages[step].role):
            if role == "user":
                turns += [CallerTurn(step, asked) for step in run]
            else:
                asked = tuple(run)
        return turns

    def turns_before(self, step: int, most: int) -> list[CallerTurn]:
        """The latest first."""
        count = bisect_left(self.turns, (step,))
        return self.turns[max(count - most, 0) : count][::-1]

    def text(self, *steps: int) -> str:
        if steps not in self._texts:
            self._texts[steps] = "\n".join(plain(self._messages[step].content) for step in steps)
        return self._texts[steps]

    def words(self, step: int) -> str:
        """A message on one line, to quote."""
        return " ".join(self.text(step).split())

    def read(self, *steps: int) -> Reading:
        """One message, or several of one speaker as if they were one."""
        if len(steps) != 1:
            return _joined([self.read(step) for step in steps]) if steps else _SILENCE
        if (step := steps[0]) not in self._read:
            role, context = self._messages[step].role, self._context
            self._read[step] = context.reader.read(self.text(step), role, context.language)
        return self._read[step]

    def answer(self, turn: CallerTurn) -> CallerAnswer:
        if turn not in self._answers:
            self._answers[turn] = self._find_answer(turn)
        return self._answers[turn]

    def _find_answer(self, turn: CallerTurn) -> CallerAnswer:
        if key := self._key_typed(turn):
            return CallerAnswer("yes", key)
        reply = self.read(turn.step)
        answer: CallerAnswer | None = None
        for sentence in reply.sentences:
            yes, no = sentence.does(Act.AGREES), sentence.does(Act.REFUSES)
            if no and (yes or (yes is None and self._opens_with_a_yes(sentence, reply))):
                answer = answer or CallerAnswer("unclear", sentence.text)
            elif yes:
                # "No insurance. Go ahead." is a yes, and "No. Friday is fine." may not be.
                stands = not answer or answer.says != "no" or sentence.does(Act.INSTRUCTS)
                answer = CallerAnswer("yes" if stands else "unclear", sentence.text)
            elif no and (not answer or answer.says != "yes" or sentence.does(Act.WITHDRAWS)):
                answer = CallerAnswer("no", sentence.text)
        # To "Would you mind?", a no lets the agent go on.
        if (
            answer
            and answer.says == "no"
            and self.read(*turn.asked).does(Act.ASKS_OBJECTION) is not False
        ):
            return answer if reply.does(Act.WITHDRAWS) else answer._replace(says="unclear")
        if answer:
            return answer
        # A wish may be for the very thing that was offered.
        is_plain = reply.acts & ~Act.REQUESTS or reply.does(Act.AMENDS | Act.REFUSES) is None
        is_understood = reply.acts and is_plain and reply.does(Act.AGREES | Act.INSTRUCTS) is False
        return CallerAnswer("neither" if is_understood else "unclear", self.words(turn.step))

    def _opens_with_a_yes(self, sentence: Sentence, reply: Reading) -> bool:
        """As "Yes, I don't want it any more" does, and "Absolutely not" doesn't."""
        first, second, *_ = *sentence.text.split(maxsplit=2), ""
        read = partial(self._context.reader.read, role="user", usual=reply.language)
        if sentence.does(Act.AMENDS) or not read(first).does(Act.AGREES):
            return False
        return first.endswith(",") or read(second).does(Act.REFUSES) is False

    def may_say_to_go_on(self, turn: CallerTurn) -> bool:
        """Whether a no leads to an order, and so declines something else: "No, just send it"."""
        reply = self.read(turn.step)
        if reply.does(Act.WITHDRAWS | Act.AMENDS):
            return False
        if reply.does(Act.INSTRUCTS) is not False and reply.does(Act.AGREES) is not False:
            return True
        # The first word outweighs the others, so they are read without it.
        rest = "".join(self.text(turn.step).split(maxsplit=1)[1:])
        after = self._context.reader.read(rest, "user", reply.language)
        return after.does(Act.INSTRUCTS) is not False and not after.does(Act.REFUSES)

    def _key_typed(self, turn: CallerTurn) -> str:
        """The whole reply, if it is what a request such as "Reply C to confirm" asks for."""
        if not (key := self.text(turn.step).strip(" .!")).isalnum():
            return ""
        requests = self.read(*turn.asked).that(Act.ASKS_CONSENT)
        keys = [found for each in requests for found in _KEY.findall(each.text)]
        return key if keys == [key.upper()] and not self.read(turn.step).does(Act.REFUSES) else ""

    def follows_an_unread_question(self, turn: CallerTurn) -> bool:
        """Whether the agent ended on a question that is of no kind that the reader knows."""
        last = self.read(*turn.asked).sentences[-1:]
        return any(is_question(each.text) and not each.acts for each in last)

    def gives_the_go_ahead(self, turn: CallerTurn) -> bool:
        """Whether it says yes to a change, and not just to a search or a transfer."""
        if not turn.asked or not (requests := self.read(*turn.asked).that(Act.ASKS_CONSENT)):
            return False
        if self.answer(turn).says != "yes" or self.read(turn.step).does(Act.ASKS_HUMAN):
            return False
        # "It's on Friday at one" is a read-back only where it answers no question.
        is_told = all(each.text.endswith((".", "!")) for each in requests)
        if is_told and self._had_just(Act.ASKS_FACT, turn) and not self._instructs(turn):
            return False
        return requests[-1].does(Act.OFFERS_LOOKUP) is False

    def may_only_confirm_a_detail(self, turn: CallerTurn) -> bool:
        """Whether a yes to a read-back is one to a name, say, or to what is then looked up."""
        if self._instructs(turn) or self.read(*turn.asked).does(Act.READS_BACK) is False:
            return False
        following = self._context.steps[turn.step + 1 : turn.step + 2]
        calls = (each for each in following if type(each) is ToolCall and each.succeeded)
        looks_up = any(self._context.tools.effect(each.tool) == "read" for each in calls)
        return looks_up or self._had_just(_GIVES_A_DETAIL, turn)

    def _instructs(self, turn: CallerTurn) -> bool:
        return bool(self.read(turn.step).does(Act.INSTRUCTS))

    def _had_just(self, acts: Act, turn: CallerTurn) -> bool:
        """Whether the caller's turn before did one of these, and neither answered nor ordered."""
        said = (self.read(each.step) for each in self.turns_before(turn.step, 1))
        return any(each.does(acts) and not each.does(ANSWERS) for each in said)

    def why_unsure(self, question: str, acts: Act, *steps: int) -> str:
        """The reason for a skip, with the sentence that may or may not do one of these acts."""
        reading = self.read(*steps)
        if not reading.language:
            return f"can't tell whether {question}: {UNKNOWN_LANGUAGE}"
        return f"can't tell whether {question}: {quoted(reading, acts)}"


def quoted(reading: Reading, acts: Act) -> str:
    """The first sentence that does one of these, or else may, or else all of them."""
    found: list[Sentence] = reading.that(acts)
    found = found or [each for each in reading.sentences if each.does(acts) is None]
    return shown(" ".join(each.text for each in found[:1] or reading.sentences))


def _joined(readings: list[Reading]) -> Reading:
    return Reading(
        readings[-1].language if all(each.language for each in readings) else "",
        tuple(sentence for each in readings for sentence in each.sentences),
        reduce(or_, (each.acts for each in readings)),
        reduce(or_, (each.possible for each in readings)),
    )
