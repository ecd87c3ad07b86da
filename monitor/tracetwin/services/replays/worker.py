"""The process that holds DBOS and runs a replica's replays, until the daemon closes its input.

DBOS's tables are in the store's database, so a request's row and its workflow commit together. A
workflow has no input and no output: it finds its rows by its own id.
"""

import json
import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from dbos import DBOS, DBOSClient, EnqueueOptions

from tracetwin.config import Config
from tracetwin.services.replays.execution import DEFAULT_PARALLEL, Execution
from tracetwin.services.replays.queue import automatic_requests
from tracetwin.store import replays
from tracetwin.store.cases import case_row, keep_case
from tracetwin.store.database import Database, Session
from tracetwin.store.replicas import live_replicas
from tracetwin.store.tables.replays import ReplayRow
from tracetwin.support.logs import configure_logs
from tracetwin_evaluators.errors import InputError

MAX_WAITING = 1000
MAX_TRIES = 5
"""A replay that breaks, or takes its worker down with it, must not do so for ever."""
_STOP_SECONDS = 10
_APPLICATION = "tracetwin"
# Fixed, or DBOS would derive one from our code, and an upgrade would strand the queued work.
_VERSION = "1"
_QUEUE = "replays"
_REPLAY: EnqueueOptions = {"workflow_name": "replay", "queue_name": _QUEUE, "app_version": _VERSION}
_ENDINGS = {
    "SUCCESS": "it ended with no result",
    "ERROR": f"it broke {MAX_TRIES} times; the daemon's log says why",
    "CANCELLED": "it was cancelled",
    "MAX_RECOVERY_ATTEMPTS_EXCEEDED": f"it was cut short {MAX_TRIES} times",
}

log = logging.getLogger("tracetwin.services.replays.worker")
# With a handler in place DBOS adds none of its own, and its records go through ours.
logging.getLogger("dbos").addHandler(logging.NullHandler())


class Worker:
    """The daemon calls the public methods by name. DBOS is a singleton, and so is this."""

    def __init__(self, output: int, config: Config, url: str, replica: str) -> None:
        self._output, self._database, self._replica = output, Database(url), replica
        self._config, self._stopping = config, threading.Event()
        self._running: set[str] = set()

        @DBOS.workflow(name="replay", max_recovery_attempts=MAX_TRIES - 1)
        def replay(*_: int) -> None:  # Those from before schema 0007 carry an id.
            DBOS.run_step({"retries_allowed": True, "max_attempts": MAX_TRIES}, self._run)

        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": url,
                "application_version": _VERSION,
                "executor_id": replica,
                "enable_otlp": False,
                "use_listen_notify": False,
                "sys_db_pool_size": 5,
                "log_level": "ERROR",
            }
        )
        DBOS.launch()
        self._client = DBOSClient(system_database_url=url, application_name=_APPLICATION, lazy=True)
        self.configure(config)
        with self._database.write() as session:
            replays.lock_requests(session)
            self._enqueue(session, replays.carried_over(session))

    def configure(self, config: Config) -> None:
        self._config = config
        DBOS.register_queue(_QUEUE, worker_concurrency=config.replay.parallel or DEFAULT_PARALLEL)

    def submit(self, request: dict[str, Any]) -> int:
        with self._database.write() as session:
            replays.lock_requests(session)
            return self._admit(session, [ReplayRow(**request)])[0]

    def submit_once(self, requests: list[dict[str, Any]]) -> list[int | None]:
        rows = [ReplayRow(**request) for request in requests]
        with self._database.write() as session:
            replays.lock_requests(session)
            if started := replays.open_like(session, rows[0]):
                return [row.id for row in started]
            return [*self._admit(session, rows)]

    def _admit(self, session: Session, rows: list[ReplayRow]) -> list[int]:
        for row in rows:
            case = case_row(session, row.case_id)  # It may have been erased just now.
            if row.check or not row.incident_id:  # Nobody chose an incident's guards.
                keep_case(case)
        if replays.count_open(session) + len(rows) > MAX_WAITING:
            raise InputError(f"{MAX_WAITING} replays are waiting already; try again later")
        return self._enqueue(session, rows)

    def submit_automatic(self, now: datetime) -> None:
        with self._database.write() as session:
            replays.lock_requests(session)
            self._enqueue(session, automatic_requests(session, self._config, now))

    def tend(self) -> None:
        """Tells DBOS which replicas are dead, and clears away the workflows that have ended."""
        workflows = DBOS.list_workflows(
            status=["PENDING", *_ENDINGS], load_input=False, load_output=False
        )
        busy = {w.executor_id for w in workflows if w.status == "PENDING" and w.executor_id}
        if dead := sorted(busy - {self._replica, *live_replicas(self._database)}):
            log.warning("adopting replays", extra={"replicas": dead})
            DBOS.recover_workflows(dead)
        for ended in (w for w in workflows if w.status in _ENDINGS):
            # The row lacks a result only if DBOS gave the replay up.
            execution = Execution(self._database, ended.workflow_id)
            self._report(execution.fail(self._config, _ENDINGS[ended.status]))
            DBOS.delete_workflow(ended.workflow_id)

    def serve(self, calls: Iterator[tuple[str, tuple[Any, ...]]]) -> None:
        for method, arguments in calls:
            try:
                reply = {"value": getattr(self, method)(*arguments)}
                DBOS.wake_queue(_QUEUE)
            except InputError as error:
                reply = {"refused": error.cause}
            except Exception as error:  # Such as a database outage, which may soon be over.
                log.exception("the replay queue could not be used")
                reply = {"refused": f"the replay queue could not be used ({type(error).__name__})"}
            self._write(reply)
        self._stop()

    def _stop(self) -> None:
        """Kills the running agents, and gives their replays back to DBOS."""
        self._stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.05)
        # Unlike a recovery, this doesn't count as one of a replay's tries.
        if own := DBOS.list_workflows(status="PENDING", executor_id=self._replica):
            DBOS.resume_workflows([workflow.workflow_id for workflow in own], queue_name=_QUEUE)

    def _enqueue(self, session: Session, rows: Sequence[ReplayRow]) -> list[int]:
        """Those that make one verdict share a workflow, as they share their runs."""
        workflows: dict[object, Any] = {}
        for place, row in enumerate(rows):
            batch = (row.incident_id, row.agent, row.created_at) if row.incident_id else place
            if batch not in workflows:
                workflows[batch] = self._client.enqueue_in_transaction(
                    session.connection(), _REPLAY
                )
            row.workflow_id, row.status, row.turns = workflows[batch].workflow_id, "queued", 0
        return [replays.save_replay(session, row) for row in rows]

    def _run(self) -> None:
        workflow_id = str(DBOS.workflow_id)
        self._running.add(workflow_id)
        try:
            self._report(Execution(self._database, workflow_id).run(self._config, self._stopping))
        except Exception as error:
            log.exception("replay broke", extra={"workflow": workflow_id})
            # DBOS waits here until the database answers, so that an outage costs only one try.
            DBOS.list_workflows(workflow_ids=[workflow_id])
            # DBOS stores the error, whose own text may quote a conversation.
            raise RuntimeError(type(error).__name__) from None
        finally:
            self._running.discard(workflow_id)
            if self._stopping.is_set():
                threading.Event().wait()  # Until the process ends, or DBOS would think it done.

    def _report(self, finished: Sequence[ReplayRow]) -> None:
        for row in finished:
            about = {"source": row.source, "status": row.status}
            log.info("replay finished", extra={"replay": row.id} | about)
            self._write({"finished": about})

    def _write(self, message: dict[str, Any]) -> None:
        with suppress(BrokenPipeError):  # The daemon has died, and the input ends next.
            os.write(self._output, json.dumps(message).encode() + b"\n")


def _messages() -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield pickle.load(sys.stdin.buffer)


def main() -> None:
    # The user's mocks and checks may print, and what they print may quote a conversation.
    output = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    messages = _messages()
    log_level, *arguments = next(messages)
    configure_logs(log_level)
    Worker(output, *arguments).serve(messages)


if __name__ == "__main__":
    try:
        main()
    except Exception:
        log.exception("the replay worker broke")
        os._exit(1)
    os._exit(0)  # Without waiting for DBOS's threads: what they leave undone is recovered.
