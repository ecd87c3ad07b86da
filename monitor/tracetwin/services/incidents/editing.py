"""Brings a source's detector and incidents in line with a suite that has been edited."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from tracetwin.config import SourceConfig
from tracetwin.regression import edits
from tracetwin.regression.detector import Detector
from tracetwin.regression.observation import counted_outcome
from tracetwin.services.incidents.monitor import label_incidents
from tracetwin.services.rejudging import store_rejudged
from tracetwin.store import conversations
from tracetwin.store.conversations import Judged
from tracetwin.store.database import Database, Session
from tracetwin.store.incident_state import IncidentState, load_detector
from tracetwin.store.incidents import list_incidents
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.verdict import RESTING, Report, Verdict

_REBUILT_FROM = 2000
_REBUILT_FROM_FOR_USERS_CODE = 300  # It may be slow, and the source waits for it.


@dataclass
class SuiteEdit:
    histories: dict[str, edits.History]
    """Of the new and edited checks that can be run again."""
    former_names: dict[str, str]


def judge_history(database: Database, source: SourceConfig) -> SuiteEdit:
    """Run new and edited checks over the latest conversations, outside any transaction."""
    with database.read() as session:
        detector = load_detector(session, source.name)
    changed = [check for check in source.suite.checks if not detector.is_watching(check)]
    troubled = [each.began for watches in detector.checks.values() for each in watches.failing]
    # An open incident is judged whole, with a baseline before it.
    latest = max(min(troubled), detector.timeline.first) if troubled else detector.sequence
    starts = {
        check.name: latest - (_REBUILT_FROM if check.built_in else _REBUILT_FROM_FOR_USERS_CODE)
        for check in changed
        if check.deterministic
    }
    histories: dict[str, edits.History] = {name: [] for name in starts}
    for one in conversations.history(database, source.name, min(starts.values())) if starts else ():
        for check in changed:
            if one.sequence > starts.get(check.name, one.sequence):
                verdict = _rerun(check, one)
                if (outcome := counted_outcome(verdict)) in ("pass", "fail"):
                    histories[check.name].append((one.sequence, outcome == "fail"))
                elif verdict.signature == RESTING:
                    histories[check.name].append((one.sequence, None))
    former_names = edits.former_names(detector, source.suite.checks, histories)
    for check in (check for check in changed if check.name in former_names):
        _restate_incident(database, source, detector, check, former_names[check.name])
    return SuiteEdit(histories, former_names)


def follow_suite(session: Session, source: SourceConfig, edit: SuiteEdit, now: datetime) -> None:
    """It must precede `observe`."""
    state = IncidentState(session, source.name, now)
    detector = state.detector
    for name in sorted(detector.checks.keys() - edit.former_names.values()):
        for detection in edits.remove(detector, name):
            state.record(detection)
    for check in source.suite.checks:
        if detector.is_watching(check):
            continue
        if (former := edit.former_names.get(check.name, check.name)) != check.name:
            edits.rename(detector, former, check.name)
            state.rename(former, check.name)
        regressions = [
            range(incident.began_sequence, (incident.resolved_sequence or detector.sequence) + 1)
            for name in {former, check.name}
            for incident in list_incidents(session, source.name, name)
            if incident.kind == "failure_rate" and incident.resolution != "accepted"
        ]
        history = edit.histories.get(check.name)
        for detection in edits.revise(detector, check, history, regressions, source.detection):
            state.record(detection)
    label_incidents(state, source.suite)
    state.save()


def _rerun(check: Check, one: Judged) -> Verdict:
    """One that is resting will be judged again, so an edit must not fail it early."""
    return check.run(one.conversation, may_go_on=bool(one.report.resting))


def _restate_incident(
    database: Database, source: SourceConfig, detector: Detector, check: Check, former: str
) -> None:
    """Give an open incident's conversations the verdicts by which it will now be counted."""
    watches = detector.checks[former]

    def restated(one: Judged) -> Report:
        is_rerun = check.deterministic and watches.version != check.version
        return Report(
            [
                (_rerun(check, one) if is_rerun else replace(verdict, check=check.name))
                if verdict.check == former
                else verdict
                for verdict in one.report.verdicts
            ]
        )

    if watches.failing:
        after = max(min(each.began for each in watches.failing), detector.timeline.first) - 1
        while True:
            with database.read() as session:
                if not (page := conversations.page(session, source.name, after)):
                    return
            rejudged, after = [(one, restated(one)) for one in page], page[-1].sequence
            with database.write() as session:
                store_rejudged(session, database, source, rejudged)
