"""What stored replays say of one check: each by itself, and an incident's together."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from tracetwin.config import Config
from tracetwin.replay.runs.proof import verdict_on
from tracetwin.replay.runs.results import CaseResult, Proof, worst_of
from tracetwin.store.packing import unpack
from tracetwin.store.tables.replays import OPEN, ReplayRow


class IncidentVerdict(Struct, kw_only=True):
    """On one agent, from its latest replays of the incident's own failures and a few guards."""

    agent: str
    status: str
    """`running`, `fixed`, `reproduced`, `inconclusive`, or `failed` where it breaks a call."""
    summary: str = ""
    """Counts alone, so it is safe for Slack."""
    proof: Proof | None = None
    obstacles: dict[int, str] = {}
    """By replay, why it could not tell or went wrong, once each. It may quote a conversation."""
    also_failing: list[str] = []
    """The other checks that these replays failed."""
    replays: list[int]
    started_at: datetime


def check_status(result: CaseResult, check: str) -> tuple[str, str] | None:
    """The status and the counts for one check, or None if the replay was not about it."""
    proof = next((proof for proof in result.evidence if proof.check == check), None)
    if result.fails(check):
        is_flaky = any(attempt.shows(check) == "passed" for attempt in result.counted)
        return "flaky" if is_flaky else "reproduced", proof.summary if proof else ""
    if proof:
        is_broken = proof.status != "fixed" and result.status == "failed"
        return "failed" if is_broken else proof.status, proof.summary
    if result.evidence or result.status == "passed":
        return None
    # A result of an earlier release has no evidence by check.
    return "inconclusive" if result.status in ("reproduced", "flaky") else result.status, ""


def incident_verdict(rows: Sequence[ReplayRow], config: Config) -> IncidentVerdict:
    """For the replays that one press of the button started."""
    check = next((row.check for row in rows if row.check), "")
    ids = [row.id or 0 for row in rows]
    verdict = IncidentVerdict(
        agent=rows[0].agent or "", status="running", replays=ids, started_at=rows[0].created_at
    )
    if any(row.status in OPEN for row in rows):
        return verdict
    results = {row.id or 0: unpack(row.result, CaseResult) for row in rows if row.result}
    if not results:
        verdict.status, verdict.summary = "inconclusive", "could not be replayed"
        verdict.obstacles[ids[0]] = rows[0].error or ""
        return verdict
    verdict.proof = proof = verdict_on(check, [*results.values()], config.replay)
    guards = [result for result in results.values() if not result.evidence and result.testable]
    # A guard that does its job, and only fails another check, is for that check's incident.
    missed = [guard for guard in guards if not (guard.green or guard.clears(check))]
    failing = [result for result in results.values() if result.evidence]
    # A case's other failures may well be the recording's own, and so show nothing new.
    is_broken = any(guard.worst_attempt.outcome == "failed" for guard in missed) or any(
        each.outcome == "failed" and each.report.passed for r in failing for each in r.counted
    )
    if proof.failures or any(guard.fails(check) for guard in missed):
        verdict.status = "reproduced"
    else:
        verdict.status = "failed" if is_broken else proof.status
    held = f"{len(guards) - len(missed)} of {len(guards)} guards hold"
    verdict.summary = f"{proof.summary}; {held if guards else 'no guard was replayed'}"
    for id, result in results.items():
        is_unclear = not (result.clears(check) or result.fails(check))
        if result in missed or (result.evidence and is_unclear):
            reason = worst_of([a for a in result.counted if a.shows(check) != "passed"]).reason
            if reason not in verdict.obstacles.values():
                verdict.obstacles[id] = reason
    failures = (v for r in results.values() for a in r.counted for v in a.report.failures)
    verdict.also_failing = sorted({failure.check for failure in failures} - {check})
    return verdict
