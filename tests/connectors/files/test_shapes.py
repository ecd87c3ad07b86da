"""Other people's formats give the conversations that our own do."""

import gzip
import json
import struct
from base64 import b64encode
from datetime import UTC, datetime, timedelta

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.connectors.files.test_reading import (
    RECORDS,
    SAVED,
    SHAPES,
    TRUE,
    as_csv,
    as_lines,
    as_parquet,
    read,
)
from tests.connectors.test_reports import EXPECTED, REPORTS
from tests.support.cli import tracetwin
from tests.support.spans import CAPTURES, outline
from tracetwin_connectors import ReadingRules, read_conversations
from tracetwin_connectors.formats.otlp import attributes_of, hexadecimal
from tracetwin_evaluators.errors import InputError

IDS = {"traceId", "spanId", "parentSpanId"}


def conversations(tmp_path, data, **options):
    (tmp_path / "export").write_bytes(data if type(data) is bytes else json.dumps(data).encode())
    return read_conversations(tmp_path / "export", **options)


def otlp_spans(export):
    """Each span with its own and its resource's attributes, as plain values."""
    for entry in export["resourceSpans"]:
        resource = attributes_of(entry.get("resource", {}).get("attributes"))
        for span in (span for scope in entry["scopeSpans"] for span in scope["spans"]):
            events = [
                {"name": event["name"], "attributes": attributes_of(event.get("attributes"))}
                for event in span.get("events", [])
            ]
            times = [int(span[f"{side}TimeUnixNano"]) // 1000 for side in ("start", "end")]
            yield span, attributes_of(span.get("attributes")), resource, events, times


def in_base64(span):
    ids = span.keys() & IDS
    return span | {key: b64encode(bytes.fromhex(span[key])).decode() for key in ids}


def as_protobuf(export, frame=lambda data: data):
    requests = [
        {"resourceSpans": [entry | {"scopeSpans": [{"spans": [in_base64(span)]}]}]}
        for entry in export["resourceSpans"]
        for scope in entry["scopeSpans"]
        for span in scope["spans"]
    ]
    encoded = (ParseDict(each, ExportTraceServiceRequest()) for each in requests)
    return b"".join(frame(request.SerializeToString()) for request in encoded)


def as_tempo(export):
    def rooted(scope):
        return {"spans": [{"parentSpanId": "0" * 16, **span} for span in scope["spans"]]}

    return {
        "batches": [
            {
                "resource": entry.get("resource"),
                "instrumentationLibrarySpans": list(map(rooted, entry["scopeSpans"])),
            }
            for entry in export["resourceSpans"]
        ]
    }


def has_failed(span):
    return span.get("status", {}).get("code") in (2, "STATUS_CODE_ERROR")


def as_jaeger(export):
    def tags(values):
        return [{"key": key, "value": value} for key, value in values.items()]

    traces = {}
    for span, attributes, resource, events, (start, end) in otlp_spans(export):
        trace_id = span["traceId"]
        trace = traces.setdefault(trace_id, {"traceID": trace_id, "spans": [], "processes": {}})
        trace["processes"]["p1"] = {"tags": tags(resource)}
        references = [{"refType": "FOLLOWS_FROM", "traceID": "another", "spanID": "link"}]
        if parent := span.get("parentSpanId"):
            references.append({"refType": "CHILD_OF", "traceID": trace_id, "spanID": parent})
        if has_failed(span):
            attributes |= {"error": True, "otel.status_description": span["status"].get("message")}
        logs = [{"fields": tags({"event": e["name"]} | e["attributes"])} for e in events]
        trace["spans"].append(
            {"traceID": trace_id, "spanID": span["spanId"], "operationName": span["name"]}
            | {"references": references, "startTime": start, "duration": end - start}
            | {"tags": tags(attributes), "logs": logs, "processID": "p1"}
        )
    return {"data": list(traces.values())}


def as_mlflow(export):
    traces = {}
    for span, attributes, resource, events, (start, end) in otlp_spans(export):
        ids = in_base64(span)
        traces.setdefault(span["traceId"], []).append(
            {"trace_id": ids["traceId"], "span_id": ids["spanId"], "name": span["name"]}
            | {"parent_span_id": ids.get("parentSpanId"), "status": span.get("status")}
            | {"start_time_unix_nano": start * 1000, "end_time_unix_nano": end * 1000}
            | {"attributes": {k: json.dumps(v) for k, v in (resource | attributes).items()}}
            | {"events": events}
        )
    return as_lines([{"info": {}, "data": {"spans": spans}} for spans in traces.values()])


def as_clickhouse(export):
    return [
        {"TraceId": span["traceId"], "SpanId": span["spanId"], "SpanName": span["name"]}
        | {"ParentSpanId": span.get("parentSpanId", ""), "Duration": (end - start) * 1000}
        | {"Timestamp": f"{datetime.fromtimestamp(start / 1e6, UTC):%Y-%m-%d %H:%M:%S.%f}"}
        | {"SpanAttributes": attributes, "ResourceAttributes": resource, "Events": events}
        | {"StatusCode": "Error" if has_failed(span) else "Unset"}
        | {"StatusMessage": span.get("status", {}).get("message")}
        for span, attributes, resource, events, (start, end) in otlp_spans(export)
    ]


def as_console(export):
    return [
        {"traceId": span["traceId"], "id": span["spanId"], "name": span["name"]}
        | {"parentSpanContext": {"spanId": span.get("parentSpanId")}, "status": span.get("status")}
        | {"timestamp": start, "duration": end - start, "attributes": attributes}
        | {"resource": {"attributes": resource}, "events": events}
        for span, attributes, resource, events, (start, end) in otlp_spans(export)
    ]


def as_python_sdk(export):
    return [
        {"context": {"trace_id": span["traceId"], "span_id": span["spanId"]}, "name": span["name"]}
        | {"parent_id": span.get("parentSpanId"), "start_time": start, "end_time": end}
        | {"status": {"status_code": "ERROR" if has_failed(span) else "UNSET"}}
        | {"attributes": attributes, "resource": {"attributes": resource}, "events": events}
        for span, attributes, resource, events, (start, end) in otlp_spans(export)
    ]


CONVERTED = {
    "Python's console": as_python_sdk,
    "protobuf": as_protobuf,
    "protobuf from a collector, gzipped": lambda export: gzip.compress(
        as_protobuf(export, lambda data: struct.pack(">I", len(data)) + data)
    ),
    "Tempo's download": as_tempo,
    "Tempo's API": lambda export: {"trace": export},
    "Jaeger": as_jaeger,
    "Jaeger's API": lambda export: {"result": export},
    "MLflow": as_mlflow,
    "ClickHouse": as_clickhouse,
    "ClickHouse as CSV": lambda export: as_csv(as_clickhouse(export)),
    "JavaScript's console": as_console,
}


@pytest.fixture(scope="module")
def otlp_captures():
    files = {
        path: json.loads(gzip.decompress(path.read_bytes())) for path in CAPTURES.glob("*/*.gz")
    }
    found = [
        (path.name, export, read_conversations(path))
        for path, export in sorted(files.items())
        if "resourceSpans" in export and len(json.dumps(export)) < 250_000
    ]
    for span, *_ in (each for _, export, _ in found for each in otlp_spans(export)):
        span |= {key: hexadecimal(span[key]) for key in span.keys() & IDS}
    assert len(found) >= 8
    return found[:: len(found) // 8]


@pytest.mark.parametrize("format_", CONVERTED)
def test_real_traces_read_the_same_in_each_format(tmp_path, otlp_captures, format_):
    def facts(conversation):
        kept = ("id", "gaps", "setup", "release", "tokens", "trace_ids")
        return outline(conversation), [getattr(conversation, name) for name in kept]

    for name, export, expected in otlp_captures:
        found = conversations(tmp_path, CONVERTED[format_](export))
        assert list(map(facts, found)) == list(map(facts, expected)), name


def test_protobuf_that_is_cut_short_is_an_error_and_other_binaries_are_passed_over(tmp_path):
    data = (REPORTS / "otlp-protobuf.bin").read_bytes()
    (tmp_path / "spans.bin").write_bytes(data)
    (tmp_path / "weights.bin").write_bytes(bytes(range(256)))
    assert len(read_conversations(tmp_path)) == 1
    with pytest.raises(InputError, match="cut short"):
        conversations(tmp_path, data + data[:-5])


def test_mlflow_names_the_session_on_the_trace(tmp_path):
    trace = json.loads((REPORTS / "mlflow-trace.json").read_text())
    named = {"mlflow.trace.session": "s-1", "mlflow.trace.user": "u-1"}
    whole = trace | {"info": {"trace_metadata": named}}
    searched = {"trace_id": "tr-1", "trace_metadata": named, "spans": trace["data"]["spans"]}
    for data in (whole, as_csv([searched])):
        [found] = conversations(tmp_path, data)
        assert (found.id, found.user_id, len(found.steps), found.gaps) == ("s-1", "u-1", 3, [])


def halves(run):
    ends = {key: run[key] for key in ("end_time", "outputs")}
    post = {key: value for key, value in run.items() if key not in ends}
    return post, ends | {key: run[key] for key in ("id", "trace_id")}


POSTS, PATCHES = map(list, zip(*map(halves, SHAPES["LangSmith"]), strict=True))


@pytest.mark.parametrize(
    "rows",
    [
        POSTS + PATCHES,
        PATCHES + POSTS,
        POSTS + PATCHES + PATCHES + POSTS,
        [{"post": POSTS, "patch": PATCHES[:2]}, {"patch": PATCHES[2:]}],
        POSTS
        + [post | patch | {"inputs": None} for post, patch in zip(POSTS, PATCHES, strict=True)],
    ],
    ids=["in order", "reversed", "repeated", "batches", "patches with all but inputs"],
)
def test_posts_and_patches_make_whole_runs(tmp_path, rows):
    assert conversations(tmp_path, as_lines(rows)) == conversations(tmp_path, SHAPES["LangSmith"])


@pytest.mark.parametrize("rows", [POSTS[1:] + PATCHES, POSTS + PATCHES[1:]])
def test_half_a_run_leaves_its_conversation_incomplete(tmp_path, rows):
    assert [found.complete for found in conversations(tmp_path, as_lines(rows))] == [False, True]


def interleaved():
    lines = [
        (number, {"sessionId": record["id"]} | message)
        for record in RECORDS
        for number, message in enumerate(record["messages"])
    ]
    return [line for _, line in sorted(lines, key=lambda pair: pair[0])]


@pytest.mark.parametrize("saved", [name for name in SAVED if "every cell" not in name])
def test_a_message_a_line_from_several_conversations(tmp_path, saved):
    assert sorted(read(tmp_path, SAVED[saved](interleaved()))) == sorted(TRUE)


def test_message_lines_keep_their_order_times_and_labels(tmp_path):
    lines = [
        {"speaker": "customer", "text": "Yes", "timestamp": "2027-01-01T10:00:05Z", "room": "r"},
        {"speaker": "customer", "text": "Yes", "timestamp": "2027-01-01T10:00:05Z", "room": "r"},
        {"speaker": "agent", "text": "Done.", "timestamp": "2027-01-01T10:00:04Z", "room": "r"},
    ]
    lines[0] |= {"release": "v2", "metadata": {"plan": "gold"}}
    [found] = conversations(tmp_path, as_lines(lines), rules=ReadingRules(session_attribute="room"))
    assert [(step.content, step.started_at.second) for step in found.steps] == [
        *(("Yes", 5), ("Yes", 5), ("Done.", 4))
    ]
    assert (found.id, found.release, found.metadata) == ("r", "v2", {"plan": "gold"})


@pytest.mark.parametrize("bad", [b'{"role": "user", "cont', b'{"role": "user", "said": "No"}'])
def test_a_message_that_cannot_be_read_leaves_its_conversation_incomplete(tmp_path, bad):
    lines = as_lines([{"role": "user", "content": "Hi"}]) + bad + b"\n"
    [found] = conversations(tmp_path, lines, on_reject=lambda reject: None)
    assert (found.complete, found.started_at) == (False, None)


@pytest.mark.parametrize("row", [{"text": "started"}, {"level": "info", "message": "started"}])
def test_a_line_that_names_no_speaker_is_no_message(tmp_path, row):
    with pytest.raises(InputError, match="unknown shape"):
        conversations(tmp_path, as_lines([row, row]))


def test_a_transcript_in_an_unknown_shape_is_not_complete(tmp_path):
    log = json.loads((REPORTS / "own-transcript-log.json").read_text())
    [found] = conversations(tmp_path, {"transcript": log["transcript"]})
    assert not found.complete


def test_what_show_prints_is_read_back_whole(tmp_path):
    files = [REPORTS / name for name in EXPECTED] + sorted(CAPTURES.glob("*/*.gz"))[::4]
    shown = tracetwin("show", *files, "--json").stdout
    assert conversations(tmp_path, shown.encode()) == read_conversations(files)


def test_an_edited_conversation_is_held_to_the_limits(tmp_path):
    step = {"type": "message", "role": "user", "content": "Hi\0"}
    row = {"id": 7, "complete": False, "steps": [step], "url": "javascript:alert(1)"}
    [found] = conversations(tmp_path, row)
    assert (found.id, found.complete, found.url) == ("7", False, None)
    assert found.steps[0].content == "Hi\ufffd"
    long = row | {"complete": True, "steps": [step | {"content": "a" * 1_000_001}]}
    assert not conversations(tmp_path, long)[0].complete
    with pytest.raises(InputError, match=r"steps\[0\].role is not as") as refusal:
        conversations(tmp_path, row | {"steps": [step | {"role": "secret"}]})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("spelling", [str.upper, str.title])
@pytest.mark.parametrize("shape", SHAPES)
def test_headings_in_another_letter_case(tmp_path, shape, spelling):
    rows = [{spelling(key): value for key, value in row.items()} for row in SHAPES[shape]]
    expected = conversations(tmp_path, as_csv(SHAPES[shape]))
    assert conversations(tmp_path, as_csv(rows)) == expected
    assert conversations(tmp_path, as_parquet(rows)) == expected


def test_a_spreadsheets_serial_dates(tmp_path):
    def serial(text):
        return (datetime.fromisoformat(text) - datetime(1899, 12, 30, tzinfo=UTC)) / timedelta(1)

    rows = [
        row | {key: serial(row[key]) for key in ("startTime", "endTime")}
        for row in SHAPES["Langfuse"]
    ]
    expected = conversations(tmp_path, SHAPES["Langfuse"])
    for data in (as_csv(rows), as_lines(rows)):
        for found, true in zip(conversations(tmp_path, data), expected, strict=True):
            assert outline(found) == outline(true)
            assert abs(found.started_at - true.started_at) <= timedelta(milliseconds=1)
    [day] = conversations(tmp_path, as_csv([RECORDS[0] | {"started_at": 46388}]))
    assert day.started_at == datetime(2027, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("shape", ["Langfuse", "LangSmith", "Phoenix"])
def test_sessions_whose_root_spans_are_blank_do_not_vanish(tmp_path, shape):
    blank = dict.fromkeys(("input", "output", "inputs", "outputs"))
    parents = ("parentObservationId", "parent_run_id", "parent_id")
    roots = [row | blank for row in SHAPES[shape] if not any(map(row.get, parents))]
    for root in roots if shape == "Phoenix" else ():
        root["attributes"] = {"session.id": root["attributes"]["session.id"]}
    found = conversations(tmp_path, roots)
    assert [(each.id, each.complete) for each in found] == [(id, False) for id, _ in TRUE]


def test_one_trace_without_its_observations_makes_its_session_incomplete(tmp_path):
    first = SHAPES["Langfuse"][0]
    trace = {"id": "t", "timestamp": first["startTime"], "sessionId": first["sessionId"]}
    trace |= {"input": "Hello?", "output": "Hello.", "observations": ["only", "ids"]}
    found = conversations(tmp_path, [*SHAPES["Langfuse"], trace])
    assert [each.complete for each in found] == [False, True]


@pytest.mark.parametrize("environment", ["langfuse-llm-as-a-judge", "sdk-experiment"])
def test_langfuses_own_traces_are_left_out_unless_asked_for(tmp_path, environment):
    rows = [
        row | {"environment": environment} if row["sessionId"] == "b" else row
        for row in SHAPES["Langfuse"]
    ]
    assert read(tmp_path, as_lines(rows)) == TRUE[:1]
    asked = ReadingRules(environments=[environment])
    assert read(tmp_path, as_lines(rows), rules=asked) == TRUE[1:]
    with pytest.raises(InputError, match="judges and experiments"):
        read(tmp_path, as_lines([row for row in rows if row["sessionId"] == "b"]))


@pytest.mark.parametrize("order", [(2, 1, 0), (1, 2, 0)])
def test_message_lines_that_were_exported_in_another_order_go_by_their_times(tmp_path, order):
    talk = [("user", "Hi"), ("assistant", "Hello"), ("user", "Bye")]
    lines = [
        {"ticket": ticket, "role": talk[at][0], "content": talk[at][1], "time": 1.8e9 + at * 5}
        for at in order
        for ticket in "ab"
    ]
    assert list(map(outline, conversations(tmp_path, as_lines(lines)))) == [talk, talk]


def test_lines_of_several_users_that_name_no_conversation_are_incomplete(tmp_path):
    lines = [{"role": "user", "content": "Hi", "user_id": name} for name in "ab"]
    [found] = conversations(tmp_path, as_lines(lines))
    assert "several users" in found.gaps[0]


@pytest.mark.parametrize(
    "keys",
    [
        "haystack.tool.name haystack.agent.step.tool.input haystack.agent.step.tool.output",
        "spring.ai.tool.definition.name spring.ai.tool.call.arguments spring.ai.tool.call.result",
    ],
)
@pytest.mark.parametrize("failure", [{}, {"error.type": "tool_error"}, {"error": "locked"}])
def test_a_tool_under_a_frameworks_own_keys_in_zipkins_shape(tmp_path, keys, failure):
    tags = dict(zip(keys.split(), ["move", '{"visit": 8}', "done"], strict=True)) | failure
    span = {"traceId": "t", "id": "s", "name": "step", "timestamp": 18 * 10**14, "duration": 9}
    [found] = conversations(tmp_path, [span | {"tags": tags}])
    assert outline(found) == [("move", {"visit": 8}, "done", *["failed"] * bool(failure))]


HI, HELLO = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}
LOOK = {"toolName": "look", "toolCallId": "c", "args": {}, "result": "found"}


@pytest.mark.parametrize(
    "rows",
    [
        [{"messages": [HI, HELLO], "tool_calls": [LOOK]}],
        [{"messages": [HI, HELLO | {"toolsUsed": ["look"]}]}],
        [HI, HELLO | {"tools_used": [LOOK]}],
        [{"messages": [HI, HELLO | {"content": "<openai.Stream object at 0x7f00>"}]}],
    ],
)
def test_calls_or_words_that_are_there_and_are_not_read_leave_a_gap(tmp_path, rows):
    [found] = conversations(tmp_path, as_lines(rows))
    assert len(found.gaps) == 1


@pytest.mark.parametrize(
    "rows",
    [
        [HI, HELLO | {"toolInvocations": [LOOK]}],
        [HI, LOOK | {"type": "tool_call"}, {"type": "tool_result", "result": "found"}, HELLO],
        [
            HI | {"content": ["<system-reminder>Be brief.</system-reminder>", "Hi"]},
            HELLO | {"toolInvocations": [LOOK], "tools_used": ["look"]},
        ],
    ],
)
def test_calls_in_other_places(tmp_path, rows):
    [found] = conversations(tmp_path, as_lines(rows))
    assert outline(found) == [("user", "Hi"), ("look", {}, "found"), ("assistant", "Hello")]
    assert found.complete
