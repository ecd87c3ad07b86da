"""What a replay proves. Green needs the checks to pass on a conversation that did its job."""

from dataclasses import dataclass
from functools import cached_property

from tracetwin.replay.callers.caller import CallerReport
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.results import AttemptOutcome, Completion
from tracetwin.replay.twin.answer import Answer
from tracetwin_evaluators.conversation import Conversation, Message
from tracetwin_evaluators.suite import Suite
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.verdict import Report, Verdict

_ORDERLY = ("caller_ended", "agent_ended")


@dataclass
class Evidence:
    case: Case
    suite: Suite
    conversation: Conversation
    report: Report
    answers: dict[int, Answer]
    caller: CallerReport | None
    completion: Completion
    trouble: str
    """Why the conversation was cut short, if it was."""
    reworded: bool
    """The caller was made to say something else, so the recording sets no expectations."""

    @cached_property
    def tools(self) -> ToolEffects:
        seen = [each for each in (self.case.conversation, self.conversation) if each]
        return ToolEffects.of(seen, self.suite.tools)


def judge_attempt(evidence: Evidence) -> tuple[AttemptOutcome, str]:
    if evidence.completion == "unavailable":
        return "inconclusive", evidence.trouble
    doubts = _doubts(evidence)
    if not doubts and evidence.completion not in _ORDERLY:
        return "failed", evidence.trouble
    # After the twin or the caller fell short, a failure may be theirs and not the agent's.
    first_doubt = min(doubts, default=None)
    for verdict in _failures(evidence.case, evidence.report):
        if first_doubt is None or (verdict.step is not None and verdict.step <= first_doubt):
            return "failed", f"{verdict.check}: {verdict.reason}"
    if first_doubt is not None:
        return "inconclusive", doubts[first_doubt]
    if reason := _unproven(evidence):
        return "inconclusive", reason
    if evidence.caller and evidence.caller.missed:
        return "failed", f'the checkpoint "{evidence.caller.missed[0]}" was missed'
    if _says_what_should_happen(evidence.case) or evidence.reworded:
        return "passed", ""
    if reason := _left_undone(evidence):
        return "failed", reason
    if reason := _avoided(evidence):
        remedy = "if that is right, say what should happen in a checkpoint or an end_state"
        return "inconclusive", f"{reason}; {remedy}"
    return "passed", ""


def _failures(case: Case, report: Report) -> list[Verdict]:
    """The failures that count, with those of the checks that the case was made for first."""
    guarded = {failure.check for failure in case.failures}
    again = [v for v in report.verdicts if v.outcome == "fail" and v.check in guarded]
    return again + [verdict for verdict in report.failures if verdict.check not in guarded]


def _doubts(evidence: Evidence) -> dict[int, str]:
    """The steps at which the stand-ins could not do what the real ones would have done."""
    conversation, caller = evidence.conversation, evidence.caller
    doubts = {
        index: f"the twin had no {'full ' * answer.partial}answer for {call.tool}: {answer.note}"
        "; give it a mock or a record"
        for index, call in conversation.calls()
        if (answer := evidence.answers.get(index))
        if answer.source == "unresolved" or answer.partial
    }
    if caller and (caller.unanswered or caller.ending == "could_not_follow"):
        turns = zip(conversation.messages("user"), caller.utterances, strict=False)
        lost = (index for (index, _), utterance in turns if utterance.origin == "unknown")
        doubts[next(lost, len(conversation.steps))] = (
            f'the caller had no answer to "{caller.unanswered[0]}"; add it to the facts'
            if caller.unanswered
            else "the caller could not follow the agent"
        )
    role_played = caller and any(utterance.origin == "model" for utterance in caller.utterances)
    if role_played and evidence.completion == "turn_limit":
        doubts.setdefault(
            len(conversation.steps), f"{evidence.trouble}, perhaps by the caller's fault"
        )
    return doubts


def _unproven(evidence: Evidence) -> str | None:
    """Why the lack of a failure shows nothing."""
    for verdict in evidence.report.verdicts:
        if verdict.outcome == "error" and not verdict.shadow:
            return f"check {verdict.check} broke: {verdict.reason}"
        if verdict.outcome == "skip" and verdict.check == "end-state":
            return f"the end state is not known: {verdict.reason}"
    if evidence.caller and evidence.caller.undecided and not evidence.caller.missed:
        return f'only a model can judge the checkpoint "{evidence.caller.undecided[0]}"'
    case = evidence.case
    if not (evidence.report.verdicts or case.conversation or _says_what_should_happen(case)):
        return "there is no check, checkpoint or end_state to judge the case by"
    return None


def _left_undone(evidence: Evidence) -> str | None:
    """How the replay did less for the caller than the recording did."""
    case, replay = evidence.case, evidence.conversation
    if evidence.caller and evidence.caller.ending == "gave_up":
        return "the caller gave up"
    # A greeting doesn't count.
    start = next((index for index, _ in replay.messages("user")), 0)
    if all(isinstance(step, Message) and step.role == "user" for step in replay.steps[start:]):
        return "the agent did nothing"
    owed = _owed_tools(case)
    if writes := sorted(filter(evidence.tools.writes, owed - _tools_used(replay))):
        return f"the agent never completed {writes[0]}, which it did in the recording"
    if owed and not replay.calls():
        return "the agent used no tool, and in the recording it did"
    return None


def _avoided(evidence: Evidence) -> str | None:
    """How the replay got round what the recording failed, without getting it right."""
    case, replay = evidence.case, evidence.conversation
    verdicts = {verdict.check: verdict for verdict in evidence.report.verdicts}
    owed, used, is_write = _owed_tools(case), _tools_used(replay), evidence.tools.writes
    checks = {check.name: check for check in (*case.checks, *evidence.suite.checks)}
    calls = dict(case.conversation.calls()) if case.conversation else {}
    for failure in case.failures:
        verdict = verdicts.get(failure.check)
        if verdict is None or verdict.outcome != "pass":
            return f"{failure.check} no longer applies, which doesn't show that it is met"
        blamed = None if failure.step is None else calls.get(failure.step)
        forbids_calls = failure.check in checks and checks[failure.check].forbids_calls
        if blamed and is_write(blamed.tool) and not forbids_calls:
            attempted = {call.tool for _, call in replay.calls()}
            if blamed.tool not in attempted and not any(map(is_write, used - owed)):
                return f"{failure.check} is met only by leaving out {blamed.tool}"
    if unknown := sorted(tool for tool in owed - used if evidence.tools.effect(tool) is None):
        return f"the agent left out {unknown[0]}, whose effect the suite's `tools` don't declare"
    got_things_done = (owed and owed <= used) or any(map(is_write, used))
    recorded_turns = case.conversation.user_turns if case.conversation else 0
    if not got_things_done and 0 < replay.user_turns * 2 <= recorded_turns:
        return f"the call ended after {replay.user_turns} of the recording's {recorded_turns} turns"
    return None


def _owed_tools(case: Case) -> set[str]:
    """What the recording got done. What the failure itself consisted of may well be gone."""
    blamed = {failure.step for failure in case.failures}
    calls = case.conversation.calls() if case.conversation else []
    return {call.tool for step, call in calls if call.succeeded and step not in blamed}


def _tools_used(replay: Conversation) -> set[str]:
    return {call.tool for _, call in replay.calls() if call.succeeded}


def _says_what_should_happen(case: Case) -> bool:
    checkpoints = case.caller.checkpoints if case.caller else []
    return case.end_state is not None or any(c.required and not c.gives for c in checkpoints)
