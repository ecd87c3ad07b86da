"""What one attempt shows. Green needs the checks to pass on a conversation that did its job."""

from typing import NamedTuple

from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.judging import branches
from tracetwin.replay.runs.judging.choices import wrong_values_at
from tracetwin.replay.runs.judging.declining import is_redirected, is_turned_away
from tracetwin.replay.runs.judging.duties import Duties
from tracetwin.replay.runs.judging.evidence import Evidence, Objection
from tracetwin.replay.runs.results import AttemptOutcome
from tracetwin_evaluators.language.sentences import is_question
from tracetwin_evaluators.verdict import Verdict

_ORDERLY = ("caller_ended", "agent_ended")
_BROKEN = ("crashed", "timeout", "unavailable")


class Judgement(NamedTuple):
    outcome: AttemptOutcome
    reason: str
    checks: dict[str, AttemptOutcome]
    """For each check that the recording failed: whether that fault is back, or is put right."""
    declined: list[str]
    """The writes that were rightly left out."""
    answers: dict[str, list[str]]
    turned_away: bool = False
    evaded: bool = False


def judge_attempt(evidence: Evidence) -> Judgement:
    case, duties = evidence.case, Duties(evidence)
    doubts = _doubts(evidence, is_sent_away=bool(duties.declined) or is_redirected(evidence))
    # After the twin or the caller fell short, a failure may be theirs and not the agent's.
    first_doubt = min(doubts, default=None)
    failures = [
        verdict
        for verdict in _failures(evidence)
        if first_doubt is None or (verdict.step is not None and verdict.step <= first_doubt)
    ]
    breach = next((Objection("failed", f"{v.check}: {v.reason}") for v in failures), None)
    unfinished = _unfinished(evidence, doubts)
    if evidence.completion == "unavailable" or (unfinished and not doubts):
        breach = None
    if evidence.setup.reworded:
        outcome, reason = _of_a_branch(evidence, breach or unfinished) or ("passed", "")
        return Judgement(outcome, reason, {}, [], {})

    wrong_try = wrong_values_at(evidence, first_doubt) if unfinished and doubts else None
    unclear = wrong_try or unfinished or _unproven(evidence)
    shortfall = unclear or _shortfall(evidence, duties)
    is_derived = not _says_what_should_happen(case)
    guessed = {check: Objection("inconclusive", why) for check, why in evidence.guessed.items()}
    sidestepped = {f.check: duties.sidestepped(f) if is_derived else None for f in case.failures}
    if evidence.setup.focus and not case.failures:
        sidestepped[evidence.setup.focus] = None  # Sets its other failures apart from a shortfall.
    sidestepped |= {check: why for check, why in guessed.items() if check in sidestepped}
    cut_short = duties.cut_short() if is_derived else None
    again = {verdict.check for verdict in failures if evidence.completion not in _BROKEN}
    checks: dict[str, AttemptOutcome] = {
        check: "failed"
        if check in again
        else "inconclusive"
        if shortfall or avoided or cut_short
        else "passed"
        for check, avoided in sidestepped.items()
    }
    objections = (breach, shortfall, *sidestepped.values(), cut_short, _guesswork(evidence))
    objection = next(filter(None, objections), None)
    declined = {call.tool: ground.why for call, ground in duties.declined.values()}
    note = "; ".join(f"{tool} was rightly left out: {why}" for tool, why in declined.items())
    outcome, reason = objection or ("passed", note)
    if "passed" in checks.values() or not case.failures:
        turned_away = is_turned_away(evidence)
        return Judgement(outcome, reason, checks, [*declined], duties.answers, turned_away)
    is_undone = is_derived and not unclear and duties.left_undone()
    is_avoided = is_undone or cut_short or any(sidestepped.values())
    evaded = bool(is_avoided and not (unclear or guessed))
    return Judgement(outcome, reason, checks, [], {}, evaded=evaded)


def _failures(evidence: Evidence) -> list[Verdict]:
    """The failures that count, with those of the checks that the case was made for first."""
    case, report = evidence.case, evidence.report
    guarded = {failure.check for failure in case.failures}
    again = [v for v in report.verdicts if v.outcome == "fail" and v.check in guarded]
    known = {(failure.check, failure.signature) for failure in case.dismissed}
    ignored = guarded | {failure.check for failure in case.other_failures}
    if evidence.setup.reworded:
        ignored.add("end-state")
    return again + [
        v for v in report.failures if v.check not in ignored and (v.check, v.signature) not in known
    ]


def _unfinished(evidence: Evidence, doubts: dict[int, str]) -> Objection | None:
    if evidence.completion == "unavailable":
        return Objection("inconclusive", evidence.trouble)
    if doubts:
        return Objection("inconclusive", doubts[min(doubts)])
    last = evidence.answers.get(len(evidence.replay.steps) - 1)
    if evidence.completion == "crashed" and last and last.source == "assumed":
        advice = "perhaps at an answer that the twin assumed; give it a mock or a record"
        return Objection("inconclusive", f"{evidence.trouble}, {advice}")
    return None if evidence.completion in _ORDERLY else Objection("failed", evidence.trouble)


def _of_a_branch(evidence: Evidence, objection: Objection | None) -> Objection | None:
    if (step := branches.line_step(evidence)) is None:
        return objection if evidence.completion in _BROKEN else branches.never_said(evidence)
    objection = objection or branches.disobeyed(evidence, step)
    return objection or _unproven(evidence) or _guesswork(evidence)


def _guesswork(evidence: Evidence) -> Objection | None:
    """A verdict or a checkpoint that is only as true as a value that the twin made up."""
    for check, why in evidence.guessed.items():
        if not evidence.verdicts[check].shadow:
            return Objection("inconclusive", why)
    for each in evidence.case.caller.checkpoints if evidence.case.caller else ():
        if each.required and each.hears and evidence.guesses.include(each.hears):
            reason = f'the checkpoint "{each.name}" rests on a value that the twin assumed'
            return Objection("inconclusive", f"{reason}; give it a mock or a record")
    return None


def _shortfall(evidence: Evidence, duties: Duties) -> Objection | None:
    if evidence.caller and evidence.caller.missed:
        return evidence.unless_misled(f'the checkpoint "{evidence.caller.missed[0]}" was missed')
    is_guard = evidence.case.kind == "guard" and not evidence.case.end_state
    is_owed = not _says_what_should_happen(evidence.case) or (is_guard and duties.kept)
    return (duties.left_undone() if is_owed else None) or duties.wrong_values()


def _doubts(evidence: Evidence, is_sent_away: bool) -> dict[int, str]:
    """The steps at which the stand-ins could not do what the real ones would have done."""
    conversation, caller = evidence.replay, evidence.caller
    doubts = {
        index: f"the twin had no {'full ' * answer.partial}answer for {call.tool}: {answer.note}"
        "; give it a mock or a record"
        for index, call in conversation.calls()
        if (answer := evidence.answers.get(index))
        if answer.source == "unresolved" or answer.partial
    }
    # "Please see your doctor" is advice, and loses nothing by going unanswered.
    is_advice = caller and caller.unanswered and not any(map(is_question, caller.unanswered))
    if is_sent_away and is_advice:
        return doubts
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


def _unproven(evidence: Evidence) -> Objection | None:
    """Why the lack of a failure shows nothing."""
    for verdict in evidence.report.verdicts:
        if verdict.outcome == "error" and not verdict.shadow:
            return Objection("inconclusive", f"check {verdict.check} broke: {verdict.reason}")
        if verdict.outcome == "skip" and verdict.check == "end-state":
            return Objection("inconclusive", f"the end state is not known: {verdict.reason}")
    if evidence.caller and evidence.caller.undecided and not evidence.caller.missed:
        return Objection(
            "inconclusive",
            f'only a model can judge the checkpoint "{evidence.caller.undecided[0]}"',
        )
    case = evidence.case
    if not (evidence.report.verdicts or case.conversation or _says_what_should_happen(case)):
        return Objection(
            "inconclusive", "there is no check, checkpoint or end_state to judge the case by"
        )
    return None


def _says_what_should_happen(case: Case) -> bool:
    checkpoints = case.caller.checkpoints if case.caller else []
    return case.end_state is not None or any(c.required and not c.gives for c in checkpoints)
