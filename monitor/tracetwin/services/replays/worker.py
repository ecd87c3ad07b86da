"""The process that runs a replica's replays, until the daemon closes its input or dies."""

import json
import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlmodel import select

from tracetwin.config import Config
from tracetwin.services.replays.durable import DurableQueue
from tracetwin.services.replays.execution import Execution
from tracetwin.services.replays.queue import open_replays
from tracetwin.store.database import Database
from tracetwin.store.tables.sources import ReplicaRow
from tracetwin.support.logs import configure_logs

DEFAULT_PARALLEL = 4
_STOP_SECONDS = 10

log = logging.getLogger("tracetwin.services.replays.worker")


class Worker:
    def __init__(self, config: Config, database: Database, replica: str, results: int) -> None:
        self._config, self._database, self._results = config, database, results
        self._stopping = threading.Event()
        self._running: set[int] = set()
        self._queue = DurableQueue(database, replica, self._parallel(), self._execute)

    def tend(self, config: Config | None) -> None:
        self._config = config or self._config
        with self._database.read() as session:
            waiting = open_replays(session)
            lives = ReplicaRow.alive_until > self._database.now(session)
            alive = session.exec(select(ReplicaRow.name).where(lives)).all()
        self._queue.tend(waiting, alive, self._parallel())

    def stop(self) -> None:
        """Kills the running agents, and puts their replays back in the queue."""
        self._stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.05)

    def _parallel(self) -> int:
        return self._config.replay.parallel or DEFAULT_PARALLEL

    def _execute(self, replay_id: int) -> None:
        self._running.add(replay_id)
        try:
            execution = Execution(self._database, replay_id, self._stopping)
            if not self._stopping.is_set() and (row := execution.run(self._config)):
                about = {"replay": replay_id, "source": row.source, "status": row.status}
                log.info("replay finished", extra=about)
                os.write(self._results, json.dumps([row.source, row.status]).encode() + b"\n")
        finally:
            self._running.discard(replay_id)


def _messages() -> Iterator[dict[str, Any]]:
    with suppress(EOFError):
        while True:
            yield pickle.load(sys.stdin.buffer)


def main() -> None:
    # The user's mocks and checks may print, and what they print may quote a conversation.
    results = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    messages = _messages()
    start = next(messages)
    configure_logs(start["log_level"])
    worker = Worker(start["config"], Database(start["database"]), start["replica"], results)
    for message in messages:
        try:
            worker.tend(**message)
        except Exception:  # Such as a database outage, which the next nudge may find over.
            log.exception("the replay queue could not be tended")
    worker.stop()


if __name__ == "__main__":
    try:
        main()
    except Exception:
        log.exception("the replay worker broke")
        os._exit(1)
    os._exit(0)  # Without waiting for DBOS's threads: what they leave undone is recovered.
