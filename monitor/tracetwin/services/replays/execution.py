"""Carries out one of the daemon's replays, from its row to its stored result."""

import asyncio
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tracetwin.config import Config
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec
from tracetwin.services.outgoing.announcing import post_replay_result
from tracetwin.services.replays.setup import stored_case_setup
from tracetwin.store.cases import case_row
from tracetwin.store.database import Database
from tracetwin.store.packing import pack
from tracetwin.store.replays import update_open
from tracetwin.store.tables.replays import ReplayRow
from tracetwin_evaluators.errors import InputError

_PROGRESS_SECONDS = 0.25


@dataclass
class Execution:
    """Safe to repeat. Its methods return the finished row, if it was they that finished it."""

    database: Database
    workflow_id: str
    turns: int = 0

    def run(self, config: Config, stopping: threading.Event) -> ReplayRow | None:
        if stopping.is_set() or not (row := self._update(status="running", turns=0)):
            return None
        try:
            result = asyncio.run(self._replay(*self._prepare(config, row), stopping))
        except InputError as error:
            return self.fail(str(error))
        if result:
            return self._finish(config, result)
        self._update(status="queued", turns=0)
        return None

    def fail(self, cause: str) -> ReplayRow | None:
        with self.database.write() as session:
            now = self.database.now(session)
            return update_open(
                session, self.workflow_id, status="error", error=cause, finished_at=now
            )

    def _prepare(self, config: Config, row: ReplayRow) -> tuple[Case, RunSetup]:
        def choose(agents: Mapping[str, AgentSpec]) -> AgentSpec | None:
            if row.agent and row.agent not in agents:
                raise InputError(f'the agent "{row.agent}" is no longer in the config')
            return agents.get(row.agent or "")

        case, setup = stored_case_setup(config, self.database, row.case_id, choose)
        return case, replace(
            setup,
            # Its repeats go one by one, as the queue counts it as one conversation.
            limits=config.replay.model_copy(update={"repeats": row.repeats or None, "parallel": 1}),
            # Or replaying again would only repeat the same runs, and the model's stored answers.
            seed=row.id or 0,
            branch=Branch(row.from_turn, row.utterance) if row.from_turn else None,
        )

    async def _replay(
        self, case: Case, setup: RunSetup, stopping: threading.Event
    ) -> CaseResult | None:
        running, shown = asyncio.create_task(run_cases([case], setup, self._count_turn)), 0
        while not (await asyncio.wait([running], timeout=_PROGRESS_SECONDS))[0]:
            if stopping.is_set():
                return None  # Leaving the loop cancels the run, which kills the agent.
            if self.turns != shown:
                await asyncio.to_thread(self._update, turns=(shown := self.turns))
        return running.result()[0]

    def _count_turn(self) -> None:
        self.turns += 1

    def _finish(self, config: Config, result: CaseResult) -> ReplayRow | None:
        outcome = {"status": result.status, "result": pack(result), "turns": self.turns}
        with self.database.write() as session:
            now = self.database.now(session)
            row = update_open(session, self.workflow_id, **outcome, finished_at=now)
            if row and row.id and row.agent and (check := case_row(session, row.case_id).check):
                about = (row.source, check, row.id, row.agent, row.status)
                shown = next((p.summary for p in result.evidence if p.check == check), "")
                post_replay_result(session, config, *about, now, shown)
        return row

    def _update(self, **progress: Any) -> ReplayRow | None:
        with self.database.write() as session:
            return update_open(session, self.workflow_id, **progress)
