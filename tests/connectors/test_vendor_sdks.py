"""Holds the stand-ins for Langfuse and LangSmith to the vendors' own SDKs and real captures."""

import asyncio
import gzip
import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from langfuse.api import LangfuseAPI
from langsmith import Client, traceable, tracing_context

from tests.support.langfuse_server import SECRET_KEY, LangfuseServer
from tests.support.langsmith_server import API_KEY, LangSmithServer, project_id
from tests.support.reading import SERVERS, Clock, Reading, said
from tests.support.spans import CAPTURES
from tests.support.traffic import call
from tracetwin_connectors import read_conversations

QUICK = {"poll": "1ms"}
TURN = [
    ["user", "Is P-1 active?", None, None, None, None, None],
    [None, None, "lookup_policy", {"number": "P-1"}, {"active": True}, None, True],
    ["assistant", "It is.", None, None, None, None, None],
]
# In a process of its own, because the SDK installs a global tracer and starts threads.
LANGFUSE_APP = """
import sys
from langfuse import Langfuse, observe, propagate_attributes

client = Langfuse(public_key="pk-claims", secret_key=sys.argv[2], base_url=sys.argv[1], timeout=120)

@observe(as_type="tool")
def lookup_policy(number):
    return {"active": True}

@observe(as_type="agent")
def turn(message):
    lookup_policy(number="P-1")
    return "It is."

with propagate_attributes(session_id="call-1"):
    turn(message="Is P-1 active?")
client.flush()
"""


def test_what_the_langfuse_sdk_traces_is_read_by_us_and_by_it():
    with LangfuseServer() as server:
        subprocess.run([sys.executable, "-c", LANGFUSE_APP, server.url, SECRET_KEY], check=True)
        reading = Reading(server.source() | QUICK)
        reading.poll()
        assert said(reading.conversations()["call-1"]) == TURN

        server.add([call("more")])
        sdk = LangfuseAPI(base_url=server.url, username="pk-claims", password=SECRET_KEY)
        fields = "core,basic,time,io,metadata,model,usage,trace_context"
        first = sdk.observations.get_many(limit=2, fields=fields)
        rest = sdk.observations.get_many(cursor=first.meta.cursor, fields=fields)
        assert {row.name for row in first.data} == {"lookup_policy", "turn"}
        assert ({row.session_id for row in rest.data}, rest.meta.cursor) == ({"more"}, None)
        assert sdk.projects.get().data[0].name == "claims"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("version", ["0.19.0", "0.15.4"])
def test_what_the_langsmith_sdk_traces_is_read_by_us_and_by_it(version):
    @traceable(run_type="tool")
    def lookup_policy(number):
        return {"active": True}

    @traceable(metadata={"thread_id": "call-1"})
    def turn(message):
        lookup_policy("P-1")
        return "It is."

    async def query(client):
        since = datetime.now(UTC) - timedelta(hours=1)
        runs = client.runs.query(
            project_ids=[project_id("claims")], min_start_time=since, selects=["NAME"], page_size=1
        )
        return [run async for run in runs]

    with LangSmithServer(version) as server:
        client = Client(server.url, api_key=API_KEY)
        with tracing_context(enabled=True, client=client, project_name="claims"):
            turn("Is P-1 active?")
        client.flush()
        reading = Reading(server.source() | QUICK)
        reading.poll()
        assert said(reading.conversations()["call-1"]) == TURN

        is_old = version == "0.15.4"
        runs = client.list_runs(project_name="claims") if is_old else asyncio.run(query(client))
        assert [run.name for run in runs] == ["lookup_policy", "turn"]
        client.close()


@pytest.mark.parametrize("kind", SERVERS)
def test_every_capture_gives_the_same_conversation_as_its_file(kind):
    vendor = kind.split()[0]
    files = sorted((CAPTURES / vendor).glob("*.json.gz"))
    assert len(files) >= 2
    for file in files:
        with SERVERS[kind]() as server:
            server.clock = Clock()
            traced = json.loads(gzip.decompress(file.read_bytes()))
            if vendor == "langfuse":
                server.ingest(traced)
            for run in traced if vendor == "langsmith" else ():
                server.add_row(run)
            reading = Reading(server.source() | {"since": "2027-01-01"}, server.clock)
            reading.poll()
        (expected,) = read_conversations(file)
        (found,) = reading.conversations().values()
        assert (found.id, said(found), found.gaps) == (expected.id, said(expected), []), file.name
        assert found.setup == expected.setup
