"""Carries out one of the daemon's replays, from its row to its stored result."""

import asyncio
import threading
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from tracetwin.config import Config
from tracetwin.privacy.redaction import Redaction
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.pinning import pin_down
from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec
from tracetwin.services.outgoing.announcing import post_incident_verdict, post_replay_result
from tracetwin.services.redacting import store_redactor
from tracetwin.services.replays.setup import stored_case_setup
from tracetwin.services.replays.verdicts import check_status, incident_verdict
from tracetwin.store.database import Database, Session
from tracetwin.store.incidents import list_incidents
from tracetwin.store.packing import pack
from tracetwin.store.replays import lock_requests, started_with, update_open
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
            result = asyncio.run(
                self._watch(self._replay(row, *self._prepare(config, row)), stopping)
            )
        except InputError as error:
            return self.fail(config, str(error))
        if result:
            stored = pack(self._redacted(config, msgspec.to_builtins(result)))
            outcome = {"status": result.status, "result": stored, "turns": self.turns}
            return self._close(config, result, **outcome)
        self._update(status="queued", turns=0)
        return None

    def fail(self, config: Config, cause: str) -> ReplayRow | None:
        return self._close(config, None, status="error", error=self._redacted(config, cause))

    def _redacted(self, config: Config, value: Any) -> Any:
        """An agent may show a secret of its own, such as a key in an error."""
        return Redaction(store_redactor(config, self.database)).prose(value)

    def _prepare(self, config: Config, row: ReplayRow) -> tuple[Case, RunSetup]:
        def choose(agents: Mapping[str, AgentSpec]) -> AgentSpec | None:
            if row.agent and row.agent not in agents:
                raise InputError(f'the agent "{row.agent}" is no longer in the config')
            return agents.get(row.agent or "")

        case, setup = stored_case_setup(config, self.database, row.case_id, choose, check=row.check)
        with self.database.read() as session:
            pursued = [row.check] if row.check else _checks_in_incident(session, row.source)
        return case, replace(
            setup,
            # Its repeats go one by one, as the queue counts it as one conversation.
            limits=config.replay.model_copy(update={"repeats": row.repeats or None, "parallel": 1}),
            # Or replaying again would only repeat the same runs, and the model's stored answers.
            seed=row.id or 0,
            pursued=pursued,
            branch=Branch(row.from_turn, row.utterance) if row.from_turn else None,
        )

    async def _replay(self, row: ReplayRow, case: Case, setup: RunSetup) -> CaseResult:
        if row.is_pinned:
            return await pin_down(case, setup, row.from_step, self._count_turn)
        return (await run_cases([case], setup, self._count_turn))[0]

    async def _watch(
        self, replay: Coroutine[Any, Any, CaseResult], stopping: threading.Event
    ) -> CaseResult | None:
        running, shown = asyncio.create_task(replay), 0
        while not (await asyncio.wait([running], timeout=_PROGRESS_SECONDS))[0]:
            if stopping.is_set():
                return None  # Leaving the loop cancels the run, which kills the agent.
            if self.turns != shown:
                await asyncio.to_thread(self._update, turns=(shown := self.turns))
        return running.result()

    def _count_turn(self) -> None:
        self.turns += 1

    def _close(
        self, config: Config, result: CaseResult | None, /, **outcome: Any
    ) -> ReplayRow | None:
        with self.database.write() as session:
            lock_requests(session)  # Or two that end at once would each take the other for open.
            now = self.database.now(session)
            if row := update_open(session, self.workflow_id, **outcome, finished_at=now):
                _announce(session, config, row, result, now)
        return row

    def _update(self, **progress: Any) -> ReplayRow | None:
        with self.database.write() as session:
            return update_open(session, self.workflow_id, **progress)


def _checks_in_incident(session: Session, source: str) -> list[str]:
    incidents = list_incidents(session, source, only_open=True)
    return sorted({incident.check for incident in incidents if incident.check})


def _announce(
    session: Session, config: Config, row: ReplayRow, result: CaseResult | None, now: datetime
) -> None:
    """Each incident hears of its own check. A branch is another call, so none hears of that."""
    if row.incident_id:
        verdict = incident_verdict(started_with(session, row), config)
        if verdict.status != "running":
            evidence = verdict.summary
            if verdict.also_failing:
                evidence += f"; other checks fail: {', '.join(verdict.also_failing)}"
            about = (row.incident_id, verdict.agent, f"{verdict.status} ({evidence})")
            post_incident_verdict(session, config, *about, now)
    elif result and row.id and row.agent and row.utterance is None:
        for proof in result.evidence:
            if shown := check_status(result, proof.check):
                replay = (row.source, proof.check, row.id, row.agent)
                post_replay_result(session, config, *replay, shown[0], now, shown[1])
