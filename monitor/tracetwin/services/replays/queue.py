"""The daemon's replays. Rows say what is wanted; DBOS hands the work to one replica at a time."""

import logging
import threading
import time
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from sqlmodel import Session, col, exists, func, select

from tracetwin.services.replays.worker_process import WorkerProcess
from tracetwin.store.model_budget import prune_responses
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.replays import OPEN, ReplayRow
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import suggest

if TYPE_CHECKING:
    from tracetwin.services.runtime import Runtime

IDLE_SECONDS = 60
MAX_WAITING = 1000
MAX_UTTERANCE = 10_000
_AUTOMATIC_LOCK = int.from_bytes(b"replay")

log = logging.getLogger(__name__)


class ReplayQueue:
    """A worker process is kept only while there are replays to run, and for a minute after."""

    def __init__(self, runtime: "Runtime") -> None:
        self._runtime = runtime
        self._worker: WorkerProcess | None = None
        self._lock = threading.Lock()
        self._stopped = False
        self._last_busy = 0.0

    def start(self) -> None:
        """Resumes the replays that an earlier run left open."""
        self._stopped = False
        self._dispatch()

    def stop(self) -> None:
        """Kills the running agents. Their replays go back in the queue."""
        with self._lock:
            self._stopped = True
            self._dismiss_worker()

    def submit(
        self,
        case_id: int,
        agent: str | None,
        from_turn: int | None = None,
        utterance: str | None = None,
        repeats: int | None = None,
    ) -> int:
        """The id of a new replay. With no agent, it only rechecks the recording."""
        from tracetwin.store.cases import case_row  # Too heavy for an idle daemon.

        config, database = self._runtime.config, self._runtime.database
        with database.write() as session:
            case = case_row(session, case_id)
            agents = config.source(case.source).agents
            if agent is not None and agent not in agents:
                raise InputError(f'no agent is named "{agent}"; {suggest(agent, agents)}')
            if from_turn is not None or utterance is not None:
                _check_branch(session, case, from_turn, utterance)
            if len(open_replays(session)) >= MAX_WAITING:
                raise InputError(f"{MAX_WAITING} replays are waiting already; try again later")
            row = ReplayRow(
                source=case.source,
                case_id=case_id,
                agent=agent,
                from_turn=from_turn,
                utterance=utterance,
                repeats=repeats or config.replay.repeats,
                created_at=database.now(session),
            )
            session.add(row)
        try:
            self._dispatch()
        except Exception:  # The row is safe, and `tend` will queue it.
            log.exception("replay not queued yet", extra={"replay": row.id})
        assert row.id is not None
        return row.id

    def tend(self, now: datetime) -> None:
        with self._runtime.database.write() as session:
            prune_responses(session, now)
            self._add_automatic(session, now)
        self._dispatch()

    def drain(self) -> None:
        """Waits until no replay is open, or the daemon is told to stop."""
        while self._dispatch() and not self._runtime.stopping.wait(0.2):
            pass

    def _dispatch(self) -> bool:
        """Sees that a worker attends to the open replays, and says if there are any."""
        with self._lock:
            if self._stopped:
                return False
            if self._worker and (status := self._worker.exit_status) is not None:
                self._dismiss_worker()
                raise ChildProcessError(f"the replay worker exited with status {status}")
            with self._runtime.database.read() as session:
                busy = bool(open_replays(session))
            if busy:
                self._worker = self._worker or WorkerProcess(self._runtime)
                self._last_busy = time.monotonic()
            elif time.monotonic() - self._last_busy > IDLE_SECONDS:
                self._dismiss_worker()
            if self._worker:
                self._worker.nudge()
        return busy

    def _dismiss_worker(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None

    def _add_automatic(self, session: Session, now: datetime) -> None:
        config = self._runtime.config
        if not (automatic := config.replay.automatic):
            return
        if not self._runtime.database.file:  # SQLite's one writer needs no lock.
            session.exec(select(func.pg_advisory_xact_lock(_AUTOMATIC_LOCK)))
        day_ago = now - timedelta(days=1)
        recent = col(ReplayRow.created_at).between(day_ago, now + timedelta(days=1))
        used = session.exec(select(func.count()).where(col(ReplayRow.automatic), recent)).one()
        replayed = exists().where(
            col(ReplayRow.case_id) == CaseRow.id, col(ReplayRow.agent) == automatic.agent
        )
        new_cases = select(CaseRow).where(
            col(CaseRow.source).in_(
                [s.name for s in config.sources if automatic.agent in s.agents]
            ),
            CaseRow.kind == "failing",
            col(CaseRow.retired_at).is_(None),
            ~replayed,
        )
        room = max(0, automatic.per_day - used)
        for case in session.exec(new_cases.order_by(col(CaseRow.id).desc()).limit(room)).all():
            assert case.id is not None
            session.add(
                ReplayRow(
                    source=case.source,
                    case_id=case.id,
                    agent=automatic.agent,
                    repeats=config.replay.repeats,
                    automatic=True,
                    created_at=now,
                )
            )


def open_replays(session: Session) -> dict[str, int]:
    """Open replays by workflow id. The time tells apart the ids that a restored backup reuses."""
    query = select(ReplayRow.id, ReplayRow.created_at).where(col(ReplayRow.status).in_(OPEN))
    rows = session.exec(query.order_by(col(ReplayRow.id)))
    return {f"replay-{id}-{created.timestamp():.6f}": id for id, created in rows if id}


def _check_branch(session: Session, case: CaseRow, turn: int | None, utterance: str | None) -> None:
    turns = session.get_one(ConversationRow, case.conversation_id).user_turns
    if turn is None or not 1 <= turn <= turns:
        raise InputError(f"the turn to branch at should be from 1 to {turns}")
    if utterance is not None and (len(utterance) > MAX_UTTERANCE or "\0" in utterance):
        raise InputError(f"an utterance should be text of at most {MAX_UTTERANCE:,} characters")
