"""Checks on how often tools are called."""

from collections import Counter
from typing import Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from tracetwin_evaluators import paths
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Calls, Context
from tracetwin_evaluators.expressions.functions import UnknownError
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.options import key_error
from tracetwin_evaluators.values import identity, key, shown


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


class ToolCallCount(CallCheck, Obligation):
    """A tool is called at least `min` and at most `max` times."""

    forbids_calls = True
    requires_calls = True
    prompt_words = "once"

    min: NonNegativeInt = 0
    """The fewest calls allowed."""
    max: NonNegativeInt | None = None
    """The most calls allowed."""
    per: paths.ArgumentPath | None = None
    """Apply `max` to each value of this argument separately: once per order."""

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.max is None and not self.min:
            raise ValueError('needs "max", or a "min" above 0')
        if self.max is not None and self.min > self.max:
            raise key_error("min", '"min" is above "max"')
        return self

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        subject = f"{self.subject} was" if self.tool_name else "tools were"
        if self.max is not None:
            for about, group in self._groups(calls).items():
                if len(group) > self.max:
                    reason = f"{subject} called {times(len(group))}{about}; the limit is {self.max}"
                    earlier = [index for index, _ in group[: self.max][-3:]]
                    return failed(
                        reason, group[self.max][0], f"{subject} called too often", earlier
                    )
        if len(calls) < self.min and not doubt:
            reason = f"{subject} called {times(len(calls))}, not the {self.min} or more expected"
            return context.unmet(reason, f"{subject} called too seldom", self.excused_by)
        if doubt or (not calls and (self.per or self.where)):
            return self.not_called(doubt)
        return passed() if calls else Finding("pass", f"{subject} never called")

    def rules_out(self, context: Context, step: int) -> bool:
        return self.max is not None and step in dict(self.select(context)[0])

    def _groups(self, calls: Calls) -> dict[str, Calls]:
        if self.per is None:
            return {"": calls}
        groups: dict[str, Calls] = {}
        for entry in calls:
            for value in dict.fromkeys(map(identity, paths.find(entry[1].args, self.per))):
                groups.setdefault(f" for {self.per} {shown(value)}", []).append(entry)
        if calls and not groups:
            raise UnknownError(f'no call of {self.subject} has an argument "{self.per}"')
        return groups


class NoLoops(CallCheck):
    """The agent doesn't keep making the same call and getting the same answer."""

    revision = 2
    prompt_words = "retry again"

    max: PositiveInt = 2
    """How many times that may happen with no word from the caller and no write in between."""

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        wanted = dict(calls)
        if max(Counter(call.tool for call in wanted.values()).values()) <= self.max:
            return passed()
        turns = {index for index, _ in context.whole.messages("user")}
        runs: dict[tuple[str, str], list[int]] = {}
        for index in sorted(wanted.keys() | turns):
            if (call := wanted.get(index)) is None:
                runs = {}
                continue
            same_call = (call.tool, key(call.args))
            run = runs.get(same_call, [])
            if run and (wanted[run[-1]].result, wanted[run[-1]].error) != (call.result, call.error):
                run = []
            if call.succeeded and context.tools.writes(call.tool) and not run:
                runs = {}
            runs[same_call] = [*run, index]
            if len(run) >= self.max:
                reason = (
                    f"{call.tool} was called {times(len(run) + 1)} with {shown(call.args)}, "
                    "and gave the same answer each time"
                )
                return failed(reason, index, f"{safe_name(call.tool)} loops", run)
        return passed()


class MaxParallelCalls(Check):
    """No model response asks for more than this many calls at once."""

    prompt_words = "one tool call at a time"

    max: PositiveInt = 1
    """The most calls in one response."""

    def evaluate(self, context: Context) -> Finding:
        if not context.calls():
            return skipped("no tool was called")
        sizes: Counter[int] = Counter()
        for index, call in context.calls():
            if call.batch is not None:
                sizes[call.batch] += 1
                if sizes[call.batch] > self.max:
                    reason = (
                        f"one response asked for more calls at once than the limit of {self.max}"
                    )
                    return failed(reason, index, "parallel calls", [context.moment(index)])
        return passed()
