"""The DBOS queue that replicas share. It carries replay ids, and nothing else."""

import logging
import os
from collections.abc import Callable, Collection, Mapping

from dbos import DBOS, DBOSConfig, SetWorkflowID

from tracetwin.store.database import Database

_QUEUE = "replays"
# Fixed, or DBOS would derive one from our code, and an upgrade would strand the queued work.
_APPLICATION_VERSION = "1"
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

log = logging.getLogger(__name__)
# With a handler in place DBOS adds none of its own, and its records go through ours.
logging.getLogger("dbos").addHandler(logging.NullHandler())


class DurableQueue:
    """DBOS is a singleton, so a process has only one of these."""

    def __init__(
        self, database: Database, replica: str, parallel: int, execute: Callable[[int], None]
    ) -> None:
        self._replica, self._parallel = replica, parallel

        def replay(replay_id: int) -> None:
            try:
                execute(replay_id)
            except Exception:  # Kept from DBOS, which would store text that may quote a call.
                log.exception("replay broke", extra={"replay": replay_id})

        self._workflow = DBOS.workflow(name="replay")(replay)
        DBOS(config=_config(database, replica))
        DBOS.launch()
        self._queue = DBOS.register_queue(_QUEUE, worker_concurrency=parallel)

    def tend(self, waiting: Mapping[str, int], alive: Collection[str], parallel: int) -> None:
        """Adopts the work of the dead, and sees that each waiting replay has a live workflow."""
        if parallel != self._parallel:
            self._queue = DBOS.register_queue(_QUEUE, worker_concurrency=parallel)
            self._parallel = parallel
        workflows = DBOS.list_workflows(load_input=False, load_output=False)
        # The replay's row is its history. Deleting also lets an interrupted one be queued again.
        if finished := [w.workflow_id for w in workflows if w.status in _FINISHED]:
            DBOS.delete_workflows(finished)
        busy = {w.executor_id for w in workflows if w.status == "PENDING" and w.executor_id}
        if dead := sorted(busy - {self._replica, *alive}):
            log.warning("adopting replays", extra={"replicas": dead})
            DBOS.recover_workflows(dead)
        live = {w.workflow_id for w in workflows if w.status not in _FINISHED}
        for key, replay_id in waiting.items():
            if key not in live:
                with SetWorkflowID(key):
                    self._queue.enqueue(self._workflow, replay_id)
        DBOS.wake_queue(_QUEUE)


def _config(database: Database, replica: str) -> DBOSConfig:
    url = database.url
    if database.file:
        # A file of its own, so that its polling never waits for the store's write lock.
        file = database.file.with_name(f"{database.file.name}.queue")
        file.touch(mode=0o600)
        url = url.set(database=os.fspath(file))
    return {
        "name": "tracetwin",
        "system_database_url": url.render_as_string(hide_password=False),
        "application_version": _APPLICATION_VERSION,
        "executor_id": replica,
        "enable_otlp": False,
        "use_listen_notify": False,
        "sys_db_pool_size": 5,
        "log_level": "ERROR",
    }
