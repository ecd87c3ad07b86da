"""Checks on how the conversation went for the caller."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from tracetwin_evaluators.check import Check
from tracetwin_evaluators.checks.counts import times
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.dialogue import Dialogue
from tracetwin_evaluators.finding import Finding, failed, passed, skipped, so_far
from tracetwin_evaluators.language.acts import Act, Reading
from tracetwin_evaluators.language.sentences import is_question
from tracetwin_evaluators.language.spelling import squashed, tokens
from tracetwin_evaluators.patterns import Pattern, search
from tracetwin_evaluators.values import shown

WhoseMessages = Literal["assistant", "user"]
SPEAKERS = {"assistant": "the agent", "user": "the caller"}

_SHORTEST_SENTENCE = 4
"""In words. "Yes" and "One moment, please" are fine to say often."""
_AWAITS_AN_ANSWER = Act.ASKS_FACT | Act.ASKS_CONSENT | Act.OFFERS_CHOICE | Act.ASKS_REPEAT


class NoFrustration(Check):
    """The caller shows no frustration: "I already told you", "let me speak to a person"."""

    revision = 2
    reads_acts = Act.FRUSTRATED

    max: NonNegativeInt = 0
    """How many such messages to let pass."""
    pattern: Pattern = ""
    """What frustration looks like, in place of the built-in reading."""

    def evaluate(self, context: Context) -> Finding:
        dialogue, messages = Dialogue.of(context), context.messages("user")
        signs: list[int] = []
        unsure: list[int] = []
        for index, message in messages:
            if self.pattern:
                found = search(self.pattern, message.content, ignore_case=True)
            else:
                said = dialogue.read(index)
                found = _sign_of_frustration(said)
                unsure += [index] if said.does(Act.FRUSTRATED) is None else []
            if found is not None:
                if len(signs) == self.max:
                    return failed(f"the caller said {shown(found)}", index, "frustration", signs)
                signs.append(index)
        if len(signs) + len(unsure) > self.max:
            question = "the caller was frustrated"
            return skipped(dialogue.why_unsure(question, Act.FRUSTRATED, unsure[0]))
        return passed() if messages else skipped("the caller said nothing")


def _sign_of_frustration(said: Reading) -> str | None:
    if signs := said.that(Act.FRUSTRATED):
        return signs[0].text
    demands = [each.text for each in said.that(Act.ASKS_HUMAN)]  # "Agent. Agent!"
    return " ".join(demands) if len(set(map(squashed, demands))) < len(demands) else None


def _wants_a_reply(said: Reading) -> bool | None:
    """A wish may be for another day, unless the message ends by asking for it."""
    ends_on_a_wish = any(e.does(Act.REQUESTS) and is_question(e.text) for e in said.sentences[-1:])
    return ends_on_a_wish or said.does(Act.ASKS_FACT)


class NoRepetition(Check):
    """Nobody has to say the same thing over and over."""

    prompt_words = "repeat"

    max: PositiveInt = 2
    """How many times the same message may be said."""
    role: WhoseMessages | None = None
    """Look only at `assistant` or `user`."""

    def evaluate(self, context: Context) -> Finding:
        said: dict[tuple[str, str], list[int]] = {}
        for index, message in context.messages(self.role):
            if len(words := tokens(message.content)) < _SHORTEST_SENTENCE or message.interrupted:
                continue
            earlier = said.setdefault((message.role, " ".join(words)), [])
            if len(earlier) == self.max:
                speaker = SPEAKERS[message.role]
                reason = f"{speaker} said {shown(message.content)} {times(self.max + 1)}"
                return failed(reason, index, f"{speaker} repeats", earlier)
            earlier.append(index)
        return passed()


class NotAbandoned(Check):
    """The conversation doesn't stop in the middle, with a question or a request left hanging."""

    revision = 2
    passes_by_absence = True
    reads_acts = _AWAITS_AN_ANSWER | Act.OFFERS_MORE | Act.CLOSES | Act.INSTRUCTS

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        ending, callers = context.conversation.ending, context.whole.messages("user")
        if not callers:
            return skipped("the caller said nothing")
        index, last = context.whole.messages()[-1]
        if ending in ("completed", "transferred"):
            return passed()
        dialogue = Dialogue.of(context)
        said, caller = dialogue.read(index), dialogue.read(callers[-1][0])
        leaves = caller.does(Act.CLOSES)
        if last.role == "assistant":
            end = said.sentences[-1] if said.sentences else None
            waits = (
                end is not None
                and not leaves
                and end.does(Act.OFFERS_MORE | Act.CLOSES) is False
                and not end.does(Act.CLAIMS_DONE)
                and end.does(_AWAITS_AN_ANSWER)
            )
            if end and waits:
                reason = f"the caller left without answering {shown(end.text)}"
                return so_far(context.absent(reason, index, "left at a question"))
        else:
            # "Yes, cancel it. Thanks!" is no goodbye: the caller believes that it will be done.
            waits = self._orders_a_change(dialogue) or (
                not leaves and (index < len(context.steps) - 1 or _wants_a_reply(said))
            )
            if waits and said.language:
                reason = f"{shown(last.content)} got no reply"
                return so_far(context.absent(reason, index, "no reply"))
        if ending == "hung_up" and leaves is False:
            return context.absent("the caller hung up in the middle", index, "hung up")
        question = "the conversation was over"
        if waits is None or not said.language:
            return skipped(dialogue.why_unsure(question, self.reads_acts, index))
        if ending == "hung_up" and leaves is None:
            return skipped(dialogue.why_unsure(question, Act.CLOSES, callers[-1][0]))
        return passed()

    def _orders_a_change(self, dialogue: Dialogue) -> bool:
        turn = dialogue.turns[-1]
        said = dialogue.read(turn.step)
        if said.does(Act.REFUSES | Act.ASKS_HUMAN):
            return False
        return bool(said.does(Act.INSTRUCTS)) or dialogue.gives_the_go_ahead(turn)
