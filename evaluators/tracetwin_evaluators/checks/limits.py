"""Limits on a conversation's length, delays and cost."""

from datetime import timedelta

from pydantic import NonNegativeFloat, NonNegativeInt

from tracetwin_evaluators.check import Check, ToolNames
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import STAGES, Message, Wait
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.options import Duration
from tracetwin_evaluators.pauses import exceeds, spoken_waits


class MaxTurns(Check):
    """The caller needs at most this many turns."""

    limits_length = True
    prompt_words = "short brief"

    max: NonNegativeInt
    """The most messages from the caller."""

    def evaluate(self, context: Context) -> Finding:
        turns = context.messages("user")
        if len(turns) <= self.max:
            return passed()
        reason = f"the caller took {len(turns)} turns; the limit is {self.max}"
        return failed(reason, turns[self.max][0], "too many turns")


class MaxSteps(Check):
    """The conversation has at most this many steps."""

    limits_length = True

    max: NonNegativeInt
    """The most messages, calls and handoffs together."""

    def evaluate(self, context: Context) -> Finding:
        steps: range | list[int] = range(len(context.conversation.steps))
        if context.agents:
            steps = sorted(index for index, _ in (*context.calls(), *context.messages()))
        if len(steps) <= self.max:
            return passed()
        reason = f"the conversation took {len(steps)} steps; the limit is {self.max}"
        return failed(reason, steps[self.max], "too many steps")


class MaxResponses(Check):
    """The model responds at most this many times: the step limit of an agent's loop."""

    limits_length = True

    max: NonNegativeInt
    """The most responses. Words, and the calls that directly follow them, are one."""

    def evaluate(self, context: Context) -> Finding:
        said = {index for index, _ in context.messages("assistant")}
        first_calls = {context.moment(index) for index, _ in context.calls()}
        responses = sorted(said | {index for index in first_calls if index - 1 not in said})
        if len(responses) <= self.max:
            return passed()
        reason = f"the model responded {len(responses)} times; the limit is {self.max}"
        return failed(reason, responses[self.max], "too many responses")


class MaxLatency(Check):
    """The caller never waits longer than this for a reply, or a tool never takes longer."""

    max: Duration
    """The longest wait, such as `3s`."""
    tool_name: ToolNames = ""
    """Time these tools instead of the replies."""

    revision = 3

    def evaluate(self, context: Context) -> Finding:
        if self.tool_name:
            waits = [
                (index, call.seconds, safe_name(call.tool))
                for index, call in context.calls(self.tool_name)
                if call.seconds is not None
            ]
        elif context.conversation.spoken:
            return self._as_heard(context)
        else:
            waits = reply_waits(context)
        limit = self.max.total_seconds()
        for index, seconds, subject in waits:
            if seconds > limit:
                reason = f"{subject} took {seconds:.3g} s; the limit is {limit:g} s"
                return failed(reason, index, f"{subject} was slow")
        return passed() if waits else skipped("the trace holds no such timing")

    def _as_heard(self, context: Context) -> Finding:
        """Passes only if every wait is known to be short enough."""
        limit, doubts = self.max.total_seconds(), []
        waits = spoken_waits(context)
        for index, wait, was_answered in waits:
            if wait is None:
                doubts.append("the trace doesn't say how long the caller waited")
            elif (is_over := exceeds(wait, limit)) is None:
                doubts.append(f"the trace says only that {_waited(wait)}")
            elif not is_over:
                continue
            elif was_answered:
                reason = f"{_waited(wait)}{_main_stage(wait)}; the limit is {limit:g} s"
                return failed(reason, index, "the reply was slow")
            elif context.why_incomplete:  # A reply whose spans are lost would look the same.
                doubts.append(context.why_incomplete)
            else:
                reason = f"{_waited(wait)} and got no reply; the limit is {limit:g} s"
                return failed(reason, index, "no reply came")
        if doubts or not waits:
            return skipped(doubts[0] if doubts else "the trace holds no such timing")
        return passed()


def _waited(wait: Wait) -> str:
    return f"the caller waited {'' if wait.margin == 0 else 'at least '}{wait.seconds:.3g} s"


def _main_stage(wait: Wait) -> str:
    stage, seconds = max(wait.stages.items(), key=lambda stage: stage[1], default=("", 0))
    return f", {seconds:.3g} s of it for {STAGES[stage]}" if seconds * 2 > wait.seconds else ""


def reply_waits(context: Context) -> list[tuple[int, float, str]]:
    """From the end of what the caller said to the end of the model call that first answered it.

    In a voice call, to the reply's first sound.
    """
    if context.conversation.spoken:
        return [(i, wait.seconds, "the reply") for i, wait, _ in spoken_waits(context) if wait]
    waits = []
    asked: Message | None = None
    for index, message in context.messages():
        if message.role == "user":
            asked = message
        elif asked is not None:
            if asked.started_at and message.started_at:
                since = asked.started_at + timedelta(seconds=asked.seconds or 0)
                seconds = (message.started_at - since).total_seconds() + (message.seconds or 0)
                waits.append((index, seconds, "the reply"))
            elif message.seconds is not None:
                waits.append((index, message.seconds, "the reply"))
            asked = None
    return waits


class MaxTokens(Check):
    """The conversation uses at most this many tokens."""

    limits_length = True

    max: NonNegativeInt
    """The most tokens, in and out, over all model calls."""

    def evaluate(self, context: Context) -> Finding:
        if (tokens := context.conversation.tokens) is None:
            return skipped("the trace holds no token counts")
        if tokens <= self.max:
            return passed()
        return failed(f"used {tokens:,} tokens; the limit is {self.max:,}", None, "too many tokens")


class MaxCost(Check):
    """The conversation costs at most this much."""

    limits_length = True

    max: NonNegativeFloat
    """US dollars."""

    def evaluate(self, context: Context) -> Finding:
        if (cost := context.conversation.cost) is None:
            return skipped("the trace holds no cost")
        if cost <= self.max:
            return passed()
        return failed(f"cost ${cost:g}; the limit is ${self.max:g}", None, "too costly")
