from datetime import datetime
from itertools import groupby, zip_longest
from typing import Annotated

from fastapi import HTTPException, Query
from msgspec import Struct

from tracetwin.replay.runs.cost import Cost, estimate_recorded
from tracetwin.replay.runs.divergence import align
from tracetwin.replay.runs.proof import samples_a_step
from tracetwin.replay.runs.results import Attempt, CaseResult
from tracetwin.store.conversations import load_one
from tracetwin.store.packing import unpack
from tracetwin.store.replays import page_of_replays
from tracetwin.store.rows import Page, as_struct, fetch
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.replays import OPEN, ReplayRow
from tracetwin.support.request_fields import LARGEST_ID, Id
from tracetwin.web.visit import CurrentVisit, PagingQuery, Visit
from tracetwin_evaluators.conversation import Conversation, Step
from tracetwin_evaluators.verdict import Verdict

AttemptNumber = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]
ReplayIds = Annotated[list[Id], Query(default_factory=list)]


class ReplaySummary(Struct):
    id: int
    source: str
    case_id: int
    agent: str | None
    """Null where the recording was only rechecked."""
    from_turn: int | None
    from_step: int | None
    locate: bool
    check: str | None
    """The one check that `status` is about, if it is not about all."""
    incident_id: int | None
    """The incident whose verdict it shares its runs with."""
    automatic: bool
    status: str
    """`queued` or `running`, then the result, or `error` if it could not be run."""
    created_at: datetime
    finished_at: datetime | None

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_pinned(self) -> bool:
        return self.locate or self.from_step is not None


class Side(Struct):
    """One of two conversations that are compared."""

    steps: list[Step]
    verdicts: list[Verdict]
    layers: dict[int, str] = {}
    """The layer of the twin that answered, by step."""

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.outcome == "fail"]


class Pair(Struct):
    """A step of each side, by index. The first pair that isn't alike is the first divergence."""

    left: int | None
    right: int | None
    alike: bool


class SideBySide(Struct):
    left: Side
    right: Side
    pairs: list[Pair]

    @property
    def outcomes(self) -> list[tuple[str, str | None, str | None]]:
        """Each check that failed or broke on either side, with both its outcomes."""
        left, right = ({v.check: v.outcome for v in s.verdicts} for s in (self.left, self.right))
        both = [(check, left.get(check), right.get(check)) for check in left | right]
        return [row for row in both if {"fail", "error"} & set(row[1:])]


class ReplayView(Struct):
    replay: ReplaySummary
    conversation_id: int
    agents: list[str]
    utterance: str | None
    turns: int
    """The caller's turns so far, over all repeats."""
    expected_turns: int
    error: str | None
    cost: Cost
    """Of replaying the whole call again, if all passes."""
    result: CaseResult | None = None
    attempt: int = 1
    """Which of the result's attempts is compared, counted from one."""
    comparison: SideBySide | None = None
    """The recording on the left."""


class ReplayComparison(Struct):
    left: ReplaySummary
    right: ReplaySummary
    comparison: SideBySide


def cost_of_replay(visit: Visit, recording: Conversation, has_failed: bool) -> Cost:
    return estimate_recorded(recording, has_failed, visit.config.replay, bool(visit.config.model))


def list_replays(visit: CurrentVisit, paging: PagingQuery) -> Page[ReplaySummary]:
    """Replays, newest first."""
    with visit.read() as session:
        return page_of_replays(session, paging, ReplaySummary)


def get_replay(visit: CurrentVisit, id: Id, attempt: AttemptNumber = None) -> ReplayView:
    """Its progress or its result, beside the recording."""
    with visit.read() as session:
        row = fetch(session, ReplayRow, id)
        recorded = load_one(session, fetch(session, CaseRow, row.case_id).conversation_id)
    cost = cost_of_replay(visit, recorded.conversation, not recorded.report.passed)
    turns, runs = recorded.conversation.user_turns, row.repeats or cost.runs
    view = ReplayView(
        replay=as_struct(row, ReplaySummary),
        conversation_id=recorded.id,
        agents=visit.agents_of(row.source),
        utterance=row.utterance,
        turns=row.turns,
        expected_turns=samples_a_step(visit.config.replay) if row.is_pinned else turns * runs,
        cost=cost,
        error=row.error,
    )
    if row.result is not None:
        view.result = result = unpack(row.result, CaseResult)
        view.attempt = attempt or result.attempts.index(result.worst_attempt) + 1
        if view.attempt > len(result.attempts):
            raise HTTPException(404, f"Replay {id} has no attempt {attempt}.")
        visit.record_alone("view", f"conversation {recorded.id}, in replay {id}")
        recording = Side(recorded.conversation.steps, recorded.report.verdicts)
        view.comparison = _side_by_side(recording, _side(result.attempts[view.attempt - 1]))
    return view


def compare_replays(visit: CurrentVisit, replay: ReplayIds) -> ReplayComparison:
    """Two replays of one case, side by side."""
    if len(set(replay)) != 2:
        raise HTTPException(422, "Choose two replays to compare.")
    with visit.read() as session:
        left, right = (fetch(session, ReplayRow, id) for id in sorted(set(replay)))
    if left.case_id != right.case_id:
        raise HTTPException(422, "Only replays of the same case can be compared.")
    if left.result is None or right.result is None:
        raise HTTPException(409, "Both replays must have finished with a result.")
    visit.record_alone("view", f"case {left.case_id}, in replays {left.id} and {right.id}")
    sides = (
        _side(unpack(result, CaseResult).worst_attempt) for result in (left.result, right.result)
    )
    return ReplayComparison(
        as_struct(left, ReplaySummary), as_struct(right, ReplaySummary), _side_by_side(*sides)
    )


def _side(attempt: Attempt) -> Side:
    return Side(attempt.conversation.steps, attempt.report.verdicts, dict(attempt.sources))


def _side_by_side(left: Side, right: Side) -> SideBySide:
    pairs = []
    for alike, group in groupby(align(left.steps, right.steps), key=lambda row: None not in row):
        # What one side did instead of the other stands next to it, not below it.
        columns = ([i for i in column if i is not None] for column in zip(*group, strict=True))
        pairs += [Pair(first, second, alike) for first, second in zip_longest(*columns)]
    return SideBySide(left, right, pairs)
