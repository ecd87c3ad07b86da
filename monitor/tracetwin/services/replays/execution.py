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
from tracetwin.services.replays.setup import stored_cases_setup
from tracetwin.services.replays.verdicts import check_status, incident_verdict
from tracetwin.store.database import Database, Session
from tracetwin.store.incidents import list_incidents
from tracetwin.store.packing import pack, unpack
from tracetwin.store.replays import update_open
from tracetwin.store.tables.replays import ReplayRow
from tracetwin_evaluators.errors import InputError

DEFAULT_PARALLEL = 4
_PROGRESS_SECONDS = 0.25


@dataclass
class Execution:
    """Of one replay, or of all that make an incident's verdict.

    Safe to repeat. Its methods return the finished rows, if it was they that finished them.
    """

    database: Database
    workflow_id: str
    turns: int = 0

    def run(self, config: Config, stopping: threading.Event) -> list[ReplayRow]:
        if stopping.is_set() or not (rows := self._update(status="running", turns=0)):
            return []
        try:
            results = asyncio.run(
                self._watch(self._replay(rows[0], *self._prepare(config, rows)), stopping)
            )
        except InputError as error:
            return self.fail(config, str(error))
        if not results:
            self._update(status="queued", turns=0)
            return []
        outcomes = {
            row.id: {
                "status": result.status,
                "result": pack(self._redacted(config, msgspec.to_builtins(result))),
            }
            for row, result in zip(rows, results, strict=True)
        }
        return self._close(config, outcomes, turns=self.turns)

    def fail(self, config: Config, cause: str) -> list[ReplayRow]:
        return self._close(config, {}, status="error", error=self._redacted(config, cause))

    def _redacted(self, config: Config, value: Any) -> Any:
        """An agent may show a secret of its own, such as a key in an error."""
        return Redaction(store_redactor(config, self.database)).prose(value)

    def _prepare(self, config: Config, rows: list[ReplayRow]) -> tuple[list[Case], RunSetup]:
        first = rows[0]

        def choose(agents: Mapping[str, AgentSpec]) -> AgentSpec | None:
            if first.agent and first.agent not in agents:
                raise InputError(f'the agent "{first.agent}" is no longer in the config')
            return agents.get(first.agent or "")

        ids = [row.case_id for row in rows]
        cases, setup = stored_cases_setup(config, self.database, ids, choose, check=first.check)
        with self.database.read() as session:
            pursued = [first.check] if first.check else _checks_in_incident(session, first.source)
        # A case's runs go one by one, as the queue counts it as one conversation.
        parallel = min(len(rows), config.replay.parallel or DEFAULT_PARALLEL)
        limits = {"repeats": first.repeats or None, "parallel": parallel}
        return cases, replace(
            setup,
            limits=config.replay.model_copy(update=limits),
            # Or replaying again would only repeat the same runs, and the model's stored answers.
            seed=first.id or 0,
            focus=first.check,
            pursued=pursued,
            branch=Branch(first.from_turn, first.utterance) if first.from_turn else None,
        )

    async def _replay(self, row: ReplayRow, cases: list[Case], setup: RunSetup) -> list[CaseResult]:
        if row.is_pinned:
            return [await pin_down(cases[0], setup, row.from_step, self._count_turn)]
        return await run_cases(cases, setup, self._count_turn)

    async def _watch(
        self, replay: Coroutine[Any, Any, list[CaseResult]], stopping: threading.Event
    ) -> list[CaseResult]:
        running, shown = asyncio.create_task(replay), 0
        while not (await asyncio.wait([running], timeout=_PROGRESS_SECONDS))[0]:
            if stopping.is_set():
                return []  # Leaving the loop cancels the run, which kills the agent.
            if self.turns != shown:
                await asyncio.to_thread(self._update, turns=(shown := self.turns))
        return running.result()

    def _count_turn(self) -> None:
        self.turns += 1

    def _close(
        self, config: Config, outcomes: Mapping[int | None, dict[str, Any]], /, **of_all: Any
    ) -> list[ReplayRow]:
        with self.database.write() as session:
            now = self.database.now(session)
            rows = update_open(session, self.workflow_id, **of_all, finished_at=now)
            for row in rows:
                row.sqlmodel_update(outcomes.get(row.id, {}))
            if rows:
                _announce(session, config, rows, now)
        return rows

    def _update(self, **progress: Any) -> list[ReplayRow]:
        with self.database.write() as session:
            return update_open(session, self.workflow_id, **progress)


def _checks_in_incident(session: Session, source: str) -> list[str]:
    incidents = list_incidents(session, source, only_open=True)
    return sorted({incident.check for incident in incidents if incident.check})


def _announce(session: Session, config: Config, rows: list[ReplayRow], now: datetime) -> None:
    """Each incident hears of its own check. A branch is another call, so none hears of that."""
    row = rows[0]
    if row.incident_id:
        verdict = incident_verdict(rows, config)
        evidence = verdict.summary
        if verdict.also_failing:
            evidence += f"; other checks fail: {', '.join(verdict.also_failing)}"
        about = (row.incident_id, verdict.agent, f"{verdict.status} ({evidence})")
        post_incident_verdict(session, config, *about, now)
    elif row.result and row.id and row.agent and row.utterance is None:
        result = unpack(row.result, CaseResult)
        for proof in result.evidence:
            if shown := check_status(result, proof.check):
                replay = (row.source, proof.check, row.id, row.agent)
                post_replay_result(session, config, *replay, shown[0], now, shown[1])
