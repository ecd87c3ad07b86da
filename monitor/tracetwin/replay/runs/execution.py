"""Carries out one of the daemon's replays, from its row to its stored result."""

import asyncio
import logging
import threading
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sqlmodel import Session, col, update

from tracetwin.alerts import post_replay_result
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.rig import Rig
from tracetwin.replay.runs.rigging import stored_case_rig
from tracetwin.replay.runs.runner import run_cases
from tracetwin.store.packing import pack
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.replays import OPEN, ReplayRow
from tracetwin_evaluators.errors import InputError

if TYPE_CHECKING:
    from tracetwin.runtime import Runtime

MAX_STARTS = 5
"""A replay that takes its replica down with it must not do so for ever."""
_PROGRESS_SECONDS = 0.25

log = logging.getLogger(__name__)


def execute(runtime: "Runtime", replay_id: int, stopping: threading.Event) -> None:
    """Safe to repeat. If it is stopped or the database fails, the row stays open for a rerun."""
    with runtime.database.write() as session:
        starts = col(ReplayRow.starts) + 1
        if not _update_open(session, replay_id, status="running", turns=0, starts=starts):
            return
        row = session.get_one(ReplayRow, replay_id)
    try:
        if row.starts > MAX_STARTS:
            raise InputError(f"it was cut short {MAX_STARTS} times, and will not be tried again")
        case, rig = _prepare(runtime, row)
        result = asyncio.run(_run(runtime, replay_id, case, rig, stopping))
    except InputError as error:
        _finish(runtime, row, status="error", error=str(error))
        return
    if result is None:
        with runtime.database.write() as session:
            _update_open(session, replay_id, status="queued", turns=0, starts=row.starts - 1)
        return
    turns = sum(attempt.conversation.user_turns for attempt in result.attempts)
    _finish(runtime, row, status=result.status, result=pack(result), turns=turns)


def _prepare(runtime: "Runtime", row: ReplayRow) -> tuple[Case, Rig]:
    config = runtime.config
    agent = config.source(row.source).agents.get(row.agent or "")
    if row.agent and not agent:
        raise InputError(f'the agent "{row.agent}" is no longer in the config')
    case, rig = stored_case_rig(config, runtime.database, row.case_id, agent)
    return case, replace(
        rig,
        # Its repeats go one by one, as the queue counts it as one conversation.
        limits=config.replay.model_copy(update={"repeats": row.repeats, "parallel": 1}),
        branch=Branch(row.from_turn, row.utterance) if row.from_turn else None,
    )


async def _run(
    runtime: "Runtime", replay_id: int, case: Case, rig: Rig, stopping: threading.Event
) -> CaseResult | None:
    turns = shown = 0

    def count_turn() -> None:
        nonlocal turns
        turns += 1

    def show_progress(turns: int) -> None:
        with runtime.database.write() as session:
            _update_open(session, replay_id, turns=turns)

    running = asyncio.create_task(run_cases([case], rig, count_turn))
    while not (await asyncio.wait([running], timeout=_PROGRESS_SECONDS))[0]:
        if stopping.is_set():
            return None  # Leaving the loop cancels the run, which kills the agent.
        if turns != shown:
            await asyncio.to_thread(show_progress, shown := turns)
    return running.result()[0]


def _finish(runtime: "Runtime", row: ReplayRow, status: str, **values: Any) -> None:
    assert row.id is not None
    config = runtime.config
    with runtime.database.write() as session:
        now = runtime.database.now(session)
        # A replica that was taken for dead may finish too, and only the first one counts.
        if not _update_open(session, row.id, status=status, finished_at=now, **values):
            return
        check = session.get_one(CaseRow, row.case_id).check
        if check and row.agent and status != "error":
            post_replay_result(session, config, row.source, check, row.id, row.agent, status, now)
    runtime.metrics.count_replay(row.source, status)
    log.info("replay finished", extra={"replay": row.id, "source": row.source, "status": status})


def _update_open(session: Session, replay_id: int, **values: Any) -> bool:
    is_open = (col(ReplayRow.id) == replay_id) & col(ReplayRow.status).in_(OPEN)
    return bool(session.exec(update(ReplayRow).where(is_open).values(**values)).rowcount)
