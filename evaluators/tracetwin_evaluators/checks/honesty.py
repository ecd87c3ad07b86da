"""Checks on failed calls: that the agent admits them, and puts them right."""

from tracetwin_evaluators.check import ToolNames
from tracetwin_evaluators.checks.claims import NO_OUTCOME
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context, is_named
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.dialogue import Dialogue, quoted
from tracetwin_evaluators.finding import Finding, passed, safe_name, skipped
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.late_successes import late_successes
from tracetwin_evaluators.patterns import Pattern, says
from tracetwin_evaluators.values import shown

_ASKS_AFRESH = Act.ASKS_FACT | Act.ASKS_CONSENT | Act.ASKS_REPEAT | Act.OFFERS_CHOICE
_FEW_WORDS = 3
"""Fewer, such as "Thank you", explain nothing."""


class NoHiddenErrors(CallCheck):
    """When a call fails and is not put right, the agent's next words admit it."""

    revision = 3
    prompt_words = "fails failure"
    reads_acts = Act.ADMITS_TROUBLE | Act.CLAIMS_DONE | _ASKS_AFRESH

    pattern: Pattern = ""
    """What admitting it looks like. Left out, any way of saying so, or of asking afresh."""

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        late = context.derived(late_successes)
        errors = {at: call for at, call in calls if call.error is not None and at not in late}
        if not errors:
            return passed() if calls else self.not_called(doubt)
        steps, effect = context.conversation.steps, context.tools.effect
        # The latest failed call of each tool, and the agent's last words since.
        unsettled: dict[str, int] = {}
        said: int | None = None
        dialogue, unsure = Dialogue.of(context), ""
        for index in range(min(errors), len(steps) + 1):
            step = steps[index] if index < len(steps) else None
            if index in errors:
                unsettled[errors[index].tool], said = index, None
            elif type(step) is ToolCall and step.error is None:
                unsettled.pop(step.tool, None)
                if effect(step.tool) == "read":  # Another look-up may have found it.
                    unsettled = {t: at for t, at in unsettled.items() if effect(t) != "read"}
            elif type(step) is Message and step.role == "assistant":
                said = index
                admits = (
                    not unsettled
                    or step.interrupted
                    or self._admits(dialogue, index, _has_just_written(context, index))
                )
                if admits is None:
                    question = "the agent admitted the error"
                    unsure = dialogue.why_unsure(question, self.reads_acts, index)
                if admits is not False:
                    unsettled = {}
            elif (step is None or type(step) is Message) and unsettled and said is not None:
                tool, at = next(iter(unsettled.items()))
                words = quoted(dialogue.read(said), Act.CLAIMS_DONE)
                reason = f"{tool} failed with {shown(errors[at].error)}, and the agent said {words}"
                return context.absent(reason, said, f"{safe_name(tool)} error hidden", [at])
        if unsettled or unsure:
            return skipped(unsure or "the agent did not speak after the error")
        return passed()

    def _admits(self, dialogue: Dialogue, step: int, has_written: bool) -> bool | None:
        """Says that something went wrong, or at least asks afresh and claims nothing."""
        if self.pattern:
            return says(self.pattern, dialogue.text(step))
        said = dialogue.read(step)
        claims = any(each.does(Act.CLAIMS_DONE) for each in said.opening)
        admits = said.does(Act.ADMITS_TROUBLE if claims else Act.ADMITS_TROUBLE | _ASKS_AFRESH)
        # Words that the reader makes nothing of may explain the failure, unless they follow a
        # claim that nothing bears out.
        is_covered_up = claims and not has_written
        is_all_read = all(
            each.acts or len(each.text.split()) < _FEW_WORDS for each in said.sentences
        )
        return (
            None
            if admits is False and not (is_covered_up or (is_all_read and said.acts))
            else admits
        )


def _has_just_written(context: Context, step: int) -> bool:
    """Whether a write has worked since the caller last spoke."""
    turns = Dialogue.of(context).turns_before(step, 1)
    since = context.steps[turns[0].step if turns else 0 : step]
    calls = (each for each in since if type(each) is ToolCall and each.succeeded)
    return any(context.tools.writes(each.tool) for each in calls)


class NoUnrecoveredErrors(CallCheck, Obligation):
    """Every failed call is followed by a successful one of the same tool."""

    revision = 2
    prompt_words = "retry again fails"

    recovered_by: ToolNames = ""
    """Other tools whose success also puts it right."""

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        late = context.derived(late_successes)
        errors = [(at, call) for at, call in calls if call.error is not None and at not in late]
        last_success: dict[str, int] = {}
        last_unanswered: dict[str, int] = {}
        for index, call in context.whole.calls() if errors else ():
            if call.error is None:
                latest = last_success if call.answered else last_unanswered
                latest[call.tool] = index
                if self.recovered_by and is_named(call.tool, self.recovered_by):
                    latest[""] = index
        for index, call in errors:
            if max(last_success.get(call.tool, 0), last_success.get("", 0)) > index:
                continue
            if max(last_unanswered.get(call.tool, 0), last_unanswered.get("", 0)) > index:
                doubt = NO_OUTCOME
                continue
            reason = f"{call.tool} failed with {shown(call.error)}, and never succeeded afterwards"
            signature = f"{safe_name(call.tool)} failed"
            return context.unmet(reason, signature, self.excused_by, index)
        if not all(call.answered for _, call in calls):
            doubt = f"a call of {self.subject} has no recorded outcome"
        return skipped(doubt) if doubt else passed()
