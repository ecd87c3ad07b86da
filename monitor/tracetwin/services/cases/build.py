"""Makes a dataset, from conversations that are read once or from the cases in the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tracetwin.config import Config
from tracetwin.models import ModelError
from tracetwin.models.model import Model
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.cases.refining import refine
from tracetwin.replay.cases.selection import Selection, route_of
from tracetwin.replay.cases.settings import CaseSettings
from tracetwin.services.cases.export import key_from, pseudonymised
from tracetwin.services.cases.files import MonitoredAgent, Written, case_path, write_dataset
from tracetwin.store.cases import case_row, load_cases, load_stored_case
from tracetwin.store.database import Database
from tracetwin.store.model_budget import ModelRecords
from tracetwin.store.tables.cases import CaseRow
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report

_KEY_NAME = "pseudonyms"
_UNDATED = datetime.fromtimestamp(0, UTC)


@dataclass
class _Candidate:
    check: str
    signature: str
    release: str | None
    route: str
    ended_at: datetime
    conversation: Conversation
    report: Report


def make_dataset(
    folder: Path,
    conversations: Iterable[Conversation],
    suite: Suite,
    limits: CaseSettings | None,
    origin: MonitoredAgent | None = None,
    use_model: bool = True,
    privacy: PrivacySettings | None = None,
) -> Written:
    """Of the conversations that the daemon would keep, or with no `limits` of them all."""
    judged = ((conversation, suite.run(conversation)) for conversation in conversations)
    chosen = _choose(judged, limits) if limits else list(judged)
    name = origin.source.name if origin else None
    cases = [case_from_conversation(*pair, suite, name) for pair in chosen]
    if origin is None:
        return write_dataset(folder, cases, suite, Pseudonymiser(key_from(chosen), privacy))

    database = Database(origin.config.database)
    return _write(folder, database, [(case, None) for case in cases], suite, origin, use_model)


def export_dataset(
    folder: Path,
    database: Database,
    rows: Iterable[CaseRow],
    origin: MonitoredAgent,
    use_model: bool,
) -> Written:
    suite = origin.source.suite
    with database.read() as session:
        cases = [(case, row.conversation_id) for row, case in load_cases(session, rows, suite)]
    return _write(folder, database, cases, suite, origin, use_model)


def exported_data(database: Database, config: Config, case_id: int) -> dict[str, Any]:
    """A stored case that stands alone: it carries the checks that it failed."""
    pseudonymiser = Pseudonymiser(database.secret(_KEY_NAME), config.privacy)
    with database.read() as session:
        row = case_row(session, case_id)
        suite = next((known.suite for known in config.sources if known.name == row.source), None)
        case = load_stored_case(session, row, suite)
    return pseudonymised([case], pseudonymiser)[0]


def _write(
    folder: Path,
    database: Database,
    cases: Sequence[tuple[Case, int | None]],
    suite: Suite,
    origin: MonitoredAgent,
    use_model: bool,
) -> Written:
    """Each case comes with the id of its stored conversation, which erases a model's answer."""
    config, finished, warnings = origin.config, [case for case, _ in cases], []
    if use_model and config.model:
        model = Model(config.model, ModelRecords(database), config.privacy)
        try:
            for at, (case, stored) in enumerate(cases):
                if case.conversation and not case_path(folder, case.id).exists():
                    finished[at] = refine(case, model.about(case.conversation, stored, seed=0))
        except ModelError as error:
            warnings.append(f"not every profile was refined: {error}")
    pseudonymiser = Pseudonymiser(database.secret(_KEY_NAME), config.privacy)
    written = write_dataset(folder, finished, suite, pseudonymiser, origin)
    written.warnings += warnings
    return written


def _choose(
    judged: Iterable[tuple[Conversation, Report]], settings: CaseSettings
) -> list[tuple[Conversation, Report]]:
    selection = Selection[_Candidate](settings)
    for conversation, report in judged:
        ended_at = conversation.ended_at or conversation.started_at or _UNDATED
        if place := selection.place(conversation, report, ended_at):
            if place.replaces:
                selection.remove(place.replaces)
            release, route = conversation.release, route_of(conversation)
            selection.add(_Candidate(*place.group, release, route, ended_at, conversation, report))
    return [(kept.conversation, kept.report) for kept in selection.held()]
