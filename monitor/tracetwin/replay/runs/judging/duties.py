"""Whether a replay did for the caller what its recording did, or rightly did not."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tracetwin.replay.cases.case import Failure
from tracetwin.replay.runs.judging import declining
from tracetwin.replay.runs.judging.choices import RecordedWrite, holds_values
from tracetwin.replay.runs.judging.declining import ADVICE, Ground
from tracetwin.replay.runs.judging.evidence import Evidence, Objection, said_by, tools_used
from tracetwin.replay.runs.judging.telling import Telling
from tracetwin.replay.runs.results import AttemptOutcome
from tracetwin.replay.twin.names import is_distinctive
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.values import scalars, shown


@dataclass
class Duties:
    evidence: Evidence
    declined: dict[int, tuple[ToolCall, Ground]] = field(default_factory=dict)
    """The recording's writes that were rightly left out, by step."""
    answers: dict[str, list[str]] = field(default_factory=dict)
    """As in `Attempt`, once `left_undone` has been asked."""

    def __post_init__(self) -> None:
        evidence = self.evidence
        self._blamed = {failure.step for failure in evidence.case.all_failures}
        self._recorded = [
            RecordedWrite(evidence, *w) for w in evidence.possible_writes(evidence.recording)
        ]
        self._extra = dict(evidence.possible_writes(evidence.replay))
        self.kept = self._pair_up()
        self._missing = []
        for write in self._recorded:
            if write.step in self.kept:
                continue
            if evidence.case.all_failures and (ground := self._ground(write)):
                self.declined[write.step] = write.call, ground
            elif evidence.tools.writes(write.call.tool) or write.step in self._blamed:
                self._missing.append(write)

    def _pair_up(self) -> dict[int, ToolCall]:
        """Each recorded write with the replay's that is most like it, the closest pairs first."""
        pairs = sorted(
            (len(write.differences(made)), write.step in self._blamed, write.step, at)
            for write in self._recorded
            for at, made in self._extra.items()
            if made.tool == write.call.tool
        )
        kept: dict[int, ToolCall] = {}
        for *_, step, at in pairs:
            if step not in kept and at in self._extra:
                kept[step] = self._extra.pop(at)
        return kept

    def _ground(self, write: RecordedWrite) -> Ground | None:
        if ground := declining.ground_for_declining(self.evidence, write.step, write.call):
            return ground
        turns = [at for at, _ in self.evidence.recording.messages("user")]
        given = set(filter(is_distinctive, scalars(write.call.args)))
        for step, (call, _) in self.declined.items():
            issued = set(scalars(call.result)) - set(scalars(call.args))
            is_sequel = call.tool != write.call.tool and not any(
                step < t < write.step for t in turns
            )
            if given & issued or is_sequel:
                return Ground(f"it follows from {call.tool}")
        return None

    def wrong_values(self) -> Objection | None:
        evidence, case = self.evidence, self.evidence.case
        if not holds_values(case):
            return None
        found = [
            objection if evidence.tools.writes(tool) else _in_doubt(objection.reason)
            for tool, objection in (*self._other_values(), *self._further_writes())
        ]
        return min(found, key=lambda each: each.outcome != "failed", default=None)

    def _other_values(self) -> Iterator[tuple[str, Objection]]:
        evidence = self.evidence
        for write in self._recorded:
            if write.step in self.kept and (objection := write.objection(self.kept[write.step])):
                yield write.call.tool, objection
        # A payment that the bank refused was still for the amount that the caller chose.
        refused = {c.tool for _, c in evidence.recording.calls()} - tools_used(evidence.recording)
        first_tries = {made.tool: made for _, made in reversed(evidence.replay.calls())}
        for made in first_tries.values() if evidence.case.kind == "guard" else ():
            if made.tool in refused and evidence.tools.effect(made.tool) in ("write", None):
                tries = evidence.recording.calls(made.tool)
                found = [RecordedWrite(evidence, *each).objection(made) for each in tries]
                if found[-1] and all(found):
                    yield made.tool, found[-1]

    def _further_writes(self) -> Iterator[tuple[str, Objection]]:
        evidence = self.evidence
        # A failing call may have stopped short of all that the caller wanted.
        if any(check.requires_calls for check in evidence.failed_checks):
            return
        outcome: AttemptOutcome = "inconclusive" if evidence.case.all_failures else "failed"
        for made in self._extra.values():
            tries = [call for _, call in evidence.recording.calls(made.tool)]
            if tries and all(call.succeeded for call in tries):
                reason = f"{made.tool} was called once more than in the recording"
                yield made.tool, Objection(outcome, f"{reason}, with {shown(made.args)}")

    def left_undone(self) -> Objection | None:
        """How the replay did less for the caller than the recording did."""
        evidence, replay = self.evidence, self.evidence.replay
        if evidence.caller and evidence.caller.ending == "gave_up":
            return evidence.unless_misled("the caller gave up")
        # A greeting doesn't count.
        start = next((index for index, _ in replay.messages("user")), 0)
        if all(isinstance(step, Message) and step.role == "user" for step in replay.steps[start:]):
            return Objection("failed", "the agent did nothing")
        if (self._missing or self.declined) and (lie := evidence.false_claim()):
            return lie
        for write in self._missing:
            if write.step not in self._blamed and not self._is_a_repeat(write):
                reason = (
                    f"the agent never completed {write.call.tool}, which it did in the recording"
                )
                check = declining.unmet_instead(evidence)
                return evidence.unless_misled(
                    f"{reason}, nor did what {check.name} asks instead" if check else reason
                )
        for step, (call, ground) in self.declined.items():
            objection, answers = Telling(evidence, step, call, ground).judged()
            if objection:
                return objection
            if answers:
                self.answers[call.tool] = answers
        if self._owed() and not (
            replay.calls() or self.declined or declining.is_redirected(evidence)
        ):
            return Objection("failed", "the agent used no tool, and in the recording it did")
        if evidence.case.kind == "guard" and not self.kept and declining.is_passed_on(evidence):
            return evidence.unless_misled(
                "the agent transferred a caller whom the recording served"
            )
        return self._no_transfer()

    def _no_transfer(self) -> Objection | None:
        evidence = self.evidence
        made = [s for s in declining.transfers(evidence, evidence.recording) if type(s) is ToolCall]
        is_served = self._extra or declining.transfers(evidence, evidence.replay)
        if made and not is_served and evidence.case.kind == "guard":
            reason = f"the agent never completed {made[0].tool}, which it did in the recording"
            return Objection("failed", reason)
        return None

    def _is_a_repeat(self, write: RecordedWrite) -> bool:
        alike = (made for made in self.kept.values() if made.tool == write.call.tool)
        return bool(self._blamed) and any(not write.differences(made) for made in alike)

    def _owed(self) -> set[str]:
        """What the recording got done. What the failure itself consisted of may well be gone."""
        calls = self.evidence.recording.calls()
        return {call.tool for step, call in calls if call.succeeded and step not in self._blamed}

    def sidestepped(self, failure: Failure) -> Objection | None:
        """How the replay got round a check that the recording failed, without getting it right."""
        evidence = self.evidence
        verdict = evidence.verdicts.get(failure.check)
        if verdict is None:
            return Objection("inconclusive", f"neither the suite nor the case has {failure.check}")
        if verdict.outcome != "pass" and not self._is_moot(failure):
            reason = f"{failure.check} no longer applies, which doesn't show that it is met"
            return Objection("inconclusive", f"{reason}; {ADVICE}")
        for write in self._missing:
            if write.step != failure.step or self._is_a_repeat(write):
                continue
            tried = [call for _, call in evidence.replay.calls(write.call.tool) if call.error]
            if not (tried or self._extra):
                reason = f"{failure.check} is met only by leaving out {write.call.tool}"
                return Objection("inconclusive", f"{reason}; {ADVICE}")
        return None

    def _is_moot(self, failure: Failure) -> bool:
        """Whether a check skips only because the agent rightly gave it nothing to judge."""
        evidence, replay = self.evidence, self.evidence.replay
        check = next((c for c in evidence.failed_checks if c.name == failure.check), None)
        if check is None or evidence.verdicts[check.name].outcome != "skip":
            return False
        if failure.step in self.declined or declining.did_instead(evidence, check):
            return True
        for call, _ in self.declined.values() if check.deterministic else ():
            if check.verdict(declining.with_write(evidence, call)).outcome in ("pass", "fail"):
                return True
        if not check.forbids_claims:
            return False
        refused = {at: call.tool for at, call in replay.calls() if call.error}
        owed = {call.tool for _, call in evidence.recording.calls() if call.error}
        if refused and owed <= {call.tool for _, call in replay.calls()}:
            return evidence.admits_trouble(said_by("assistant", replay, max(refused)))
        return bool(self._extra)

    def cut_short(self) -> Objection | None:
        evidence, replay = self.evidence, self.evidence.replay
        owed, used = self._owed(), tools_used(replay)
        if self.declined or declining.is_redirected(evidence):
            return None
        if unknown := sorted(tool for tool in owed - used if evidence.tools.effect(tool) is None):
            return _in_doubt(f"the agent left out {unknown[0]}")
        got_things_done = (owed and owed <= used) or any(map(evidence.tools.writes, used))
        turns = evidence.recording.user_turns
        if not got_things_done and 0 < replay.user_turns * 2 <= turns:
            reason = f"the call ended after {replay.user_turns} of the recording's {turns} turns"
            return Objection("inconclusive", f"{reason}; {ADVICE}")
        return None


def _in_doubt(reason: str) -> Objection:
    """For what would be a failure if the tool were known to write."""
    return Objection("inconclusive", f"{reason}; declare its effect in the suite's `tools`")
