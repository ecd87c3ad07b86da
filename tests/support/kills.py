"""Kills daemons at random moments of their work, and says what their database ends up holding."""

import random
import subprocess
import time
from datetime import UTC, datetime, timedelta

from sqlmodel import select

from tests.support.cli import TRACETWIN
from tests.support.sample_calls import sample_records
from tests.support.servers import answers, free_port, wait_for
from tests.support.traffic import phoenix_row, trace_all
from tests.support.workspace import Workspace
from tracetwin.demo.agent import BAD, GOOD
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import TallyRow
from tracetwin.store.tables.incidents import IncidentRow, OutboxRow

SOURCES = ("messages", "spans", "langfuse")
_SPACING = timedelta(seconds=30)


class Trial:
    """Three sources hold the same calls, which turn bad four fifths of the way through."""

    def __init__(self, folder, langfuse, slack, calls):
        self.calls, self.slack = calls, slack
        start = datetime.now(UTC) - _SPACING * calls - timedelta(hours=1)
        healthy = calls * 4 // 5
        records = sample_records(GOOD, healthy, 0, start, _SPACING)
        records += sample_records(BAD, calls - healthy, 1, start + _SPACING * healthy, _SPACING)
        self.workspace = workspace = Workspace(folder, heartbeat="500ms")
        workspace.add(records, "messages.jsonl")
        workspace.add(map(phoenix_row, trace_all(records, start, _SPACING)), "spans.jsonl")
        langfuse.add(records, start, _SPACING)
        connectors = (
            {"type": "file", "path": "traces/messages.jsonl"},
            {"type": "file", "path": "traces/spans.jsonl", "settle": {"idle": "1s"}},
            langfuse.source() | {"since": start.isoformat(), "requests_per_minute": 6000},
        )
        sources = [
            {"name": name, "suite": "suite.yaml", "poll": "200ms", **connector}
            for name, connector in zip(SOURCES, connectors, strict=True)
        ]
        workspace.configure(
            sources=sources, listen="127.0.0.1:${PORT:-1}", slack={"webhook_url": slack.webhook_url}
        )

    def run(self, database_url, replicas=1, kills=0, seed=0, longest_life=1.0):
        """What the database holds in the end, and how many kills came while work remained."""
        self.workspace.configure(database=database_url)
        self.slack.messages.clear()
        chance, killed = random.Random(seed), 0
        with self.workspace.database():
            daemons = [self._start() for _ in range(replicas)]
        try:
            while killed < kills:
                victim = chance.randrange(replicas)
                process, url = daemons[victim]
                wait_for(lambda url=url: answers(f"{url}/-/healthy"), 120, "a daemon")
                time.sleep(chance.uniform(0, longest_life))
                process.kill()
                process.wait()
                daemons[victim] = self._start()
                if self._all_settled():
                    break
                killed += 1
            wait_for(self._all_settled, 900, "every conversation")
            wait_for(self._all_announced, 200, "every alert")
        finally:
            for process, _ in daemons:
                process.kill()
                process.wait()
        return self._holdings(), killed

    def _start(self):
        port = free_port()
        with (self.workspace.folder / "daemon.log").open("a") as log:
            command = [TRACETWIN, "run", "-c", self.workspace.path]
            process = subprocess.Popen(command, env={"PORT": str(port)}, stderr=log)
        return process, f"http://127.0.0.1:{port}"

    def _all_settled(self):
        time.sleep(0.2)
        totals = self.workspace.totals()
        return totals.conversations >= self.calls * len(SOURCES) and not totals.unsettled

    def _all_announced(self):
        with self.workspace.database() as database, database.read() as session:
            incidents = session.exec(select(IncidentRow)).all()
            attempts = session.exec(select(OutboxRow.attempts)).all()
        return not any(row.owed for row in incidents) and all(attempts)

    def _holdings(self):
        stored = [judged for name in SOURCES for judged in self.workspace.stored(name).values()]
        names = {judged.id: judged.conversation.id for judged in stored}
        with self.workspace.database() as database, database.read() as session:
            cases, incidents, tallies, messages = (
                session.exec(select(table)).all()
                for table in (CaseRow, IncidentRow, TallyRow, OutboxRow)
            )
        return {
            "conversations": [(j.source, j.sequence, j.conversation) for j in stored],
            "verdicts": [judged.report for judged in stored],
            "tallies": sorted(str(sorted(row.model_dump().items())) for row in tallies),
            "cases": sorted((c.source, names[c.conversation_id], c.kind, c.check) for c in cases),
            "incidents": sorted(
                (i.source, i.kind, i.subject, i.opened_sequence, i.status, i.before, i.after)
                for i in incidents
            ),
            "messages queued": len(messages),
        }
