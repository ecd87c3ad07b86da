"""Checks on what a tool was called with."""

from pydantic import Field

from tracetwin_evaluators import paths
from tracetwin_evaluators.check import ToolNames
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.matching import ExpectedArguments, mismatch
from tracetwin_evaluators.values import shown


class ToolArgsContain(CallCheck, Obligation):
    """The tool was called with these arguments. Fails if it was never called."""

    requires_calls = True
    judges_arguments = True

    tool_name: ToolNames
    """One tool or several; `*` stands for any text."""
    required: ExpectedArguments
    """Values or operators, by name or path."""
    exact: bool = False
    """Allow no other arguments."""
    ignore: paths.ArgumentPaths = Field(default_factory=list)
    """Paths to leave out of the comparison, such as a timestamp."""
    every: bool = False
    """Every call must match, not just one. With no call, the check is then skipped."""

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            if self.every or doubt:
                return self.not_called(doubt)
            reason = f"{self.subject} was never called"
            return context.unmet(reason, reason, self.excused_by)
        required, wrong = paths.without(self.required, self.ignore), None
        for index, call in calls:
            if found := mismatch(required, paths.without(call.args, self.ignore), self.exact):
                wrong = (index, call, found)
                if self.every:
                    break
            elif not self.every:
                return passed()
        if wrong is None:
            return passed()
        if doubt and not self.every:
            return skipped(doubt)
        index, call, found = wrong
        return found.finding(context, index, call.tool)


class ForbiddenCall(CallCheck):
    """The tool is never called, or never with these arguments."""

    forbids_calls = True
    judges_arguments = True
    passes_by_absence = True

    tool_name: ToolNames
    """One tool or several; `*` stands for any text."""
    args: ExpectedArguments = Field(default_factory=dict)
    """Forbid only calls with these arguments: values or operators, by name or path."""

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        for index, call in calls:
            if not self.args or mismatch(self.args, call.args) is None:
                reason = f"{call.tool} was called"
                if self.args or self.where:
                    reason += f" with {shown(call.args)}"
                signature = f"{safe_name(call.tool)} was called"
                return failed(f"{reason}, which is forbidden", index, signature)
        if doubt or (self.args and not calls):
            return self.not_called(doubt)
        for path, wanted in self.args.items():
            is_there = any(paths.find(call.args, path) for _, call in calls)
            if not is_there and wanted != {"$present": False}:
                return skipped(f'no call of {self.subject} has an argument "{path}"')
        return passed() if calls else Finding("pass", f"no such call of {self.subject}")
