"""Makes a dataset, from conversations that are read once or from the cases in the store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tracetwin.config import Config
from tracetwin.models import ModelError
from tracetwin.models.model import Model
from tracetwin.privacy.pseudonyms import key_from
from tracetwin.privacy.replacing.business import MOST_OBSERVED
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin.replay.cases.refining import refine
from tracetwin.replay.cases.selection import GUARDS, Selection, groups_of, route_of
from tracetwin.replay.cases.settings import CaseSettings
from tracetwin.replay.twin.samples import SampleCollector
from tracetwin.services.cases.export import Exporter, NotExportableError
from tracetwin.services.cases.files import (
    MonitoredAgent,
    Written,
    case_path,
    surroundings_of,
    write_dataset,
)
from tracetwin.services.cases.masks import Masks, business_of, latest_traffic, stored_masks
from tracetwin.services.cases.samples import MaskedSamples, collected
from tracetwin.store.cases import case_row, load_cases, load_stored_case
from tracetwin.store.database import Database
from tracetwin.store.model_budget import ModelRecords
from tracetwin.store.tables.cases import CaseRow
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.verdict import Report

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
    pseudonyms: bool = True,
) -> Written:
    """Of the conversations that the daemon would keep, or with no `limits` of them all."""
    traffic: list[Conversation] = []
    samples = SampleCollector(suite.tools)

    def judged() -> Iterator[tuple[Conversation, Report]]:
        for conversation in conversations:
            traffic.extend([conversation][: MOST_OBSERVED - len(traffic)])
            samples.add(conversation)
            yield conversation, suite.run(conversation)

    chosen = _choose(judged(), limits, suite) if limits else list(judged())
    name = origin.source.name if origin else None
    cases = [case_from_conversation(*pair, suite, name) for pair in chosen]
    reports = {case.id: report for case, (_, report) in zip(cases, chosen, strict=True)}
    if origin is None:
        masks = Masks(key_from(chosen), privacy, business_of(traffic, suite, privacy), pseudonyms)
        return write_dataset(folder, cases, suite, masks, None, reports, samples)

    database = Database(origin.config.database)
    warnings: list[str] = []
    if use_model:
        cases, warnings = _refined(folder, database, [(c, None) for c in cases], origin.config)
    masks = stored_masks(database, origin.config, origin.source, pseudonyms, suite, traffic)
    written = write_dataset(folder, cases, suite, masks, origin, reports, samples)
    written.warnings += warnings
    return written


def export_dataset(
    folder: Path,
    database: Database,
    rows: Iterable[CaseRow],
    origin: MonitoredAgent,
    use_model: bool,
    pseudonyms: bool = True,
) -> tuple[Written, dict[str, int | None]]:
    """With the number of each stored case, by the id of its file."""
    suite = origin.source.suite
    with database.read() as session:
        loaded = list(load_cases(session, rows, suite))
    cases = [case for _, case in loaded]
    warnings: list[str] = []
    if use_model:
        stored = [(case, row.conversation_id) for row, case in loaded]
        cases, warnings = _refined(folder, database, stored, origin.config)
    traffic = latest_traffic(database, origin.source)
    masks = stored_masks(database, *origin, pseudonyms, traffic=traffic)
    samples = collected(traffic, suite.tools)
    written = write_dataset(folder, cases, suite, masks, origin, traffic=samples)
    written.warnings += warnings
    return written, {case.id: row.id for row, case in loaded}


def exported_data(
    database: Database, config: Config, case_id: int, pseudonyms: bool = True
) -> dict[str, Any]:
    """A stored case that gives the same result alone, or with its source's real surroundings."""
    with database.read() as session:
        row = case_row(session, case_id)
        source = next((known for known in config.sources if known.name == row.source), None)
        case = load_stored_case(session, row, source.suite if source else None)
    real = surroundings_of(source.suite if source else Suite([]), source)
    traffic = latest_traffic(database, source) if source else []
    masks = stored_masks(database, config, source, pseudonyms, traffic=traffic)
    samples = MaskedSamples(collected(traffic, real.suite.tools), masks)
    try:
        return samples.added_to(Exporter(masks, real).alone(case), case)
    except NotExportableError as error:
        raise NotExportableError(f"case {case_id} can't be exported: {error.cause}") from None


def _refined(
    folder: Path, database: Database, cases: Sequence[tuple[Case, int | None]], config: Config
) -> tuple[list[Case], list[str]]:
    """Each case comes with the id of its stored conversation, which erases a model's answer."""
    finished = [case for case, _ in cases]
    if config.model:
        model = Model(config.model, ModelRecords(database), config.privacy)
        try:
            for at, (case, stored) in enumerate(cases):
                if case.conversation and not case_path(folder, case.id).exists():
                    finished[at] = refine(case, model.about(case.conversation, stored, seed=0))
        except ModelError as error:
            return finished, [f"not every profile was refined: {error}"]
    return finished, []


def _choose(
    judged: Iterable[tuple[Conversation, Report]], settings: CaseSettings, suite: Suite
) -> list[tuple[Conversation, Report]]:
    selection = Selection[_Candidate](settings)
    served: dict[str, tuple[Conversation, Report]] = {}
    for conversation, report in judged:
        if settings.guards and groups_of(conversation, report) == [GUARDS]:
            served |= dict.fromkeys(_tools_used(conversation), (conversation, report))
        ended_at = conversation.ended_at or conversation.started_at or _UNDATED
        if place := selection.place(conversation, report, ended_at):
            if place.replaces:
                selection.remove(place.replaces)
            release, route = conversation.release, route_of(conversation)
            selection.add(_Candidate(*place.group, release, route, ended_at, conversation, report))
    chosen = [(kept.conversation, kept.report) for kept in selection.held()]
    # A fix may decline a write, and is accepted only if a guard shows that it still makes it.
    failing = [conversation for conversation, report in chosen if report.failures]
    writes = filter(ToolEffects.of(failing, suite.tools).writes, _tools_used(*failing))
    for tool in sorted(served.keys() & writes):
        if tool not in _tools_used(*(call for call, report in chosen if not report.failures)):
            chosen.append(served[tool])
    return chosen


def _tools_used(*conversations: Conversation) -> set[str]:
    return {call.tool for each in conversations for _, call in each.calls() if call.succeeded}
