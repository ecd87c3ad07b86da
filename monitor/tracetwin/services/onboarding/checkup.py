"""Why a source's conversations are missing, incomplete or unevaluated."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing

from msgspec import Struct

from tracetwin.config import SourceConfig
from tracetwin.services.onboarding.source_scan import SourceScan
from tracetwin.store.database import Database
from tracetwin.store.sources import holdings
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.span import Reject
from tracetwin_evaluators.audit import Audit
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.learn.tool_review import review_tools
from tracetwin_evaluators.tools.effects import Decision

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
    tools: dict[str, dict[str, str | None]] = {}
    """Each tool's `effect`, and the `basis` on which that was decided."""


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
    scan = SourceScan(source.connector, rejects.append, on_progress, _MOST_SPANS)
    audit = Audit(source.suite)
    gaps: Counter[str] = Counter()
    tools: set[str] = set()
    sample: list[Conversation] = []
    lone_traces = unreleased = 0
    for conversation in scan.conversations():
        audit.add(conversation, source.suite.run(conversation))
        sample.append(conversation)
        gaps.update(conversation.gaps)
        tools.update(call.tool for _, call in conversation.calls())
        lone_traces += bool(conversation.trace_ids) and not conversation.session_id
        unreleased += not conversation.release
    checkup.conversations = total = audit.conversations

    kinds = ", ".join(f"{count:,} {kind}" for kind, count in scan.spans.most_common())
    seen = f"{total:,} conversations" + (f" from spans: {kinds}" if kinds else "")
    checkup.sees.append(f"{seen} (a sample)" if scan.cut_short else seen)
    if tools:
        checkup.sees.append(f"tools: {', '.join(sorted(tools))}")
    _describe_tools(checkup, review_tools(sample, source.suite.tools))
    if not total:
        checkup.problems.append(_why_nothing(scan, rejects))

    counted = {
        "left out by `environments`, `tags`, `names` or `sample`": scan.filtered,
        "left out, as they hold no message or tool call, or are replays": scan.silent,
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


def _describe_tools(checkup: Checkup, review: dict[str, Decision]) -> None:
    checkup.tools = {name: decision._asdict() for name, decision in review.items()}
    alike: dict[Decision, list[str]] = {}
    for name, decision in review.items():
        alike.setdefault(decision, []).append(name)
    for (effect, basis), names in alike.items():
        tools = ", ".join(names)
        if effect is None:
            checkup.notes.append(f"nothing says what these do; declare them in `tools`: {tools}")
        elif basis == "traffic":
            checkup.notes.append(
                f"guessed from traffic to write, which a check can't see in each conversation; "
                f"declare them in `tools`: {tools}"
            )
        else:
            how = "declared" if basis == "suite" else f"guessed from the {basis}"
            checkup.sees.append(f"{effect} ({how}): {tools}")


def _why_nothing(scan: SourceScan, rejects: list[Reject]) -> str:
    if scan.filtered:
        return "the filters keep no conversation"
    if scan.spans:
        return "the spans hold no messages or tool calls: are inputs and outputs recorded?"
    if rejects:
        return "all that it holds was set aside"
    return "no traces: check the project, or look further back with --since"


def _examine_store(checkup: Checkup, source: SourceConfig, database: Database) -> None:
    with database.read() as session:
        if (found := holdings(session, source.name)) is None:
            return
    row, stored, waiting, reject = found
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
