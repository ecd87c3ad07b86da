"""Checks on which call comes before which."""

from collections.abc import Hashable
from itertools import groupby, product
from typing import Annotated, Any

from pydantic import Field

from tracetwin_evaluators import paths
from tracetwin_evaluators.check import NAMES_TOOLS, ToolNames
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Calls, Context, either, is_named
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.values import identity, shown


class ToolCallOrder(Obligation):
    """These tools were all called, in this order. Other calls may come between them."""

    requires_calls = True
    prompt_words = "before"

    expected_order: Annotated[list[str], NAMES_TOOLS] = Field(min_length=1)
    """The tools, first to last."""
    allow_parallel: bool = True
    """Calls that one model response asked for count in either order. If false, in neither."""

    def evaluate(self, context: Context) -> Finding:
        order, made = self.expected_order, iter([call.tool for _, call in context.calls()])
        if self.allow_parallel and all(tool in made for tool in order):  # The usual case, quickly.
            return passed()
        reached, unused = self._follow(context.calls(order))
        if reached == len(order):
            return passed()
        missing = order[reached]
        for index, call in unused:
            if reached and is_named(call.tool, missing):
                missing = order[reached - 1]
            elif not is_named(call.tool, order[reached + 1 :]):
                continue
            reason = f"{call.tool} was called with no {missing} before it"
            signature = f"{safe_name(call.tool)} before {missing}"
            if later := [at for at, _ in context.calls(missing) if at >= context.moment(index)]:
                return failed(reason, index, signature, later[:1])
            return context.absent(reason, index, signature)
        reason = f"{missing} was never called" + (f" after {order[reached - 1]}" if reached else "")
        return context.unmet(reason, reason, self.excused_by)

    def _follow(self, calls: Calls) -> tuple[int, Calls]:
        """How many of the tools were called in order, and the calls that played no part in that."""
        order, reached = self.expected_order, 0
        unused: Calls = []
        for _, together in groupby(calls, _response):
            left = list(together)
            while found := next((e for e in left if is_named(e[1].tool, order[reached])), None):
                left.remove(found)
                if (reached := reached + 1) == len(order):
                    return reached, []
                if not self.allow_parallel:
                    break
            unused += left
        return reached, unused


def _response(entry: tuple[int, ToolCall]) -> Hashable:
    index, call = entry
    return (index,) if call.batch is None else call.batch


class PrecededBy(CallCheck):
    """Every call of a tool comes after a successful call of another, for the same record."""

    prompt_words = "before"

    tool_name: ToolNames
    """The tools that need an earlier call."""
    earlier: ToolNames
    """The tools of which one must have returned by then."""
    same: paths.ArgumentPaths | dict[paths.ArgumentPath, paths.ArgumentPath] = Field(
        default_factory=list
    )
    """Arguments whose values the earlier call was given or returned; a mapping if renamed."""

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        same = self.same if isinstance(self.same, dict) else {path: path for path in self.same}
        answered, unanswered = self._first_steps(context.whole, list(same.values()))
        for index, call in calls:
            moment = context.moment(index)
            if missing := [path for path in same if not paths.find(call.args, path)]:
                reason = f"{call.tool} was called without {missing[0]}"
                return context.absent(reason, index, f"{safe_name(call.tool)}: no {missing[0]}")
            for record in _records([call.args], list(same)):
                if answered.get(record, moment) < moment:
                    continue
                if unanswered < moment:
                    doubt = f"a call of {either(self.earlier)} has no recorded outcome"
                    continue
                about = ", ".join(f"{p} {shown(v)}" for p, v in zip(same, record, strict=True))
                lacking = f"with no successful {either(self.earlier)} before it"
                reason = f"{call.tool} was called {f'for {about} ' if about else ''}{lacking}"
                return context.absent(reason, index, f"{safe_name(call.tool)} {lacking}")
        return skipped(doubt) if doubt else passed()

    def _first_steps(self, context: Context, at: list[str]) -> tuple[dict[Hashable, int], int]:
        """When each record was first returned, and the first call whose outcome is not known."""
        first: dict[Hashable, int] = {}
        unanswered = len(context.conversation.steps)
        for index, call in context.calls(self.earlier):
            if call.succeeded:
                for record in _records([call.args, call.result], at):
                    first.setdefault(record, index)
            elif not call.answered:
                unanswered = min(unanswered, index)
        return first, unanswered


def _records(sources: list[Any], at: list[str]) -> list[tuple[Hashable, ...]]:
    """The combinations of values at these paths. Lists of one length are read side by side."""
    columns = [
        list(dict.fromkeys(identity(v) for source in sources for v in paths.find(source, path)))
        if "[*]" not in path
        else [identity(v) for source in sources for v in paths.find(source, path)]
        for path in at
    ]
    lists = [column for path, column in zip(at, columns, strict=True) if "[*]" in path]
    if len(lists) < 2:
        return list(product(*columns))
    return [
        record
        for row in range(min(map(len, lists)))
        for record in product(
            *([c[row]] if "[*]" in path else c for path, c in zip(at, columns, strict=True))
        )
    ]
