"""A source's settle transaction and its outbox, on a clock that the test moves."""

import json
import random
from datetime import timedelta

from tests.support.streams import MONDAY
from tracetwin.config import load_config
from tracetwin.services.incidents.editing import follow_suite, judge_history
from tracetwin.services.incidents.monitor import observe, review
from tracetwin.services.outgoing.following_up import follow_up_everywhere
from tracetwin.services.outgoing.outbox import alert_channels, deliver
from tracetwin.store.incidents import list_incidents
from tracetwin.store.settling import store_settled
from tracetwin.store.sources import lock_source
from tracetwin_evaluators.conversation import Conversation, Message, ToolCall

SAID = "my name is Ada Quill"


def forbids(tool, **options):
    return {"name": f"no-{tool}", "type": "ForbiddenCall", "tool_name": tool, **options}


class Monitored:
    """Its checks each forbid one tool, and `calls` uses each tool at a given rate."""

    def __init__(self, database, folder, **settings):
        self.database, self.folder, self.now = database, folder, MONDAY
        self.random, self.count = random.Random(0), 0
        self.checks, self.source, self.settings = [forbids("refund"), forbids("delete")], {}, {}
        self.configure(**settings)

    def configure(self, checks=None, source=None, **settings):
        self.checks, self.settings = checks or self.checks, self.settings | settings
        self.source = source or self.source
        source = {"name": "claims", "type": "phoenix", "url": "http://127.0.0.1:1", "project": "p"}
        config = {"sources": [source | {"suite": "suite.yaml"} | self.source], **self.settings}
        (self.folder / "suite.yaml").write_text(json.dumps({"checks": self.checks}))
        (self.folder / "tracetwin.yaml").write_text(json.dumps(config))
        self.config = load_config(self.folder / "tracetwin.yaml")

    def follow_suite(self):
        (source,) = self.config.sources
        edit = judge_history(self.database, source)
        with self.database.write() as session:
            follow_suite(session, source, edit, self.now)

    def conversations(self, count, rates, every=timedelta(seconds=1), **fields):
        for _ in range(count):
            self.count, self.now = self.count + 1, self.now + every
            calls = [ToolCall(t, {}) for t, rate in rates.items() if self.random.random() < rate]
            steps = [Message("user", SAID), *calls]
            yield Conversation(f"call-{self.count}", steps, ended_at=self.now, **fields)

    def calls(self, count, release="1", every=timedelta(seconds=1), url=None, **rates):
        self.settle(list(self.conversations(count, rates, every, release=release, url=url)))
        return self

    def settle(self, conversations):
        (source,) = self.config.sources
        self.follow_suite()
        evaluated = [(one, source.suite.run(one)) for one in conversations]
        with self.database.write() as session:
            first, again = store_settled(session, self.database, source.name, evaluated, self.now)
            lock_source(session, source.name).last_data_at = self.now
            observe(session, self.config, source, first + again, self.now)
        return first

    def review(self, after=timedelta(0), **source_row):
        self.now += after
        self.follow_suite()
        with self.database.write() as session:
            lock_source(session, "claims").sqlmodel_update(source_row)
            review(session, self.config, self.config.sources[0], self.now)
        return self

    def wait(self, after=timedelta(0)):
        """Time passes with no poll, and what falls due is sent."""
        self.now += after
        follow_up_everywhere(self.database, self.config, self.now)
        self.deliver()
        return self

    def act(self, action, incident_id=1, **arguments):
        with self.database.write() as session:
            action(session, self.config, incident_id, "sam", self.now, **arguments)
        return self

    def deliver(self, after=timedelta(0)):
        self.now += after
        return deliver(self.database, alert_channels(self.database, self.config), self.now)

    @property
    def incidents(self):
        with self.database.read() as session:
            return list_incidents(session)[::-1]
