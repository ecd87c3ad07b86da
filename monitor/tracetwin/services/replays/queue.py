"""The daemon's way to DBOS's queue of replays, which only a worker process touches."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from tracetwin.config import Config
from tracetwin.services.redacting import store_redactor
from tracetwin.services.replays.worker_process import WorkerProcess
from tracetwin.store.cases import case_row
from tracetwin.store.conversations import load_one
from tracetwin.store.database import Database, Session
from tracetwin.store.model_budget import prune_responses
from tracetwin.store.replays import cases_to_replay, count_open
from tracetwin.store.rows import fetch
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin.store.tables.replays import AS_NEEDED, ReplayRow
from tracetwin_evaluators.conversation import Conversation, Message
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import suggest

IDLE_SECONDS = 60
MAX_UTTERANCE = 10_000
_REPLY_SECONDS = 120

log = logging.getLogger(__name__)


class WorkerLostError(ChildProcessError):
    """The worker died or hung under a request, which it may or may not have stored."""


class ReplayQueue:
    """A worker process is kept only while there are replays to run, and for a minute after."""

    def __init__(
        self,
        database: Database,
        replica: str,
        config: Callable[[], Config],
        on_finished: Callable[[str, str], None],
    ) -> None:
        self._database, self._config = database, config
        url = database.url.render_as_string(hide_password=False)
        self._start_worker = partial(WorkerProcess, url, replica, on_finished)
        self._worker: WorkerProcess | None = None
        self._lock = threading.Lock()
        self._stopped = False
        self._last_busy = 0.0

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
    ) -> int:
        """The id of a new replay, once DBOS has it. With no agent, it rechecks the recording."""
        request = self.request(case_id, agent, from_turn, utterance)
        return int(self._ask_worker("submit", request.model_dump()))

    def submit_once(self, requests: Sequence[ReplayRow]) -> list[int]:
        """All or none. While the same request is unfinished, as after a double click, its ids."""
        return list(self._ask_worker("submit_once", [row.model_dump() for row in requests]))

    def request(
        self,
        case_id: int,
        agent: str | None,
        from_turn: int | None = None,
        utterance: str | None = None,
        check: str | None = None,
        from_step: int | None = None,
        locate: bool = False,
    ) -> ReplayRow:
        """One that is valid, and not stored yet."""
        config = self._config()
        with self._database.read() as session:
            case, now = case_row(session, case_id), self._database.now(session)
            turns = fetch(session, ConversationRow, case.conversation_id).user_turns
        agents = config.source(case.source).agents
        if agent is not None and agent not in agents:
            raise InputError(f'no agent is named "{agent}"; {suggest(agent, agents)}')
        if (from_turn, utterance) != (None, None) and not 1 <= (from_turn or 0) <= turns:
            raise InputError(f"the turn to branch at should be from 1 to {turns}")
        if utterance and (len(utterance) > MAX_UTTERANCE or "\0" in utterance):
            raise InputError(f"an utterance should be text of at most {MAX_UTTERANCE:,} characters")
        if sum((from_turn is not None, from_step is not None, locate)) > 1:
            raise InputError("give only one of from_turn, from_step and locate")
        if agent is None and (locate or from_step is not None):
            raise InputError("it takes an agent to start from a step")
        return ReplayRow(
            source=case.source,
            case_id=case_id,
            agent=agent,
            from_turn=from_turn,
            utterance=utterance and self._redacted(case.conversation_id, from_turn or 1, utterance),
            from_step=from_step,
            locate=locate,
            check=check,
            repeats=config.replay.repeats or AS_NEEDED,
            created_at=now,
        )

    def _redacted(self, conversation_id: int, turn: int, utterance: str) -> str:
        """As it would have been, had the caller said it there."""
        with self._database.read() as session:
            recorded = load_one(session, conversation_id).conversation
        steps = recorded.steps[: recorded.messages("user")[turn - 1][0]]
        said = Conversation(recorded.id, [*steps, Message("user", utterance)])
        redacted = store_redactor(self._config(), self._database).conversation(said)
        return redacted.messages()[-1][1].content

    def tend(self, now: datetime) -> None:
        with self._database.write() as session:
            prune_responses(session, now)
            is_any_due = bool(automatic_requests(session, self._config(), now))
        self._keep_worker()
        if is_any_due and not self._stopped:
            self._ask_worker("submit_automatic", now)

    def drain(self, stopping: threading.Event) -> None:
        """Waits until every replay has its result, or the daemon is told to stop."""
        while self._keep_worker() and not stopping.wait(0.2):
            pass

    def _ask_worker(self, method: str, argument: object) -> Any:
        with self._lock:
            if self._stopped:
                raise InputError("tracetwin is stopping; ask again once it is back")
            if fault := self._bury_worker():
                log.error(fault)
            reply = self._busy_worker().send(method, argument)
        try:
            return reply.result(_REPLY_SECONDS)
        except (ChildProcessError, TimeoutError) as error:
            cause = str(error) or "the replay worker gave no answer"
            raise WorkerLostError(cause) from None

    def _keep_worker(self) -> bool:
        """Starts or ends the worker as needed, and says if any replay lacks its result."""
        with self._lock:
            if self._stopped:
                return False
            if fault := self._bury_worker():
                raise ChildProcessError(fault)
            with self._database.read() as session:
                busy = count_open(session) > 0
            if busy:
                self._busy_worker()
            elif time.monotonic() - self._last_busy > IDLE_SECONDS:
                self._dismiss_worker()
            if self._worker:
                self._worker.send("tend")
        return busy

    def _busy_worker(self) -> WorkerProcess:
        config, self._last_busy = self._config(), time.monotonic()
        self._worker = self._worker or self._start_worker(config)
        self._worker.follow(config)
        return self._worker

    def _bury_worker(self) -> str | None:
        """If it has died, says how."""
        if not self._worker or (status := self._worker.exit_status) is None:
            return None
        self._dismiss_worker()
        return f"the replay worker exited with status {status}"

    def _dismiss_worker(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None


def automatic_requests(session: Session, config: Config, now: datetime) -> list[ReplayRow]:
    """Those that `replay.automatic` calls for now. They are not stored yet."""
    if not (automatic := config.replay.automatic):
        return []
    sources = [source.name for source in config.sources if automatic.agent in source.agents]
    return [
        ReplayRow(
            source=case.source,
            case_id=case.id or 0,
            agent=automatic.agent,
            repeats=config.replay.repeats or AS_NEEDED,
            automatic=True,
            created_at=now,
        )
        for case in cases_to_replay(session, sources, automatic.agent, automatic.per_day, now)
    ]
