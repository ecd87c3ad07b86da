"""Drives a vendor's reader as the daemon does, but keeps what it reads in memory."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice

from tests.support.langfuse_server import LangfuseServer
from tests.support.langsmith_server import LangSmithServer
from tracetwin_connectors.assembly import assemble
from tracetwin_connectors.settings import source_type

SERVERS = {
    "langfuse": LangfuseServer,
    "langfuse 3": partial(LangfuseServer, "3.150.0"),
    "langsmith": LangSmithServer,
    "langsmith 0.15": partial(LangSmithServer, "0.15.4"),
}


class Clock:
    def __init__(self):
        self.now = datetime(2027, 3, 1, 12, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)


class NoWaiting:
    """A request budget that only takes notes."""

    def __init__(self):
        self.pauses = []

    def take(self, account, per_minute):
        pass

    def pause(self, account, seconds):
        self.pauses.append(seconds)


class Reading:
    def __init__(self, source, clock=lambda: datetime.now(UTC), budget=None):
        self.source, self.clock, self.budget = source, clock, budget or NoWaiting()
        self.cursor, self.watermark, self.reader = None, None, None
        self.spans, self.rejects, self._sessions = [], [], set()
        self.restart()

    def restart(self, **changes):
        if self.reader:
            self.reader.close()
        self.settings = source_type(self.source["type"]).model_validate(self.source | changes)
        self.reader = self.settings.open(self.budget)

    def poll(self, stop_after=None):
        """The batches that were stored. `stop_after` so many, as a kill would."""
        stored = []
        with closing(self.reader.read(self.cursor, self.clock())) as batches:
            for batch in islice(batches, stop_after):
                self.spans += [*self._earlier(batch), *batch.spans]
                self.rejects += batch.rejects
                self.cursor = json.loads(json.dumps(batch.cursor))
                self.watermark = batch.watermark or self.watermark
                stored.append(batch)
        return stored

    def conversations(self):
        return {c.id: c for c in assemble(self.spans, self.settings)}

    def _earlier(self, batch):
        sessions = {}
        for span in sorted(batch.spans, key=lambda span: span.started_at):
            if (name := self.settings.session_of(span)) and name not in self._sessions:
                sessions.setdefault(name, span.started_at)
        earlier = self.reader.read_earlier(batch.cursor, sessions)
        self._sessions.update(sessions)
        return earlier


def said(conversation):
    """Its steps without their times and ids, to compare with another source's."""
    fields = ("role", "content", "tool", "args", "result", "error", "answered")
    return [[getattr(step, name, None) for name in fields] for step in conversation.steps]
