from datetime import datetime
from typing import Annotated

from fastapi import Query
from msgspec import Struct, structs

from tracetwin.replay.runs.cost import Cost
from tracetwin.store.cases import case_of
from tracetwin.store.conversations import load_one
from tracetwin.store.counted import Counted, counted
from tracetwin.store.replays import page_of_replays
from tracetwin.store.reviews import Review, reviews_of
from tracetwin.store.rows import Page, Paging, fetch
from tracetwin.store.search import UNKNOWN_LANGUAGE, Filters, distinct_values, search
from tracetwin.store.summaries import ConversationSummary, summaries
from tracetwin.store.tables.conversations import ConversationRow, ToolUseRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin.support.request_fields import Id
from tracetwin.web.links import web_address
from tracetwin.web.views.replays import ReplaySummary, cost_of_replay
from tracetwin.web.visit import CurrentVisit, Visit
from tracetwin_evaluators import Check, Suite
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.corrections import Correction, corrections
from tracetwin_evaluators.language.own_examples import SUFFIX, language_named_by
from tracetwin_evaluators.verdict import Verdict

SearchQuery = Annotated[Filters, Query()]

_LATEST_REPLAYS = Paging(limit=3)


class ConversationPage(Page[ConversationSummary], kw_only=True):
    source: str
    searched_to: datetime | None = None
    """Set where the filters seldom meet, and the search paused before the page was full."""
    counted: Counted | None = None
    """On the first page of a list that a figure links to."""


class LineToAdd(Correction):
    file: str
    """The suite's file of examples in that language, or a name for a new one."""
    is_included: bool
    """False if the suite must also `include` the file."""


class ConversationView(Struct):
    id: int
    source: str
    ended_at: datetime
    conversation: Conversation
    language: str
    """An ISO 639-1 code, or empty if it is unknown."""
    passed: bool
    verdicts: list[Verdict]
    rules: dict[str, str]
    """By check, the policy or description that the suite gives it."""
    reviews: dict[str, Review]
    """By check."""
    corrections: dict[str, list[LineToAdd]]
    """By check whose verdict is marked wrong: examples, any one of which would change it."""
    vendor_url: str | None
    agents: list[str]
    """What it can be replayed against."""
    replay_cost: Cost
    """If every run passes."""
    case_id: int | None
    case_retired: bool
    replays: list[ReplaySummary]
    """The latest few."""

    @property
    def last_agent(self) -> str | None:
        """The one that it was last replayed against, or else the first."""
        chosen = (replay.agent for replay in self.replays if replay.agent in self.agents)
        return next(chosen, next(iter(self.agents), None))

    def failures(self, first: str | None = None) -> list[Verdict]:
        """The check that the reader came for, then those that count, then those in shadow."""
        failed = [verdict for verdict in self.verdicts if verdict.outcome == "fail"]
        return sorted(failed, key=lambda verdict: (verdict.check != first, verdict.shadow))


class FilterChoices(Struct):
    checks: list[str]
    releases: list[str]
    languages: list[str]
    tools: list[str]


def list_conversations(visit: CurrentVisit, filters: SearchQuery) -> ConversationPage:
    """One source's conversations, newest first. A short page is the last only if `next` is null."""
    with visit.read() as session:
        incident = (
            None if filters.incident is None else fetch(session, IncidentRow, filters.incident)
        )
        source = incident.source if incident else filters.source or visit.source(None).name
        found = search(session, source, filters, incident)
        return ConversationPage(
            summaries(session, found.ids, filters.check),
            found.next,
            source=source,
            searched_to=found.searched_to,
            counted=None if filters.before else counted(session, source, filters, incident),
        )


def filter_choices(visit: Visit, source: str) -> FilterChoices:
    with visit.read() as session:
        languages = distinct_values(session, ConversationRow, "language", source)
        return FilterChoices(
            checks=[check.name for check in visit.suite_of(source).checks],
            releases=distinct_values(session, ConversationRow, "release", source),
            languages=sorted(language or UNKNOWN_LANGUAGE for language in languages),
            tools=distinct_values(session, ToolUseRow, "tool", source),
        )


def get_conversation(visit: CurrentVisit, id: Id) -> ConversationView:
    """The transcript with its verdicts and reviews."""
    with visit.read() as session:
        judged = load_one(session, id)
        reviews = reviews_of(session, judged)
        case = case_of(session, id)
        latest = case and page_of_replays(session, _LATEST_REPLAYS, ReplaySummary, case.id)
    visit.record_alone("view", f"conversation {id}")
    suite = visit.suite_of(judged.source)
    wrong = [check for check in suite.checks if (r := reviews.get(check.name)) and not r.correct]
    return ConversationView(
        id=id,
        source=judged.source,
        ended_at=judged.ended_at,
        conversation=Context(judged.conversation, declared=suite.tools).conversation,
        language=suite.language_of(judged.conversation),
        passed=judged.report.passed,
        verdicts=judged.report.verdicts,
        rules={check.name: check.policy or check.description for check in suite.checks},
        reviews=reviews,
        corrections={
            check.name: _lines_to_add(suite, check, judged.conversation) for check in wrong
        },
        vendor_url=web_address(judged.conversation.url),
        agents=visit.agents_of(judged.source),
        replay_cost=cost_of_replay(visit, judged.conversation, not judged.report.passed),
        case_id=case.id if case else None,
        case_retired=bool(case and case.retired_at),
        replays=latest.items if latest else [],
    )


def _lines_to_add(suite: Suite, check: Check, conversation: Conversation) -> list[LineToAdd]:
    own = (file for file in suite.files if file.suffix.lower() == SUFFIX)
    files = {language_named_by(file): file.name for file in own}
    return [
        LineToAdd(
            **structs.asdict(each),
            file=files.get(each.language, f"examples.{each.language}{SUFFIX}"),
            is_included=each.language in files,
        )
        for each in corrections(check, conversation)
    ]
