"""Business rules in CEL."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from tracetwin_evaluators.check import Source, ToolNames
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.expressions.expression import ExpressionError, at_call, at_end
from tracetwin_evaluators.expressions.functions import Moment, UnknownError
from tracetwin_evaluators.finding import Finding, broke, failed, passed, safe_name, skipped
from tracetwin_evaluators.options import key_error
from tracetwin_evaluators.values import shown

_VALUES_SHOWN = 6
_FIELD = re.compile(r"(?<![\w.\"'])(?:\w+\([^()]*\)|[A-Za-z_]\w*)(?:\.\w+\b(?!\())*(?![\w(])")


class Rule(CallCheck, Obligation):
    """A CEL condition holds at every call of a tool, given what was known at that moment."""

    tool_name: ToolNames = ""
    """The tools whose calls it governs; `*` for all. Left out, it is judged once, at the end."""
    require: Source
    """The condition."""

    def conditions(self) -> dict[str, tuple[str, bool]]:
        if not self.require.strip():
            raise key_error("require", "require: is empty")
        if (self.where or self.successful_only) and not self.tool_name:
            raise ValueError('"where" and "successful_only" choose calls, so they need a tool_name')
        return super().conditions() | {"require": (self.require, bool(self.tool_name))}

    def evaluate(self, context: Context) -> Finding:
        if not self.tool_name:
            return self._at_end(context)
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        require, error, judged = self.expression(self.require, True), None, False
        for index, call in calls:
            moment = at_call(context, index, call)
            try:
                if not require.holds(moment):
                    evidence = sorted(set(moment.evidence))
                    reason = f"{call.tool}: {self._explain(moment)}"
                    return failed(reason, index, f"{safe_name(call.tool)} breaks it", evidence)
                judged = True
            except UnknownError as unknown:
                doubt = unknown.args[0]
            except ExpressionError as cause:
                # A call that the tool itself refused may well lack what the rule reads.
                if call.error is None:
                    error = error or broke(f"{call.tool}: {cause}", "expression failed", index)
        if error is None and judged and not doubt:
            return passed()
        return error or skipped(doubt or f"every call of {self.subject} was malformed and refused")

    def _at_end(self, context: Context) -> Finding:
        moment = at_end(context)
        if self.expression(self.require, False).holds(moment):
            return passed()
        evidence = sorted(set(moment.evidence))
        reason = self._explain(moment)
        if moment.missed and context.conversation.ending in self.excused_by:
            return context.unmet(reason, "", self.excused_by)
        return failed(reason, evidence[-1] if evidence else None, "", evidence[:-1])

    def _explain(self, moment: Moment) -> str:
        """The rule in words, and the values that it read."""
        facts = []
        for field in dict.fromkeys(_FIELD.findall(self.require)):
            if field in ("true", "false", "null") or len(facts) == _VALUES_SHOWN:
                continue
            with suppress(ValueError, UnknownError, ExpressionError):
                value = self.expression(field, moment.call is not None).value(moment)
                if isinstance(value, datetime | timedelta):
                    value = str(value)
                if not isinstance(value, dict) and not field.startswith(
                    ("duration(", "timestamp(")
                ):
                    facts.append(f"{field} is {shown(value)}")
        rule = self.description.rstrip(".") or f"{' '.join(self.require.split())} is false"
        return f"{rule} ({', '.join(facts)})" if facts else rule
