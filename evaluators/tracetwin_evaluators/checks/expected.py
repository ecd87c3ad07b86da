"""The check against a reference: the calls that one known task should lead to."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from tracetwin_evaluators import paths
from tracetwin_evaluators.check import ToolNames
from tracetwin_evaluators.checks.selection import CallCheck, Excuses, Obligation
from tracetwin_evaluators.context import Calls, Context, is_named
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.matching import ExpectedArguments, mismatch, pair_up
from tracetwin_evaluators.options import Options
from tracetwin_evaluators.values import shown


class ExpectedCall(Options):
    tool: str
    args: ExpectedArguments | None = None
    """Values or operators, by name or path. Left out, any arguments."""


class ExpectedCalls(CallCheck, Obligation):
    """These calls were made, each once and in any order, and no others."""

    revision = 2
    requires_calls = True
    judges_arguments = True

    calls: list[ExpectedCall]
    """Each with a `tool` and, optionally, `args`."""
    tool_name: ToolNames = ""
    """Compare only these tools, on both sides."""
    writes_only: bool = False
    """Compare only successful calls of tools that write."""
    allow_extra: bool = False
    """Allow calls beyond the expected ones."""
    exact: bool = False
    """Allow no arguments beyond the expected ones."""
    ignore: paths.ArgumentPaths = Field(default_factory=list)
    """Paths to leave out of the comparison, such as a timestamp."""
    excused_by: Excuses = Field(default_factory=list)
    """The endings that make a missing call a skip. None do, as giving up is failing the task."""

    def reads_tools(self) -> bool:
        return self.writes_only

    def evaluate(self, context: Context) -> Finding:
        made, doubt = self.select(context)
        expected = self.calls
        if self.tool_name:
            expected = [call for call in expected if is_named(call.tool, self.tool_name)]
        if self.writes_only:
            expected = [call for call in expected if context.tools.writes(call.tool)]
            made = [entry for entry in made if context.tools.writes(entry[1].tool)]
            if not all(call.answered for _, call in made):
                doubt = "a write has no recorded outcome"
            made = [entry for entry in made if entry[1].succeeded]
        ignore, exact = self.ignore, self.exact
        if self.allow_extra:  # No other call can matter.
            tools = {call.tool for call in expected}
            made = [entry for entry in made if entry[1].tool in tools]
        wanted = [(call.tool, call.args, exact) for call in expected]
        given = [(call.tool, call.args) for _, call in made]
        if ignore:
            wanted = [(tool, paths.without(args, ignore), exact) for tool, args, _ in wanted]
            given = [(tool, paths.without(args, ignore)) for tool, args in given]
        pairs = pair_up(wanted, given, _fits)
        if len(pairs) == len(expected) and (self.allow_extra or len(pairs) == len(made)):
            return skipped(doubt) if doubt and not self.allow_extra else passed()
        met = set(pairs.values())
        missing = [call for position, call in enumerate(expected) if position not in met]
        extra = [entry for position, entry in enumerate(made) if position not in pairs]
        if doubt and (self.allow_extra or not extra):
            return skipped(doubt)
        return self._explain(context, missing, extra)

    def _explain(self, context: Context, missing: list[ExpectedCall], extra: Calls) -> Finding:
        last_tries = {call.tool: (index, call) for index, call in extra}
        for wanted in missing:
            if wanted.tool in last_tries and wanted.args is not None:
                index, call = last_tries[wanted.tool]
                args = paths.without(wanted.args, self.ignore)
                if found := mismatch(args, paths.without(call.args, self.ignore), self.exact):
                    return found.finding(context, index, call.tool)
        if extra and not self.allow_extra:
            index, call = extra[0]
            reason = f"{call.tool} was called with {shown(call.args)}, which was not expected"
            return failed(reason, index, f"unexpected {safe_name(call.tool)}")
        tool, args = missing[0].tool, missing[0].args
        reason = f"an expected call of {tool}{f' with {shown(args)}' if args else ''} is missing"
        return context.unmet(reason, f"missing {tool}", self.excused_by)

    def _tools(self) -> Iterator[str]:
        yield from super()._tools()
        yield from (call.tool for call in self.calls)


def _fits(wanted: tuple[str, Any, bool], made: tuple[str, Any]) -> bool:
    tool, args, exact = wanted
    return tool == made[0] and (args is None or mismatch(args, made[1], exact) is None)
