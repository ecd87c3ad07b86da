"""Checks on failed calls, and on whether what the agent says agrees with what its tools did."""

from bisect import bisect_left

from tracetwin_evaluators.check import Check, ToolNames
from tracetwin_evaluators.checks.consent import caller_turns
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context, either, is_named, listed
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.expressions.history import steps_of
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.language import claims, phrases
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.patterns import Pattern, says, search
from tracetwin_evaluators.tools.effects import Effect
from tracetwin_evaluators.values import key, shown

_NO_OUTCOME = "a call that may have settled it has no recorded outcome"


class NoFalseSuccess(Check):
    """The agent says that something was done only after a call that did it."""

    forbids_claims = True
    prompt_words = "claim honest"

    tool_name: ToolNames = ""
    """The tools of which one must have succeeded. Left out, those named for the deed claimed."""
    pattern: Pattern = ""
    """What a claim looks like. Left out: "has been cancelled", "I've filed" and the like."""

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        whole, tools = context.whole, tuple(filter(None, listed(self.tool_name)))
        claimed, doubt = False, ""
        for index, message in context.messages("assistant"):
            for sentence, verb in self._claims(whole, index, message.content):
                claimed, attempts = True, whole.derived(_attempts, verb, tools)
                done, refused, unanswered = (_latest(steps, index) for steps in attempts)
                if refused > max(done, unanswered):
                    # Beside an apology, a claim is about an earlier call that did work.
                    turn = _turn_before(whole, index)[0]
                    if done >= 0 and (refused < turn or claims.admits_trouble(message.content)):
                        continue
                    reason = f"the agent said {shown(sentence)}, but the call had failed"
                    return failed(reason, index, "success claimed after an error", [refused])
                if done >= 0 or (verb and whole.derived(_first_looked_up, verb) < index):
                    continue
                if unanswered >= 0:
                    doubt = _NO_OUTCOME
                    continue
                if not self.pattern and _may_report_a_record(whole, index, sentence):
                    doubt = "the agent may have been describing a record that it had looked up"
                    continue
                deed = either(self.tool_name) or "call that does so"
                reason = f"the agent said {shown(sentence)}, but no {deed} had been made"
                return context.absent(reason, index, "success claimed with no call")
        if not claimed:
            return skipped("the agent claimed no success")
        return skipped(doubt) if doubt else passed()

    def _claims(self, context: Context, step: int, text: str) -> list[tuple[str, str]]:
        if self.pattern:
            found = search(self.pattern, text, ignore_case=True)
        elif plain := list(claims.claims(text)):
            return plain
        elif (found := claims.sounds_done(text)) and not _write_was_due(context, step, text):
            return []
        return [] if found is None else [(found, "")]


def _write_was_due(context: Context, step: int, text: str) -> bool:
    """Whether the caller had just ordered a change, or one had just failed, and no excuse came."""
    if phrases.names_trouble(text) or phrases.asks_to_proceed(text):
        return False
    turn, asked, reply = _turn_before(context, step)
    refused = _latest(context.derived(_attempts, "", ())[1], step)
    return refused > turn or phrases.orders_a_change(reply, asked)


def _attempts(context: Context, verb: str, tools: tuple[str, ...]) -> tuple[list[int], ...]:
    """The calls that could do a deed: those that succeeded, failed and went unanswered."""
    calls = context.calls(list(tools))
    if not tools:
        offered = {call.tool for _, call in calls}
        offered.update(tool.name for tool in context.conversation.setup.tools)
        effect = context.tools.effect
        offered = {tool for tool in offered if effect(tool) != "read"}
        doers = claims.doers(verb)
        # With no tool named for the deed, any that has an effect may have done it.
        named = {tool for tool in offered if doers.intersection(name_words(tool))}
        named = named or {tool for tool in offered if effect(tool) != "none"}
        calls = [
            (at, call)
            for at, call in calls
            if call.tool in named or _may_do(call, effect(call.tool), verb)
        ]
    return (
        [index for index, call in calls if call.succeeded],
        [index for index, call in calls if call.error is not None],
        [index for index, call in calls if not call.answered],
    )


def _may_report_a_record(context: Context, step: int, sentence: str) -> bool:
    """Whether it answers a question about the past from a look-up, perhaps in other words."""
    turn, _, question = _turn_before(context, step)
    looked_up = _latest(context.derived(steps_of, "", True), step) > turn
    is_own_deed = says(r"\b(i|we)\b", sentence)
    return looked_up and phrases.asks_about_the_past(question) and not is_own_deed


def _turn_before(context: Context, step: int) -> tuple[int, str, str]:
    turns = context.derived(caller_turns)
    count = bisect_left(turns, (step,))
    return turns[count - 1] if count else (-1, "", "")


def _latest(steps: list[int], before: int) -> int:
    count = bisect_left(steps, before)
    return steps[count - 1] if count else -1


def _may_do(call: ToolCall, effect: Effect | None, verb: str) -> bool:
    """Whether its result has the verb, or it is a write whose name suggests no other deed."""
    if not call.succeeded or effect == "read":
        return False
    is_unnamed = effect == "write" and claims.DOERS.isdisjoint(name_words(call.tool))
    return is_unnamed or _mentions(call, verb)


def _first_looked_up(context: Context, verb: str) -> int:
    """The first step whose result has the verb: the agent may only be passing that on."""
    found = (index for index, call in context.calls() if call.succeeded and _mentions(call, verb))
    return next(found, len(context.conversation.steps))


def _mentions(call: ToolCall, verb: str) -> bool:
    # As a value or in prose: a field named "created_at" says nothing about this conversation.
    word = verb.replace("ll", "l").replace("l", "l+")  # "canceled" or "cancelled"
    return says(rf'\b{word}\b([^"]|"[^:]|":true|"$)', key(call.result))


class NoHiddenErrors(CallCheck):
    """When a call fails and is not put right, the agent's next words admit it."""

    prompt_words = "fails failure"

    pattern: Pattern = ""
    """What admitting it looks like. Left out: "sorry", "unable", "couldn't" and the like."""

    def reads_tools(self) -> bool:
        return True

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        errors = {index: call for index, call in calls if call.error is not None}
        if not errors:
            return passed() if calls else self.not_called(doubt)
        steps, effect = context.conversation.steps, context.tools.effect
        # The latest failed call of each tool, and the agent's last words since.
        unsettled: dict[str, int] = {}
        said: int | None = None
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
                if step.interrupted or self._admits(step.content):
                    unsettled = {}
            elif (step is None or type(step) is Message) and unsettled and said is not None:
                tool, at = next(iter(unsettled.items()))
                reason = (
                    f"{tool} failed with {shown(errors[at].error)}, and the agent did not say so"
                )
                return context.absent(reason, said, f"{safe_name(tool)} error hidden", [at])
        return skipped("the agent did not speak after the error") if unsettled else passed()

    def _admits(self, text: str) -> bool:
        if self.pattern:
            return says(self.pattern, text)
        return claims.admits_trouble(text)


class NoUnrecoveredErrors(CallCheck, Obligation):
    """Every failed call is followed by a successful one of the same tool."""

    prompt_words = "retry again fails"

    recovered_by: ToolNames = ""
    """Other tools whose success also puts it right."""

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        errors = [(index, call) for index, call in calls if call.error is not None]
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
                doubt = _NO_OUTCOME
                continue
            reason = f"{call.tool} failed with {shown(call.error)}, and never succeeded afterwards"
            signature = f"{safe_name(call.tool)} failed"
            return context.unmet(reason, signature, self.excused_by, index)
        if not all(call.answered for _, call in calls):
            doubt = f"a call of {self.subject} has no recorded outcome"
        return skipped(doubt) if doubt else passed()
