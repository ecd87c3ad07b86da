from datetime import datetime

from msgspec import Struct
from sqlalchemy import select
from sqlmodel import Session, col

from tracetwin.store.cases import case_of
from tracetwin.store.conversations import Judged, load
from tracetwin.store.packing import unpack
from tracetwin.store.tables.conversations import ConversationRow, ToolUseRow
from tracetwin.web.links import web_address
from tracetwin.web.queries.paging import Page, Paging
from tracetwin.web.queries.replays import ReplaySummary, replays_of
from tracetwin.web.queries.reviews import Review, reviews_of
from tracetwin.web.queries.search import Filters, distinct_values, search
from tracetwin.web.visit import Visit, gone
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report, Verdict

_LATEST_REPLAYS = Paging(limit=3)


class ConversationSummary(Struct):
    id: int
    name: str
    ended_at: datetime
    release: str | None
    user_turns: int
    complete: bool
    failed: bool
    verdicts: list[Verdict]
    """Those that failed or broke, after that of the check which was asked for."""


class ConversationPage(Page[ConversationSummary], kw_only=True):
    source: str
    searched_to: datetime | None = None
    """Set where the filters seldom meet, and the search paused before the page was full."""


class ConversationView(Struct):
    id: int
    source: str
    ended_at: datetime
    conversation: Conversation
    passed: bool
    verdicts: list[Verdict]
    rules: dict[str, str]
    """By check, the policy or description that the suite gives it."""
    reviews: dict[str, Review]
    """By check."""
    vendor_url: str | None
    agents: list[str]
    """What it can be replayed against."""
    case_id: int | None
    case_retired: bool
    replays: list[ReplaySummary]
    """The latest few."""

    def failures(self, first: str | None = None) -> list[Verdict]:
        """The check that the reader came for, then those that count, then those in shadow."""
        failed = [verdict for verdict in self.verdicts if verdict.outcome == "fail"]
        return sorted(failed, key=lambda verdict: (verdict.check != first, verdict.shadow))


class FilterChoices(Struct):
    checks: list[str]
    releases: list[str]
    tools: list[str]


def list_conversations(visit: Visit, filters: Filters) -> ConversationPage:
    source = filters.source or visit.config.sources[0].name
    with visit.read() as session:
        found = search(session, source, filters)
        items = summaries(session, found.ids, filters.check)
    return ConversationPage(items, found.next, source=source, searched_to=found.searched_to)


def filter_choices(visit: Visit, source: str) -> FilterChoices:
    with visit.read() as session:
        return FilterChoices(
            checks=[check.name for check in visit.checks_of(source)],
            releases=distinct_values(session, ConversationRow, "release", source),
            tools=distinct_values(session, ToolUseRow, "tool", source),
        )


def summaries(session: Session, ids: list[int], check: str | None) -> list[ConversationSummary]:
    names = (*ConversationSummary.__struct_fields__[:-1], "report")
    columns = [getattr(ConversationRow, name) for name in names]
    query = select(*columns).where(col(ConversationRow.id).in_(ids))
    by_id = {}
    for *stored, report in session.connection().execute(query):
        verdicts = [
            verdict
            for verdict in unpack(report, Report).verdicts
            if verdict.check == check or verdict.outcome in ("fail", "error")
        ]
        verdicts.sort(key=lambda verdict: (verdict.check != check, verdict.shadow))
        stored.append(verdicts)
        by_id[stored[0]] = ConversationSummary(*stored)
    return [by_id[id] for id in ids if id in by_id]


def judged_conversation(session: Session, id: int) -> Judged:
    for judged in load(session, [id]):
        return judged
    raise gone("conversation", id)


def view_conversation(visit: Visit, id: int) -> ConversationView:
    with visit.read() as session:
        judged = judged_conversation(session, id)
        reviews = reviews_of(session, judged)
        case = case_of(session, id)
        replays = replays_of(session, case.id, _LATEST_REPLAYS).items if case else []
    visit.record_alone("view", f"conversation {id}")
    checks = visit.checks_of(judged.source)
    return ConversationView(
        id=id,
        source=judged.source,
        ended_at=judged.ended_at,
        conversation=judged.conversation,
        passed=judged.report.passed,
        verdicts=judged.report.verdicts,
        rules={check.name: check.policy or check.description for check in checks},
        reviews=reviews,
        vendor_url=web_address(judged.conversation.url),
        agents=visit.agents_of(judged.source),
        case_id=case.id if case else None,
        case_retired=bool(case and case.retired_at),
        replays=replays,
    )
