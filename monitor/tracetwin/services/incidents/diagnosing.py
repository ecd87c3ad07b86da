"""The diagnosis of an incident's failure groups, from the store."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from threading import Thread

from sqlmodel import Session, col, select, update

from tracetwin.config import Config, SourceConfig
from tracetwin.diagnosis.explaining import Diagnosis, Fix, Symptom, diagnose
from tracetwin.diagnosis.files import PromptFiles
from tracetwin.store.conversations import load, load_setup
from tracetwin.store.database import Database, insert
from tracetwin.store.evidence import FailureGroup, failure_groups, setup_before
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.fixes import FixRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin_evaluators.errors import InputError

log = logging.getLogger(__name__)

_LONGEST_TRIAL = timedelta(minutes=30)
"""After this, a fix with no result is taken to have died with its replica."""
_MOST_CASES = 10
_RUNNING = Fix("", "running", "The model's fix is being written and replayed.")
_INTERRUPTED = Fix("", "unproven", "The attempt was interrupted.")


def diagnose_groups(
    session: Session,
    config: Config,
    incident: IncidentRow,
    groups: Sequence[FailureGroup],
    now: datetime,
) -> dict[str, Diagnosis]:
    """By signature. Reads one conversation a group, and asks no model."""
    source = next((source for source in config.sources if source.name == incident.source), None)
    files = PromptFiles(source.prompt_files if source else [], config.path.parent)
    found = {
        signature: diagnose(symptom, files)
        for signature, symptom in _symptoms(session, source, incident, groups).items()
    }
    for row in session.exec(select(FixRow).where(FixRow.incident_id == incident.id)):
        if diagnosis := found.get(row.signature):
            waiting = _RUNNING if abs(now - row.started_at) < _LONGEST_TRIAL else _INTERRUPTED
            diagnosis.proposed = unpack(row.result, Fix) if row.result else waiting
    return found


def guarding_cases(session: Session, incident: IncidentRow, group: FailureGroup) -> list[CaseRow]:
    """A case is filed under one of its failures, so the group's examples count too."""
    active = select(CaseRow).where(col(CaseRow.retired_at).is_(None)).limit(_MOST_CASES)
    filed = active.filter_by(
        source=incident.source, check=incident.subject, signature=group.signature
    )
    examples = active.where(col(CaseRow.conversation_id).in_(group.examples))
    rows = [row for query in (examples, filed) for row in session.exec(query.order_by("id"))]
    return list({row.id: row for row in rows}.values())[:_MOST_CASES]


def start_fix(
    database: Database, config: Config, incident: IncidentRow, signature: str, now: datetime
) -> None:
    """Asks the model in the background, unless a replica is at it already."""
    if config.model is None:
        raise InputError('a fix needs a "model" in the config')
    source = config.source(incident.source)
    with database.read() as session:
        groups = [g for g in failure_groups(session, incident) if g.signature == signature]
        symptom = _symptoms(session, source, incident, groups).get(signature)
        if symptom is None:
            raise InputError(f"incident {incident.id} has no such failure group")
        failing = guarding_cases(session, incident, groups[0])
    key = {"incident_id": incident.id, "signature": signature}
    begun = {"conversation_id": groups[0].examples[0], "started_at": now, "result": None}
    is_over = col(FixRow.result).is_not(None) | ~col(FixRow.started_at).between(
        now - _LONGEST_TRIAL, now + _LONGEST_TRIAL
    )
    with database.write() as session:
        statement = insert(session, FixRow).values(key | begun)
        claim = statement.on_conflict_do_update(index_elements=list(key), set_=begun, where=is_over)
        if session.exec(claim.returning(col(FixRow.signature))).first() is None:
            return

    def work() -> None:
        try:
            fix = _propose(database, config, source, symptom, groups[0].examples[0], failing)
        except Exception as error:
            log.error(
                "a fix failed", extra={"incident": incident.id, "error": type(error).__name__}
            )
            fix = _INTERRUPTED
        with database.write() as session:
            session.exec(update(FixRow).filter_by(**key).values(result=pack(fix)))

    Thread(target=work, name="fix", daemon=True).start()


def _propose(
    database: Database,
    config: Config,
    source: SourceConfig,
    symptom: Symptom,
    example: int,
    failing: list[CaseRow],
) -> Fix:
    from tracetwin.diagnosis.fixing import Trial, propose
    from tracetwin.replay.settings import AgentSpec
    from tracetwin.services.replays.setup import source_setup
    from tracetwin.store.cases import list_cases, load_stored_case

    with database.read() as session:
        guards = list_cases(session, source.name, kind="guard")[-_MOST_CASES:]
        loaded = [
            (row, case)
            for row in (*failing, *guards)
            if row.id and (case := load_stored_case(session, row.id, source.suite))
        ]
    setup = source_setup(config, source, AgentSpec(recorded=True), database)
    trial = Trial(
        # A new seed, or asking again would only bring back the stored answer.
        replace(setup, conversation_id=example, seed=secrets.randbits(31)),
        [case for row, case in loaded if row.kind != "guard"],
        [case for row, case in loaded if row.kind == "guard"],
        {case.id: row.conversation_id for row, case in loaded},
    )
    return propose(symptom, PromptFiles(source.prompt_files, config.path.parent), trial)


def _symptoms(
    session: Session,
    source: SourceConfig | None,
    incident: IncidentRow,
    groups: Sequence[FailureGroup],
) -> dict[str, Symptom]:
    if not groups:
        return {}
    checks = {check.name: check for check in source.suite.checks} if source else {}
    digest = setup_before(session, incident)
    earlier = load_setup(session, digest) if digest else None
    released = any(suspect.dimension in ("release", "prompt") for suspect in incident.suspects)
    return {
        verdict.signature: Symptom(
            checks.get(verdict.check), verdict, judged.conversation, earlier, released
        )
        for judged in load(session, [group.examples[0] for group in groups])
        for verdict in judged.report.verdicts
        if verdict.check == incident.subject and verdict.outcome == "fail"
    }
