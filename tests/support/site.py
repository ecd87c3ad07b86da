"""The pages over a real store, which the test fills through the daemon's own functions."""

import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from html import unescape

from msgspec.structs import replace
from starlette.testclient import TestClient

from tests.support.replaying import CHECK, POLICY, TOOLS, recording
from tests.support.servers import wait_for
from tracetwin.config import load_config
from tracetwin.daemon.replicas import beat
from tracetwin.services.cases.store_sync import keep_cases
from tracetwin.services.incidents.editing import SuiteEdit, follow_suite
from tracetwin.services.incidents.monitor import observe, review
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
from tracetwin.store.settling import store_settled
from tracetwin.web.app import create_app
from tracetwin_evaluators.conversation import Prompt

LOOKUP = CHECK["name"]
TOKEN = "a-token-that-is-long-enough"
AGENTS = {"production": {"python": "agent:hasty"}, "candidate": {"python": "agent:careful"}}
PROMPTS = {
    "v1": "You take claims. Look the policy up first. Be kind.",
    "v2": "You take claims. Keep calls short. Be kind.",
}
_BUILDERS = """
def careful(): return handle
def hasty(history=()): return lambda text: handle(text, look_up=False)
"""


def write_config(folder, database_url=None, agents=AGENTS, checks=(CHECK,), **settings):
    (folder / "traces").mkdir(exist_ok=True)
    (folder / "agent.py").write_text(TOOLS + _BUILDERS)
    (folder / "records.json").write_text(json.dumps({"policies": {"POL-1234": POLICY}}))
    (folder / "suite.yaml").write_text(json.dumps({"checks": checks}))
    source = {"name": "claims", "type": "file", "path": "traces/", "suite": "suite.yaml"}
    source |= {"agents": agents, "twin": {"snapshot": "records.json"}}
    config = {"sources": [source], "database": database_url or "sqlite:///tracetwin.db"}
    (folder / "tracetwin.yaml").write_text(json.dumps(config | settings))
    return folder / "tracetwin.yaml"


def call(number, release="v1", ago=timedelta(0), **changes):
    """An insurance call. Release v2 files the claim without looking the policy up."""
    conversation = recording(f"call-{number}", looks_up=release != "v2")
    at = datetime.now(UTC) - ago
    setup = replace(conversation.setup, prompts=[Prompt(PROMPTS.get(release, PROMPTS["v1"]))])
    usual = {"release": release, "setup": setup, "started_at": at, "ended_at": at}
    return replace(conversation, **usual | changes)


def bad_release():
    """Sixty good calls, ten minutes apart, and then twenty bad ones."""
    return [call(n, "v1" if n < 60 else "v2", timedelta(minutes=10) * (80 - n)) for n in range(80)]


def text_of(response):
    """What a reader sees."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Site:
    def __init__(self, runtime):
        self.runtime, self.app = runtime, create_app(runtime)
        self.client = self.new_client()
        self.get, self.post = self.client.get, self.client.post

    def new_client(self, base_url="http://127.0.0.1:8470", **options):
        return TestClient(self.app, base_url, follow_redirects=False, **options)

    def api(self, path, **params):
        response = self.get(f"/api/v1/{path}", params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def settle(self, conversations):
        """The ids under which they are stored."""
        config, database, now = self.runtime.config, self.runtime.database, datetime.now(UTC)
        source = config.sources[0]
        evaluated = [(each, source.suite.run(each)) for each in conversations]
        with database.write() as session:
            first, again = store_settled(session, database, source.name, evaluated, now)
            keep_cases(session, source, first, again, now)
            unchanged = SuiteEdit({}, {check.name: check.name for check in source.suite.checks})
            follow_suite(session, source, unchanged, now)
            observe(session, config, source, first, now)
            review(session, config, source, now)
        return [judged.id for judged in first + again]

    def replay(self, conversation_id, **form):
        """Presses the button, and returns the replay's id once it has finished."""
        response = self.post(f"/conversations/{conversation_id}/replays", data=form)
        assert response.status_code == 303, text_of(response)
        id = int(response.headers["location"].rpartition("/")[2])
        self.wait_for_replay(id)
        return id

    def wait_for_replay(self, id):
        return wait_for(lambda: self.api(f"replays/{id}")["replay"]["finished_at"], what="a replay")


@contextmanager
def open_site(folder, database_url=None, **settings):
    config = load_config(write_config(folder, database_url, **settings))
    runtime = Runtime(config, Database(config.database))
    beat(runtime)
    try:
        yield Site(runtime)
    finally:
        runtime.replays.stop()
        runtime.database.close()
