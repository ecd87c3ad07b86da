"""The options that several checks share: which calls they look at, and what excuses an omission."""

from typing import Literal

from pydantic import Field

from tracetwin_evaluators.check import CelText, Check, ToolNames
from tracetwin_evaluators.context import Calls, Context, either
from tracetwin_evaluators.expressions.expression import ExpressionError, at_call
from tracetwin_evaluators.expressions.functions import UnknownError
from tracetwin_evaluators.finding import Finding, skipped

Excuses = list[Literal["hung_up", "transferred"]]


class Obligation(Check):
    """A check that can fail because something never happened."""

    excused_by: Excuses = Field(default=["hung_up", "transferred"])
    """The endings that make it a skip when the agent never got that far. `[]` excuses none."""


class CallCheck(Check):
    """A check of some of the calls."""

    tool_name: ToolNames = ""
    """One tool or several; `*` stands for any text. Left out, every tool."""
    where: CelText = ""
    """A CEL condition on each call. Calls for which it is false are passed over."""
    successful_only: bool = False
    """Pass over calls that failed."""

    def conditions(self) -> dict[str, tuple[str, bool]]:
        return super().conditions() | {"where": (self.where, True)}

    @property
    def subject(self) -> str:
        return either(self.tool_name) or "any tool"

    def select(self, context: Context) -> tuple[Calls, str]:
        """The calls to look at and, if the trace leaves open whether another belongs, why."""
        calls, doubt = context.calls(self.tool_name), ""
        if self.successful_only:
            if not all(call.answered for _, call in calls):
                doubt = f"a call of {self.subject} has no recorded outcome"
            calls = [entry for entry in calls if entry[1].succeeded]
        if not (self.where and calls):
            return calls, doubt
        where, kept = self.expression(self.where, True), []
        for index, call in calls:
            try:
                if where.holds(at_call(context, index, call)):
                    kept.append((index, call))
            except UnknownError as unknown:
                doubt = unknown.args[0]
            except ExpressionError:
                if call.error is None:  # One that the tool refused may well be malformed.
                    raise
        return kept, doubt

    def not_called(self, doubt: str) -> Finding:
        narrowed = self.where or self.successful_only
        return skipped(doubt or f"no call of {self.subject}{' that applies' if narrowed else ''}")
