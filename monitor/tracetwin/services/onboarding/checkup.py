"""Why a source's conversations are missing, incomplete or unevaluated."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing

from msgspec import Struct
from sqlmodel import col, func, select

from tracetwin.config import SourceConfig
from tracetwin.services.onboarding.survey import Survey
from tracetwin.store.database import Database
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.sources import RejectRow, SourceRow
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.span import Reject
from tracetwin_evaluators.audit import Audit
from tracetwin_evaluators.errors import InputError

_MOST_SPANS = 5000
_REASONS_SHOWN = 5


class Checkup(Struct):
    source: str
    connects: bool = False
    server: str = ""
    conversations: int = 0
    sees: list[str] = []
    problems: list[str] = []
    """What keeps the source from being monitored at all."""
    notes: list[str] = []


def examine(
    source: SourceConfig, database: Database | None, on_progress: Callable[[float | None], None]
) -> Checkup:
    checkup = Checkup(source.name)
    try:
        with closing(source.connector.open()) as reader:
            checkup.server = reader.describe()
        checkup.connects = True
        _examine_traffic(checkup, source, on_progress)
    except (SourceError, InputError) as error:
        checkup.problems.append(str(error))
    if database:
        _examine_store(checkup, source, database)
    if not source.agents:
        checkup.notes.append("no `agents`: a replay can only recheck the recording")
    return checkup


def _examine_traffic(
    checkup: Checkup, source: SourceConfig, on_progress: Callable[[float | None], None]
) -> None:
    rejects: list[Reject] = []
    survey = Survey(source.connector, rejects.append, on_progress, _MOST_SPANS)
    audit = Audit(source.suite)
    gaps: Counter[str] = Counter()
    tools: set[str] = set()
    lone_traces = unreleased = 0
    for conversation in survey.conversations():
        audit.add(conversation, source.suite.run(conversation))
        gaps.update(conversation.gaps)
        tools.update(call.tool for _, call in conversation.calls())
        lone_traces += bool(conversation.trace_ids) and not conversation.session_id
        unreleased += not conversation.release
    checkup.conversations = total = audit.conversations

    kinds = ", ".join(f"{count:,} {kind}" for kind, count in survey.spans.most_common())
    seen = f"{total:,} conversations" + (f" from spans: {kinds}" if kinds else "")
    checkup.sees.append(f"{seen} (a sample)" if survey.cut_short else seen)
    if tools:
        checkup.sees.append(f"tools: {', '.join(sorted(tools))}")
    if not total:
        checkup.problems.append(_why_nothing(survey, rejects))

    counted = {
        "left out by `environments`, `tags`, `names` or `sample`": survey.filtered,
        "left out, as they hold no message or tool call, or are replays": survey.silent,
        "have no session id, so each trace stands alone; see `session_attribute`": lone_traces,
        "name no release, so an incident can't blame one; see `release_attribute`": unreleased,
    }
    counted |= {f"incomplete: {gap}": count for gap, count in gaps.most_common(_REASONS_SHOWN)}
    places = {reject.reason: reject.place for reject in reversed(rejects)}
    for reason, count in Counter(r.reason for r in rejects).most_common(_REASONS_SHOWN):
        counted[f"set aside: {reason} (first at {places[reason]})"] = count
    checkup.notes += [f"{count:,} {what}" for what, count in counted.items() if count]
    checkup.notes += [f"check {check}: {message}" for check, message in audit.concerns()]
    if in_shadow := sum(check.shadow for check in source.suite.checks):
        checkup.notes.append(f"{in_shadow} checks are in shadow, and never page")


def _why_nothing(survey: Survey, rejects: list[Reject]) -> str:
    if survey.filtered:
        return "the filters keep no conversation"
    if survey.spans:
        return "the spans hold no messages or tool calls: are inputs and outputs recorded?"
    if rejects:
        return "all that it holds was set aside"
    return "no traces: check the project, or look further back with --since"


def _examine_store(checkup: Checkup, source: SourceConfig, database: Database) -> None:
    name = source.name
    with database.read() as session:
        if (row := session.get(SourceRow, name)) is None:
            return
        stored = session.exec(select(func.count()).where(ConversationRow.source == name)).one()
        is_open = (DraftRow.source == name, col(DraftRow.due_at).is_not(None))
        waiting = session.exec(select(func.count()).where(*is_open)).one()
        newest_first = select(RejectRow).order_by(col(RejectRow.id).desc())
        reject = session.exec(newest_first.where(RejectRow.source == name).limit(1)).first()
    read = f", read up to {row.watermark:%Y-%m-%d %H:%M} UTC" if row.watermark else ""
    checkup.sees.append(f"the daemon holds {stored:,} conversations{read}")
    if row.error:
        checkup.notes.append(f"the daemon's last poll failed: {row.error}")
    if waiting:
        idle = source.settle.idle.total_seconds()
        checkup.notes.append(f"{waiting:,} are unevaluated until they have been idle {idle:g} s")
    if reject:
        checkup.notes.append(
            f"the daemon has set aside {row.rejected:,}, last {reject.place}: {reject.reason}"
        )
