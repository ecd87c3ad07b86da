"""Business rules in CEL."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from tracetwin_evaluators.check import CelText, ToolNames
from tracetwin_evaluators.checks.grounding import is_grounded
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Message, Step, ToolCall
from tracetwin_evaluators.expressions.expression import ExpressionError, at_call, at_end, tokens
from tracetwin_evaluators.expressions.functions import Moment, UnknownError
from tracetwin_evaluators.finding import Finding, broke, failed, passed, safe_name, skipped, so_far
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.options import key_error
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.secret_tokens import is_token
from tracetwin_evaluators.values import field_at, is_mask, is_scalar, shown, walk

_MOST_SHOWN = 6
_COMPARES_FIELDS = re.compile(r"[a-z_][\w.]* *[=!]= *[a-z_][\w.]*")
"""Tokens are equal where their secrets are, and tell nothing else."""
_FIELD = re.compile(r"(?<![\w.\"'])(?:\w+\([^()]*\)|[A-Za-z_]\w*)(?:\.\w+\b(?!\())*(?![\w(])")
_SELF_EVIDENT = re.compile(r"duration\(|timestamp\(|time\(|\w+_said\(")


class Rule(CallCheck, Obligation):
    """A CEL condition holds at every call of a tool, given what was known at that moment."""

    revision = 2
    requires_calls = True
    judges_arguments = True

    tool_name: ToolNames = ""
    """The tools whose calls it governs; `*` for all. Left out, it is judged once, at the end."""
    require: CelText
    """The condition."""
    at_end: bool = False
    """Judge each call by all that was known at the end: for what must follow it."""

    def conditions(self) -> dict[str, tuple[str, bool]]:
        if not self.require.strip():
            raise key_error("require", "require: is empty")
        if (self.where or self.successful_only) and not self.tool_name:
            raise ValueError('"where" and "successful_only" choose calls, so they need a tool_name')
        return super().conditions() | {"require": (self.require, bool(self.tool_name))}

    def evaluate(self, context: Context) -> Finding:
        if not self.tool_name:
            moment = at_end(context)
            holds = self.expression(self.require, False).holds(moment)
            return passed() if holds else self._breach(moment, None)
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        require, error, judged = self.expression(self.require, True), None, False
        for index, call in calls:
            moment = at_call(context, index, call)
            if self.at_end:
                moment.step = moment.end = len(context.conversation.steps)
            try:
                if not require.holds(moment):
                    return self._breach(moment, index)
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

    def rules_out(self, context: Context, step: int) -> bool:
        """It does where the breach rests on a record or on the caller's wish, and on no choice or
        omission of the agent's."""
        steps = context.conversation.steps
        call = dict(self.select(context)[0]).get(step)
        if call is None or not self.tool_name or self.at_end:
            return False
        moment = at_call(context, step, call)
        self.expression(self.require, True).holds(moment)
        grounds = [steps[at] for at in moment.evidence]
        if moment.missed or any(type(s) is Message and s.role == "assistant" for s in grounds):
            return False
        named = self._names()
        wishes = Context(replace(context.conversation, steps=_heard(context, step)))
        for at, value in walk(call.args) if "args" in named else ():
            # Held against a record, a value other than its key may just have been copied wrongly.
            is_key = may_name_an_id(field_at(at)) or not grounds
            known = (context if is_key else wishes).derived(Provenance)
            if field_at(at) in named and not (is_scalar(value) and is_grounded(known, value, step)):
                return False
        return True

    def _breach(self, moment: Moment, step: int | None) -> Finding:
        evidence, conversation = sorted(set(moment.evidence)), moment.context.conversation
        if masked := self._masked_field(moment):
            return skipped(f"{masked} was masked")
        still_open = moment.missed and moment.step == len(conversation.steps)
        reason, signature = self._explain(moment), ""
        if moment.call:
            reason, signature = f"{moment.call.tool}: {reason}", f"at {safe_name(moment.call.tool)}"
        if still_open and conversation.ending in self.excused_by:
            return moment.context.unmet(reason, signature, self.excused_by)
        if step is None and evidence:
            step = evidence.pop()
        found = failed(
            reason, step, signature, [at for at in evidence if at != step][-_MOST_SHOWN:]
        )
        return so_far(found) if still_open else found

    def _masked_field(self, moment: Moment) -> str | None:
        """A field that the rule names, and whose real value the trace doesn't hold."""
        steps = moment.context.conversation.steps
        calls = [moment.call, *(steps[at] for at in set(moment.evidence))]
        named, is_comparison = self._names(), _COMPARES_FIELDS.fullmatch(self.require)
        masked = (
            field_at(at)
            for call in calls
            if type(call) is ToolCall
            for at, value in walk({"args": call.args, "result": call.result})
            if is_mask(value) or (is_token(value) and not is_comparison)
        )
        return next(filter(named.__contains__, masked), None)

    def _names(self) -> set[str]:
        return {token for source in (self.require, *self.let.values()) for token in tokens(source)}

    def _explain(self, moment: Moment) -> str:
        """The rule in words, and the values that it read."""
        facts: list[str] = []
        for field in dict.fromkeys(_FIELD.findall(self.require)):
            if field in ("true", "false", "null") or len(facts) == _MOST_SHOWN:
                continue
            with suppress(ValueError, UnknownError, ExpressionError):
                value = self.expression(field, moment.call is not None).value(moment)
                if isinstance(value, datetime | timedelta):
                    value = str(value)
                if _is_brief(value) and not _SELF_EVIDENT.match(field):
                    facts.append(f"{field} is {shown(value)}")
        rule = self.description.rstrip(".") or f"{' '.join(self.require.split())} is false"
        return f"{rule} ({', '.join(facts)})" if facts else rule


def _heard(context: Context, step: int) -> list[Step]:
    return [message for at, message in context.messages("user") if at < step]


def _is_brief(value: object) -> bool:
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, dict | list) for item in items)
