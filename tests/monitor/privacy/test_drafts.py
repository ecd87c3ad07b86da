"""The working copy of a conversation's spans holds no more than the conversation does."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.support.traffic import phoenix_row, trace, trace_all
from tests.support.workspace import Workspace
from tracetwin.daemon.ingest import Ingest
from tracetwin.privacy.redaction import Redactor
from tracetwin.store.drafts import Drafts
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.formats.phoenix import to_span

NOW = datetime(2026, 3, 9, tzinfo=UTC)
UNLOCK = {"name": "unlock", "arguments": json.dumps({"password": "blue-walrus"})}
MESSAGES = [
    {"role": "user", "content": "It's blue-walrus, I think."},
    {"role": "assistant", "content": "Shall I try that?"},
    {"role": "user", "content": "Yes."},
    {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": UNLOCK}]},
    {"role": "tool", "tool_call_id": "1", "content": "ok"},
    {"role": "assistant", "content": "You are in."},
    {"role": "user", "content": "So it was blue-walrus."},
    {"role": "assistant", "content": "It was."},
]


@pytest.mark.parametrize("batch", [1, 100])
def test_a_secret_said_with_no_cue_leaves_the_draft_once_a_field_names_it(
    tmp_path, database, batch
):
    config = Workspace(tmp_path, {}).config
    source, redactor = config.sources[0], Redactor(config.privacy, b"key")
    spans = [to_span(phoenix_row(span)) for span in trace({"id": "a", "messages": MESSAGES}, NOW)]

    def deliver(spans):
        with database.write() as session:
            ingest = Ingest(session, database, source, redactor, NOW)
            assert not ingest.add(spans, [])
            return ingest.has_news

    for at in range(0, len(spans), batch):
        deliver(spans[at : at + batch])
    assert not deliver(spans)
    with database.read() as session:
        _, body = Drafts(session, source.name).load({"a"})["a"]
    assert b"walrus" not in body
    said = [message.content for _, message in Draft.load(body).assemble().messages("user")]
    assert [text.count("[secret:") for text in said] == [1, 0, 1]


NAMED_LATER = [
    *MESSAGES[:2],
    {"role": "user", "content": "Yes, my password is blue-walrus."},
    {"role": "assistant", "content": "You are in."},
]


@pytest.mark.parametrize("messages", [MESSAGES[:6], NAMED_LATER], ids=["by a field", "by words"])
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_traces_with_no_session_lose_a_secret_wherever_a_poll_cuts_them(
    tmp_path, database, messages, order
):
    config = Workspace(tmp_path, {}).config
    source, redactor = config.sources[0], Redactor(config.privacy, b"key")
    spans = trace({"id": "a", "messages": messages}, NOW)
    for span in spans[::order]:
        with database.write() as session:
            alone = to_span(phoenix_row(replace(span, session=None)))
            Ingest(session, database, source, redactor, NOW).add([alone], [])
    with database.read() as session:
        ((_, body),) = Drafts(session, source.name).load({s.trace_id for s in spans}).values()
    assert b"walrus" not in body


def test_an_unexplained_last_reply_leaves_the_draft_when_it_settles(tmp_path):
    talk = [*MESSAGES[2:3], {"role": "assistant", "content": "And what has come up there?"}]
    record = {"id": "a", "messages": [*talk, {"role": "user", "content": "604271"}]}
    workspace = Workspace(tmp_path)
    workspace.add([phoenix_row(span) for span in trace_all([record])])
    workspace.run_once()
    (stored,) = workspace.stored().values()
    assert stored.conversation.steps[-1].content.startswith("[secret:")
    with workspace.database() as database, database.read() as session:
        _, body = Drafts(session, workspace.config.sources[0].name).load({"a"})["a"]
    assert b"604271" not in body
