"""Carries out one of the daemon's replays, from its row to its stored result."""

import asyncio
import threading
from dataclasses import dataclass, replace
from typing import Any

from sqlmodel import Session, col, update

from tracetwin.config import Config
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.services.outgoing.announcing import post_replay_result
from tracetwin.services.replays.setup import stored_case_setup
from tracetwin.store.database import Database
from tracetwin.store.packing import pack
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.replays import OPEN, ReplayRow
from tracetwin_evaluators.errors import InputError

MAX_STARTS = 5
"""A replay that takes its worker down with it must not do so for ever."""
_PROGRESS_SECONDS = 0.25


@dataclass
class Execution:
    """Safe to repeat. If it is stopped or the database fails, the row stays open for a rerun."""

    database: Database
    replay_id: int
    stopping: threading.Event
    turns: int = 0

    def run(self, config: Config) -> ReplayRow | None:
        """The finished row, if it was this execution that finished it."""
        with self.database.write() as session:
            row = self._update(session, status="running", turns=0, starts=col(ReplayRow.starts) + 1)
        if row is None:
            return None
        try:
            if row.starts > MAX_STARTS:
                raise InputError(f"it was cut short {MAX_STARTS} times, and won't be tried again")
            result = asyncio.run(self._replay(*self._prepare(config, row)))
        except InputError as error:
            with self.database.write() as session:
                now = self.database.now(session)
                return self._update(session, status="error", error=str(error), finished_at=now)
        if result:
            return self._finish(config, result)
        with self.database.write() as session:
            self._update(session, status="queued", turns=0, starts=row.starts - 1)
        return None

    def _prepare(self, config: Config, row: ReplayRow) -> tuple[Case, RunSetup]:
        agent = config.source(row.source).agents.get(row.agent or "")
        if row.agent and not agent:
            raise InputError(f'the agent "{row.agent}" is no longer in the config')
        case, setup = stored_case_setup(config, self.database, row.case_id, agent)
        return case, replace(
            setup,
            # Its repeats go one by one, as the queue counts it as one conversation.
            limits=config.replay.model_copy(update={"repeats": row.repeats, "parallel": 1}),
            branch=Branch(row.from_turn, row.utterance) if row.from_turn else None,
        )

    async def _replay(self, case: Case, setup: RunSetup) -> CaseResult | None:
        running, shown = asyncio.create_task(run_cases([case], setup, self._count_turn)), 0
        while not (await asyncio.wait([running], timeout=_PROGRESS_SECONDS))[0]:
            if self.stopping.is_set():
                return None  # Leaving the loop cancels the run, which kills the agent.
            if self.turns != shown:
                await asyncio.to_thread(self._show_progress, shown := self.turns)
        return running.result()[0]

    def _count_turn(self) -> None:
        self.turns += 1

    def _show_progress(self, turns: int) -> None:
        with self.database.write() as session:
            self._update(session, turns=turns)

    def _finish(self, config: Config, result: CaseResult) -> ReplayRow | None:
        with self.database.write() as session:
            now, status = self.database.now(session), result.status
            row = self._update(
                session, status=status, result=pack(result), turns=self.turns, finished_at=now
            )
            if row and row.agent and (check := session.get_one(CaseRow, row.case_id).check):
                about = (row.source, check, self.replay_id, row.agent, status)
                post_replay_result(session, config, *about, now)
        return row

    def _update(self, session: Session, **values: Any) -> ReplayRow | None:
        """Only while it is open: a replica that was taken for dead may come to finish it too."""
        is_open = (col(ReplayRow.id) == self.replay_id) & col(ReplayRow.status).in_(OPEN)
        changed = session.exec(update(ReplayRow).where(is_open).values(**values)).rowcount
        return session.get(ReplayRow, self.replay_id) if changed else None
