"""The diagnosis of an incident's failure groups, from the store."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from threading import Thread

from tracetwin.config import Config, SourceConfig
from tracetwin.diagnosis.explaining import Diagnosis, Fix, Symptom, diagnose
from tracetwin.diagnosis.files import PromptFiles
from tracetwin.regression.incidents import FailureGroup
from tracetwin.store.conversations import load, load_setup
from tracetwin.store.database import Database, Session
from tracetwin.store.evidence import (
    MOST_CASES,
    failure_groups,
    guarding_cases,
    setup_before,
)
from tracetwin.store.fixes import INTERRUPTED, claim_fix, load_fixes, save_fix
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin_evaluators.errors import InputError

log = logging.getLogger(__name__)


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
    for signature, fix in load_fixes(session, incident.id, now).items():
        if signature in found:
            found[signature].proposed = fix
    return found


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
    with database.write() as session:
        if not claim_fix(session, incident.id, signature, groups[0].examples[0], now):
            return

    def work() -> None:
        try:
            fix = _propose(database, config, source, symptom, groups[0].examples[0], failing)
        except Exception as error:
            log.error(
                "a fix failed", extra={"incident": incident.id, "error": type(error).__name__}
            )
            fix = INTERRUPTED
        with database.write() as session:
            save_fix(session, incident.id, signature, fix)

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
    from tracetwin.store.cases import list_cases, load_cases

    with database.read() as session:
        guards = list_cases(session, source.name, kind="guard")[-MOST_CASES:]
        loaded = list(load_cases(session, (*failing, *guards), source.suite))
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
