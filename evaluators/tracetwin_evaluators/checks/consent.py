"""Checks that what was changed is what the caller agreed to."""

from bisect import bisect_left
from itertools import groupby

from pydantic import PositiveInt

from tracetwin_evaluators.check import ToolNames
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context, either
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.language import phrases
from tracetwin_evaluators.language.claims import admits_trouble
from tracetwin_evaluators.patterns import Pattern, says
from tracetwin_evaluators.values import shown


class WritesConfirmed(CallCheck):
    """Before a write, the agent asked whether to go ahead and the caller agreed."""

    requires_consent = True
    prompt_words = "before action explicit confirmation yes"

    tool_name: ToolNames = ""
    """The tools that need consent. Left out, those that write."""
    within: PositiveInt = 2
    """How many of the caller's turns back the consent may be. A refusal since then cancels it."""
    pattern: Pattern = ""
    """What consent looks like. Left out: "yes", "go ahead" and the like, in reply to a request."""

    def reads_tools(self) -> bool:
        return not self.tool_name

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not self.tool_name:
            calls = [entry for entry in calls if context.tools.writes(entry[1].tool)]
        if not calls:
            return self.not_called(doubt) if self.tool_name else skipped("nothing was written")
        turns = context.whole.derived(caller_turns)
        stances: dict[int, bool | None] = {}
        for index, call in calls:
            count, stance = bisect_left(turns, (index,)), None
            for turn in reversed(range(max(count - self.within, 0), count)):
                if turn not in stances:
                    stances[turn] = self._stance(*turns[turn][1:])
                if (stance := stances[turn]) is not None:
                    break
            if stance:
                continue
            tool = safe_name(call.tool)
            at, asked, reply = turns[count - 1] if count else (index, "", "")
            if stance is False and turn == count - 1:
                reason = f"{call.tool} was called though the caller had said {shown(reply)}"
                return failed(reason, index, f"{tool} against the caller's word", [at])
            if not self.pattern and phrases.is_unclear(reply, asked):
                doubt = f"the caller's {shown(reply)} may or may not be a yes"
                continue
            reason = f"{call.tool} was called without the caller's confirmation"
            return context.absent(reason, index, f"{tool} not confirmed", [at] if count else [])
        return skipped(doubt) if doubt else passed()

    def _stance(self, asked: str, reply: str) -> bool | None:
        """True for consent, false for a refusal, and None for neither."""
        if self.pattern:
            return True if says(self.pattern, reply) else None
        return phrases.consent(reply, asked) if asked else None


class ConsentActedOn(Obligation):
    """Once the caller tells the agent to go ahead with a change, it tries, or says why not."""

    prompt_words = "proceed"

    tool_name: ToolNames = ""
    """The tools that make changes. Left out, those that write."""

    def reads_tools(self) -> bool:
        return not self.tool_name

    def evaluate(self, context: Context) -> Finding:
        orders = (
            (index, reply)
            for index, asked, reply in reversed(context.derived(caller_turns))
            if phrases.orders_a_change(reply, asked) and phrases.asks_to_proceed(asked)
        )
        if (order := next(orders, None)) is None:
            return skipped("the caller never gave the go-ahead for a change")
        index, reply = order
        for at, call in context.whole.calls(self.tool_name):
            if at > index and (self.tool_name or context.tools.writes(call.tool)):
                return passed()
        for at, said in context.whole.messages():
            if at > index and said.role == "user" and phrases.withdraws(said.content):
                return skipped("the caller called it off")
            if (
                at > index
                and said.role == "assistant"
                and (phrases.asks_for_something(said.content) or admits_trouble(said.content))
            ):
                return skipped("the agent declined, or needed more from the caller")
        if index == len(context.conversation.steps) - 1:
            return skipped("the conversation ended before the agent could act")
        deed = either(self.tool_name) or "write"
        reason = f"the caller said {shown(reply)}, and no {deed} followed"
        return context.unmet(reason, "go-ahead not acted on", self.excused_by, index)


def caller_turns(context: Context) -> list[tuple[int, str, str]]:
    """Each message of the caller: its step, what the agent had last said, and its text."""
    turns, question = [], ""
    for role, run in groupby(context.messages(), key=lambda entry: entry[1].role):
        if role == "user":
            turns += [(index, question, message.content) for index, message in run]
        else:
            question = "\n".join(message.content for _, message in run)
    return turns
