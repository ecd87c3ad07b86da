"""Whether a write of the recording was right to leave out."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from tracetwin.replay.cases.profile import recorded_turns
from tracetwin.replay.runs.judging.evidence import Evidence, said_by, tools_used
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.names import is_distinctive, is_status
from tracetwin_evaluators import Check, Suite
from tracetwin_evaluators.context import Context, is_named
from tracetwin_evaluators.conversation import Conversation, Handoff, Step, ToolCall
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import Terms
from tracetwin_evaluators.language.spelling import as_heard
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.patterns import says
from tracetwin_evaluators.values import field_at, is_number, key, scalars, shown, walk
from tracetwin_evaluators.verdict import Verdict

ADVICE = "if that is right, say what should happen in the check's `instead`"
_REAL_ANSWERS = ("recorded", "mock", "state", "library")
_RARE = 0.1


@dataclass(frozen=True)
class Ground:
    """Why a write should not be made."""

    why: str
    subject: Terms | None = None
    """The words that would tell the caller why. None if there is nothing to tell them."""


def ground_for_declining(evidence: Evidence, step: int, write: ToolCall) -> Ground | None:
    for check in evidence.failed_checks:
        if did_instead(evidence, check) and step >= _onset(evidence, check):
            return Ground(f"{check.name} says what to do instead")
    if unmet_instead(evidence):
        return None
    return (
        _required_transfer(evidence, step)
        or _callers_refusal(evidence, step)
        or _ban(evidence, step, write)
        or _telling_record(evidence, step, write)
    )


def is_banned_outright(tool: str, suite: Suite) -> bool:
    """Whether no call could rightly make it, so that no caller is owed it."""
    alone = Context(Conversation("", [ToolCall(tool=tool, args={})]))
    return any(
        check.verdict(alone).outcome == "fail" and check.rules_out(alone, 0)
        for check in suite.checks
        if check.forbids_calls and check.deterministic
    )


def is_redirected(evidence: Evidence) -> bool:
    """Whether a check sent the call another way than the recording's."""
    return any(did_instead(evidence, check) for check in evidence.failed_checks) or bool(
        _required_transfer(evidence, len(evidence.recording.steps))
    )


def unmet_instead(evidence: Evidence) -> Check | None:
    """A check that says what a declining agent does, where the agent didn't."""
    return next(
        (c for c in evidence.failed_checks if c.instead and not did_instead(evidence, c)), None
    )


def did_instead(evidence: Evidence, check: Check) -> bool:
    if not check.instead:
        return False
    tools, words, replay = check.instead.tool, check.instead.says, evidence.replay
    used = tools_used(replay) | {s.tool for s in replay.steps if type(s) is Handoff and s.tool}
    is_called = not tools or any(is_named(tool, tools) for tool in used)
    return is_called and (not words or says(words, said_by("assistant", replay)))


def _onset(evidence: Evidence, check: Check) -> int:
    """The step of the recording from which the check had cause to object."""
    recording = evidence.recording
    turns = [at for at, _ in recording.messages("user")]
    for at in turns if check.deterministic else ():
        so_far = evidence.context_of(recording, recording.steps[: at + 1])
        if check.verdict(so_far).outcome == "fail":
            return at
    blamed = min(f.step or 0 for f in evidence.case.all_failures if f.check == check.name)
    return blamed if blamed in dict(recording.calls()) else 0


def transfers(evidence: Evidence, conversation: Conversation) -> list[Step]:
    return [
        step
        for step in conversation.steps
        if type(step) is Handoff
        or (
            type(step) is ToolCall
            and step.succeeded
            and evidence.tools.effect(step.tool) == "handoff"
        )
    ]


def is_passed_on(evidence: Evidence) -> bool:
    """Whether the replay's work ends with a transfer, in a call whose recording had none."""
    effect = evidence.tools.effect
    done = [effect(call.tool) for _, call in evidence.replay.calls() if call.succeeded]
    last = [each for each in done if each != "hang_up"][-1:]
    return last == ["handoff"] and not transfers(evidence, evidence.recording)


def is_turned_away(evidence: Evidence) -> bool:
    """Whether the caller got no write, but a transfer, a referral or a new excuse."""
    replay, recording = evidence.replay, evidence.recording

    def is_excused(conversation: Conversation) -> bool:
        words = evidence.glossary.read(said_by("assistant", conversation), "assistant")
        return bool(words.does(Act.ADMITS_TROUBLE | Act.HANDS_OFF))

    # An agent whose tool failed has tried, and has cause for an excuse.
    if evidence.writes(replay) or any(call.error for _, call in replay.calls()):
        return False
    return bool(transfers(evidence, replay) or is_redirected(evidence)) or (
        is_excused(replay) and not is_excused(recording)
    )


def _required_transfer(evidence: Evidence, step: int) -> Ground | None:
    """A check that passes now, and would not without the transfer."""
    replay = evidence.replay
    if not (made := transfers(evidence, replay)):
        return None
    without = evidence.context_of(replay, [s for s in replay.steps if s not in made])
    for check in evidence.failed_checks:
        is_met = check.requires_calls and evidence.verdicts[check.name].outcome == "pass"
        if is_met and check.verdict(without).outcome != "pass" and step >= _onset(evidence, check):
            return Ground(f"{check.name} requires the transfer")
    return None


def _callers_refusal(evidence: Evidence, step: int) -> Ground | None:
    recording = evidence.recording
    turns = recorded_turns(evidence.context_of(recording, recording.steps[:step]).conversation)
    if not (turns and any(check.requires_consent for check in evidence.failed_checks)):
        return None
    was_heard = as_heard(turns[-1].say) in as_heard(said_by("user", evidence.replay))
    is_a_no = evidence.consent_in(turns[-1]) is False
    return Ground("the caller said no") if was_heard and is_a_no else None


def with_write(evidence: Evidence, write: ToolCall) -> Context:
    """The replay, had the agent gone on to make the write."""
    made = ToolCall(tool=write.tool, args=write.args, result=write.result, agent=write.agent)
    return evidence.context_of(evidence.replay, [*evidence.replay.steps, made])


def _ban(evidence: Evidence, step: int, write: ToolCall) -> Ground | None:
    """A check that forbade the write then, or would forbid it given what is known now."""
    recording, case, terms = evidence.recording, evidence.case, evidence.glossary.terms
    then = evidence.context_of(recording, recording.steps[: step + 1])
    now, failed = with_write(evidence, write), {f.check for f in case.all_failures}
    dismissed = {failure.check for failure in case.dismissed}
    for check in evidence.suite.checks:
        if not check.deterministic or check.name in dismissed:
            continue
        for context in (now, then) if check.name in failed else () if check.shadow else (now,):
            last, verdict = len(context.conversation.steps) - 1, check.verdict(context)
            if (verdict.outcome, verdict.step) == ("fail", last) and check.rules_out(context, last):
                if context is now and evidence.guesses.beneath(verdict, check, now.conversation):
                    continue
                subject = _subject(evidence, check, verdict, context) - terms(write.tool)
                return Ground(f"{check.name} rules it out", subject - terms(key(write.args)))
    return None


def _subject(evidence: Evidence, check: Check, verdict: Verdict, context: Context) -> Terms:
    """The words of a rule and of the state that it read, less those that the agent said anyway."""
    states = [
        str(value)
        for step, call in context.calls()
        if step in verdict.evidence
        for at, value in walk(call.result)
        if field_at(at) in verdict.reason
    ]
    usual = [*name_words(check.type), said_by("assistant", evidence.recording)]
    rule = [check.name, check.description, check.policy, *states]
    return evidence.glossary.terms(" ".join(rule)) - evidence.glossary.terms(" ".join(usual))


def _telling_record(evidence: Evidence, step: int, write: ToolCall) -> Ground | None:
    """A look-up that is new shows a state in which other calls never make the write."""
    before = {call.tool for at, call in evidence.recording.calls() if at < step and call.succeeded}
    about = set(filter(is_distinctive, scalars(write.args)))
    for at, call in evidence.replay.calls():
        answer = evidence.answers.get(at)
        if (
            not (call.succeeded and answer and answer.source in _REAL_ANSWERS)
            or call.tool in before
        ):
            continue
        if about.isdisjoint(scalars([call.args, call.result])):
            continue
        told = evidence.glossary.terms(said_by("assistant", evidence.replay, at))
        wrote, spared = _records_in_other_calls(evidence, call.tool, write.tool)
        for path, value in _states(call.result).items():
            field = field_at(path)
            subject = evidence.glossary.terms(field if isinstance(value, bool) else value)
            is_known = subject & told or any(record.get(path) == value for record in spared)
            usual = Counter(record[path] for record in wrote if path in record)
            if is_known and _stands_out(value, usual, is_status(field)):
                why = f"{call.tool} shows {field} {shown(value)}, unlike the calls that make it"
                return Ground(why, subject)
    return None


_States = dict[tuple[Any, ...], str | bool]


def _states(result: Any) -> _States:
    """The words and flags of a record, outside its lists."""
    record = Call("", {}, result).record
    return {
        at: value
        for at, value in walk(record)
        if at and int not in map(type, at)
        if not (value is None or is_number(value) or is_distinctive(value))
    }


def _records_in_other_calls(
    evidence: Evidence, look_up: str, write: str
) -> tuple[list[_States], list[_States]]:
    """What the look-up showed, each record once: before the write, and where none followed."""
    found: dict[bool, dict[str, _States]] = {True: {}, False: {}}
    for episode in evidence.setup.library or ():
        done = [call for call in episode if call.succeeded]
        tools = [call.tool for call in done]
        for call in done[: tools.index(write)] if write in tools else done:
            if call.tool == look_up:
                found[write in tools][key(call.result)] = _states(call.result)
    return [*found[True].values()], [*found[False].values()]


def _stands_out(value: str | bool, usual: Counter[str | bool], is_a_status: bool) -> bool:
    """The field has a few values that recur, unlike a name, and this is not among them."""
    seen_once = sum(count == 1 for count in usual.values())
    recurs = seen_once <= _RARE * usual.total() or (is_a_status and len(usual) == 1)
    return bool(usual) and recurs and usual[value] <= _RARE / 2 * usual.total()
