"""Against a real Phoenix."""

import gzip
import json
import uuid
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.reading import Reading, said
from tests.support.servers import wait_for
from tests.support.spans import CAPTURES
from tests.support.traffic import (
    SECOND,
    call,
    load_into_phoenix,
    phoenix_row,
    post_to_phoenix,
    trace_all,
)
from tracetwin_connectors import assemble, conversation_from_messages, http, read_conversations
from tracetwin_connectors.phoenix import history
from tracetwin_connectors.phoenix.lean import OUTLINE_COLUMNS, SpanOutline, fetch
from tracetwin_connectors.phoenix.project import Listing, row_number
from tracetwin_connectors.phoenix.reader import COMMIT_DELAY
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.writer import Example, Scores

HOUR = timedelta(hours=1)


@pytest.fixture
def project():
    return f"p-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def reading(phoenix_url, project):
    httpx.post(f"{phoenix_url}/v1/projects", json={"name": project})
    return Reading({"type": "phoenix", "url": phoenix_url, "project": project})


@pytest.fixture
def load(phoenix_url, project):
    def load(*names, turns=2, **times):
        records = [call(f"{project}-{name}", turns) for name in names]
        load_into_phoenix(phoenix_url, project, records, **times)
        return {record["id"]: said(conversation_from_messages(record)) for record in records}

    return load


def found(reading):
    return {name: said(conversation) for name, conversation in reading.conversations().items()}


def watch(reading, refuse=lambda request: False):
    """The requests from now on. Those that `refuse` picks are forbidden, as to a viewer's key."""
    requests = []

    def see(request):
        requests.append(request)
        if refuse(request):
            raise reading.reader.api.refusal(403, "POST", {})

    reading.reader.api.client.event_hooks["request"] = [see]
    return requests


def is_post(request):
    return request.method == "POST"


@pytest.mark.parametrize("refuse", [lambda request: False, is_post], ids=["member", "viewer"])
def test_a_backfill_resumes_and_the_tail_reads_only_what_is_new(reading, load, refuse, monkeypatch):
    monkeypatch.setattr(history, "_OUTLINE_ROWS", 60)
    expected = load(*range(20), spacing=HOUR)
    watch(reading, refuse)
    while reading.cursor is None or reading.cursor["history"]:
        reading.reader.project.page_size = 10
        before, watermark = len(reading.spans), reading.watermark
        reading.poll(stop_after=2)
        assert all(not watermark or span.started_at >= watermark for span in reading.spans[before:])
    assert found(reading) == expected

    before = len(reading.spans)
    expected |= load("dated long ago", start=datetime.now(UTC) - 500 * HOUR)
    reading.poll()
    reading.poll()
    assert found(reading) == expected
    assert len(reading.spans) == before + 8
    assert datetime.now(UTC) - reading.watermark < 60 * SECOND


def test_every_capture_gives_its_conversation_however_it_is_read(phoenix_url):
    files = sorted((CAPTURES / "phoenix").glob("*.json.gz"))
    assert len(files) == 5
    for file in files:
        project = f"capture-{file.name.partition('.')[0]}"
        post_to_phoenix(
            phoenix_url, project, json.loads(gzip.decompress(file.read_bytes()))["data"]
        )
        source = {"type": "phoenix", "url": phoenix_url, "project": project}
        lean, whole = Reading(source), Reading(source)
        watch(whole, is_post)
        lean.poll()
        whole.poll()
        assert lean.conversations() == whole.conversations(), file.name
        (conversation,) = lean.conversations().values()
        assert said(conversation) == said(read_conversations(file)[0])
        assert conversation.complete
        models = [span for span in lean.spans if span.kind == "llm"]
        assert any("llm.input_messages.0.message.role" not in s.attributes for s in models)


VOICE_CALLS = sorted((CAPTURES / "voice").glob("*_claim.otlp.*"))


@pytest.mark.parametrize(
    "file", [*sorted((CAPTURES / "otlp").iterdir()), *VOICE_CALLS], ids=lambda file: file.name
)
def test_asking_for_less_suits_other_frameworks(reading, phoenix_url, project, file):
    export, ids = json.loads(gzip.decompress(file.read_bytes())), set()
    for resource in export["resourceSpans"]:
        name = {"key": "openinference.project.name", "value": {"stringValue": project}}
        resource["resource"] = {"attributes": [name]}
        for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
            ids.add(span["spanId"])
            for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                if len(span[key]) in (16, 32):  # Hexadecimal, where protobuf wants base 64.
                    span[key] = b64encode(bytes.fromhex(span[key])).decode()
    body = ParseDict(export, ExportTraceServiceRequest(), ignore_unknown_fields=True)
    headers = {"Content-Type": "application/x-protobuf"}
    httpx.post(f"{phoenix_url}/v1/traces", content=body.SerializeToString(), headers=headers)
    wait_for(lambda: reading.poll() and len(reading.spans) >= len(ids))

    lean = Reading(reading.source)
    lean.poll()
    assert lean.conversations() == reading.conversations() != {}
    assert sorted(found(lean).values(), key=str) == sorted(
        map(said, read_conversations(file)), key=str
    )


def cut_short(row):
    row["attributes"]["input.value"] = row["attributes"]["input.value"][:50]


def failed(row):
    event = {"name": "exception", "timestamp": row["end_time"]}
    row |= {"status_code": "ERROR", "events": [event | {"attributes": {"exception.message": "No"}}]}


def only_the_question(row):
    messages = json.loads(row["attributes"]["input.value"])["messages"]
    row["attributes"]["input.value"] = json.dumps({"question": messages[-1]["content"]})


def without_the_request(row):
    del row["attributes"]["input.value"]


@pytest.mark.parametrize("damage", [cut_short, failed, only_the_question, without_the_request])
@pytest.mark.parametrize("damaged", [slice(None), slice(-1)], ids=["all", "all but the last"])
def test_asking_for_less_changes_nothing(reading, phoenix_url, project, damage, damaged):
    rows = [phoenix_row(span) for span in trace_all([call(project, 3)], salt=project)]
    rows = [row for row in rows if row["span_kind"] == "LLM"]
    for row in rows[damaged]:
        damage(row)
    post_to_phoenix(phoenix_url, project, rows)
    whole = Reading(reading.source)
    watch(whole, is_post)
    reading.poll()
    whole.poll()
    assert reading.conversations() == whole.conversations()
    assert {(s.id, s.error) for s in reading.spans} == {(s.id, s.error) for s in whole.spans}


@pytest.mark.parametrize("copy", [lambda last: last["content"], lambda last: json.dumps([last])])
def test_first_turns_do_not_pass_a_partial_copy_as_whole(reading, phoenix_url, project, copy):
    records = [call(f"{project}-long", 3), call(f"{project}-short", 1)]
    for record in records:
        del record["messages"][0]  # The system prompt.
    rows = [phoenix_row(span) for span in trace_all(records, spacing=HOUR, salt=project)]
    rows = [row for row in rows if row["span_kind"] == "LLM"][:-1]
    for row in rows:
        attributes = row["attributes"]
        attributes["input.value"] = copy(json.loads(attributes["input.value"])["messages"][-1])
    post_to_phoenix(phoenix_url, project, rows)
    source = reading.reader.project
    outline = source.select(OUTLINE_COLUMNS, Listing[SpanOutline])[0].data
    outline.sort(key=lambda span: span.started_at)
    spans, _ = source.to_spans(fetch(source, outline, reading.settings))
    assert said(assemble(spans)[0]) == said(conversation_from_messages(records[0]))


def test_a_row_that_commits_out_of_order_is_found(reading, load):
    reading.poll()
    expected = load("a", "b")
    spans, hidden = reading.reader.project.spans, []

    def without_some(**params):
        page, size = spans(**params)
        if "cursor" in params and not hidden:
            hidden.extend(page.data[3:6])
            del page.data[3:6]
        return page, size

    reading.reader.project.spans = without_some
    reading.poll()
    assert len(reading.spans) == 13
    reading.clock = lambda: datetime.now(UTC) + COMMIT_DELAY
    reading.poll()
    assert found(reading) == expected
    assert (len(reading.spans), reading.cursor["gaps"]) == (16, [])


@pytest.mark.parametrize("polls_before", [0, 1])
def test_a_reused_row_number_is_read(reading, load, phoenix_url, polls_before):
    expected = load("kept")
    for _ in range(polls_before):
        reading.poll()
    expected |= load("deleted", turns=1)
    reading.poll()
    mark = reading.cursor["mark"]
    deleted = next(span for span in reading.spans if span.session_id.endswith("deleted"))
    httpx.delete(f"{phoenix_url}/v1/traces/{deleted.trace_id}").raise_for_status()
    expected |= load("next", turns=1, start=datetime.now(UTC) - 90 * HOUR)
    assert row_number(reading.reader.project.first()["id"]) == mark
    reading.poll()
    assert found(reading) == expected


def test_a_backlog_in_phoenix_holds_the_watermark_back(reading, load):
    first_poll = datetime.now(UTC)
    reading.poll()
    load("late", start=datetime.now(UTC) - 300 * SECOND)
    reading.poll()
    newest = max(span.ended_at for span in reading.spans)
    assert reading.watermark <= newest + (datetime.now(UTC) - first_poll)


def test_backdated_calls_wait_no_longer_than_the_newest_of_them(reading, load):
    reading.poll()
    load(*range(5), turns=1, start=datetime.now(UTC) - 900 * SECOND, spacing=180 * SECOND)
    reading.poll()
    assert reading.watermark >= max(span.ended_at for span in reading.spans)


@pytest.mark.parametrize("attribute", [None, "session.id"])
def test_since_leaves_out_the_old_but_not_a_sessions_earlier_turns(reading, load, attribute):
    start = datetime.now(UTC) - 5 * HOUR
    load("before", start=start - HOUR)
    expected = load("across", turns=4, start=start)
    reading.restart(since=start + 10 * SECOND, session_attribute=attribute)
    reading.poll()
    assert found(reading) == expected


@pytest.mark.parametrize("when", ["history", "tail"])
def test_a_span_too_large_to_read_is_set_aside(
    reading, load, phoenix_url, project, when, monkeypatch
):
    monkeypatch.setattr(http, "MAX_RESPONSE_BYTES", 100_000)
    if when == "tail":
        reading.poll()
    expected = load("before")
    huge = phoenix_row(trace_all([call("huge", 1)], salt=project)[-1])
    huge["attributes"]["input.value"] = "x" * 200_000
    post_to_phoenix(phoenix_url, project, [huge])
    expected |= load("after")
    reading.poll()
    assert found(reading) == expected
    assert len(reading.rejects) == 1


def test_it_describes_a_project_and_suggests_one_for_a_typo(reading, load, project):
    assert reading.reader.describe().endswith("has no spans")
    load("a")
    assert "has its newest span at 20" in reading.reader.describe()
    reading.restart(project=project + "x")
    with pytest.raises(SourceError, match=f'did you mean "{project}"'):
        reading.poll()


def test_a_release_that_ignores_the_order_is_refused(reading):
    def forget_the_order(request):
        request.url = request.url.copy_remove_param("order")

    reading.reader.api.client.event_hooks["request"] = [forget_the_order]
    with pytest.raises(SourceError, match="too old"):
        reading.poll()


def test_scores_and_examples_are_written_once(reading, load, phoenix_url, project):
    (name,) = load("a")
    reading.poll()
    trace_id = reading.spans[0].trace_id
    writer = reading.settings.open_writer()
    for passed in (True, False, None):
        common = {
            "at": datetime.now(UTC),
            "environment": None,
            "passed": {"c": passed},
            "link": "l",
        }
        targets = [(name, trace_id), ("unknown", trace_id), (None, "0" * 32)]
        writer.write_scores([Scores(session_id=s, trace_id=t, **common) for s, t in targets])
        writer.write_example(project, Example(name="e", input={"a": 1}, output={}, metadata={}))

    for kind, target in (("session", name), ("trace", trace_id)):
        path = f"{phoenix_url}/v1/projects/{project}/{kind}_annotations?{kind}_ids={target}"
        results = [annotation["result"] for annotation in httpx.get(path).json()["data"]]
        assert [(result["label"], result["score"]) for result in results] == [("skip", None)]
    (dataset,) = httpx.get(f"{phoenix_url}/v1/datasets?name={project}").json()["data"]
    assert dataset["example_count"] == 1
