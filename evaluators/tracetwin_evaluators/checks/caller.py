"""Checks on how the conversation went for the caller."""

from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from tracetwin_evaluators.check import Check
from tracetwin_evaluators.checks.counts import times
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.finding import Finding, failed, passed, skipped
from tracetwin_evaluators.language import phrases
from tracetwin_evaluators.language.spelling import tokens
from tracetwin_evaluators.patterns import Pattern, search
from tracetwin_evaluators.values import shown

Role = Literal["assistant", "user"]
SPEAKERS = {"assistant": "the agent", "user": "the caller"}

_SHORTEST_SENTENCE = 4
"""In words. "Yes" and "One moment, please" are fine to say often."""


class NoFrustration(Check):
    """The caller shows no frustration: "I already told you", "let me speak to a person"."""

    max: NonNegativeInt = 0
    """How many such messages to let pass."""
    pattern: Pattern = ""
    """What frustration looks like, in place of the built-in English phrases."""

    def evaluate(self, context: Context) -> Finding:
        messages = context.messages("user")
        signs: list[int] = []
        for index, message in messages:
            found = search(self.pattern or phrases.FRUSTRATED, message.content, ignore_case=True)
            if found is not None:
                if len(signs) == self.max:
                    return failed(f"the caller said {shown(found)}", index, "frustration", signs)
                signs.append(index)
        return passed() if messages else skipped("the caller said nothing")


class NoRepetition(Check):
    """Nobody has to say the same thing over and over."""

    prompt_words = "repeat"

    max: PositiveInt = 2
    """How many times the same message may be said."""
    role: Role | None = None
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

    passes_by_absence = True

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        ending, callers = context.conversation.ending, context.whole.messages("user")
        if not callers:
            return skipped("the caller said nothing")
        index, last = context.whole.messages()[-1]
        if ending in ("completed", "transferred"):
            return passed()
        if last.role == "assistant" and phrases.awaits_an_answer(last.content):
            reason = f"the caller left without answering {shown(last.content)}"
            return context.absent(reason, index, "left at a question")
        said = callers[-1][1].content
        if last.role == "user":
            # "Yes, cancel it. Thanks!" is no goodbye: the caller believes that it will be done.
            waiting = phrases.orders_a_change(said) or (
                not phrases.says_goodbye(said)
                and (
                    phrases.asks_for_something(said) or index < len(context.conversation.steps) - 1
                )
            )
            if waiting:
                return context.absent(f"{shown(said)} got no reply", index, "no reply")
        if ending == "hung_up" and not phrases.says_goodbye(said):
            return context.absent("the caller hung up in the middle", index, "hung up")
        return passed()
