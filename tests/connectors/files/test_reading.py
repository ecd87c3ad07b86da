"""However a file was saved, it gives the same conversations or says what is wrong."""

import csv
import gzip
import io
import json
import re

import pyarrow
import pyarrow.parquet
import pytest

from tests.support import traffic
from tests.support.spans import outline
from tracetwin_connectors import conversation_from_messages, read_conversations
from tracetwin_connectors.files import rows as rows_module
from tracetwin_evaluators.errors import InputError

RECORDS = [traffic.call("zoë"), traffic.call("b", turns=1)]
TRUE = [(record["id"], outline(conversation_from_messages(record))) for record in RECORDS]
SPANS = traffic.trace_all(RECORDS)


def jsonable(value):
    return json.loads(json.dumps(value, default=str))


def snake_case(row):
    return {re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", key): value for key, value in row.items()}


def dataframe_row(span):
    row = traffic.phoenix_row(span)
    row |= {f"context.{key}": value for key, value in row.pop("context").items()}
    attributes = {k: v for k, v in row.pop("attributes").items() if "_messages." not in k}
    if span.kind == "LLM":  # Only the lists of messages, as when inputs are not recorded raw.
        del attributes["input.value"]
        attributes["llm.input_messages"] = [
            {f"message.{key}": value for key, value in message.items()}
            for message in span.input["messages"]
        ]
    return row | {f"attributes.{key}": value for key, value in attributes.items()}


def otlp_row(span):
    attributes = traffic.phoenix_row(span)["attributes"] | {"openinference.span.kind": span.kind}
    return {
        "trace_id": span.trace_id,
        "span_id": span.id,
        "parent_span_id": span.parent_id,
        "name": span.name,
        "start_time_unix_nano": int(span.start.timestamp() * 1e9),
        "end_time_unix_nano": int(span.end.timestamp() * 1e9),
        "attributes": [
            {"key": key, "value": {"int_value": None, "string_value": str(value)}}
            for key, value in attributes.items()
        ],
    }


SHAPES = {
    "conversations": RECORDS,
    "Langfuse": [traffic.langfuse_row(span) for span in SPANS],
    "Langfuse's SDK": [snake_case(traffic.langfuse_row(span)) for span in SPANS],
    "LangSmith": [traffic.langsmith_row(span) for span in SPANS],
    "Phoenix": [traffic.phoenix_row(span) for span in SPANS],
    "Phoenix's dataframe": [dataframe_row(span) for span in SPANS],
    "OTLP": [otlp_row(span) for span in SPANS],
}
SHAPES = jsonable(SHAPES)


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def as_cells(rows):
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(column) for column in columns] for row in rows]
    return columns, [
        [c if c is None or type(c) is str else json.dumps(c) for c in r] for r in cells
    ]


def as_csv(rows, **dialect):
    columns, cells = as_cells(rows)
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([columns, *cells])
    return text.getvalue().encode()


def as_parquet(rows):
    columns, cells = as_cells(rows)
    data = io.BytesIO()
    table = pyarrow.Table.from_pylist([dict(zip(columns, row, strict=True)) for row in cells])
    if "start_time" in columns:
        times = table["start_time"].cast(pyarrow.timestamp("ns", "UTC"))
        table = table.set_column(columns.index("start_time"), "start_time", times)
    pyarrow.parquet.write_table(table, data)
    return data.getvalue()


SAVED = {
    "lines": as_lines,
    "lines from Windows": lambda rows: (
        b"\xef\xbb\xbf\r\n" + as_lines(rows).replace(b"\n", b"\r\n\r\n")
    ),
    "no last newline": lambda rows: as_lines(rows).rstrip(),
    "gzip": lambda rows: gzip.compress(as_lines(rows)),
    "array": lambda rows: json.dumps(rows).encode(),
    "indented": lambda rows: b"\xef\xbb\xbf" + json.dumps({"data": rows}, indent=1).encode(),
    "pages": lambda rows: as_lines([{"data": rows[:1]}, {"data": rows[1:]}, {"data": []}]),
    "jq": lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows).encode(),
    "CSV": as_csv,
    "CSV from a spreadsheet": lambda rows: b"\xef\xbb\xbfExport\r\n" + as_csv(rows, delimiter=";"),
    "CSV with JSON in every cell": lambda rows: as_csv(
        [
            {k: v if k.endswith(("put", "value")) else json.dumps(v) for k, v in r.items()}
            for r in rows
        ]
    ),
    "Parquet": as_parquet,
}


def read(tmp_path, data, name="export", **options):
    (tmp_path / name).write_bytes(data)
    return [(c.id, outline(c)) for c in read_conversations(tmp_path / name, **options)]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_saved_every_way(tmp_path, shape, saved):
    assert read(tmp_path, SAVED[saved](SHAPES[shape])) == TRUE


@pytest.mark.parametrize("saved", ["array", "indented", "jq"])
@pytest.mark.parametrize("shape", ["conversations", "Phoenix"])
def test_a_large_document_is_streamed(tmp_path, monkeypatch, shape, saved):
    monkeypatch.setattr(rows_module, "_WHOLE_DOCUMENT", 200)
    assert read(tmp_path, SAVED[saved](SHAPES[shape])) == TRUE


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_a_dataframe_saved_as_pandas_does(tmp_path, orient):
    rows = SHAPES["Phoenix's dataframe"]
    columns, cells = as_cells(rows)
    saved = {
        "columns": {key: {n: row.get(key) for n, row in enumerate(rows)} for key in columns},
        "index": dict(enumerate(rows)),
        "split": {"columns": columns, "data": cells},
    }
    assert read(tmp_path, json.dumps(saved[orient]).encode()) == TRUE


def test_langsmith_runs_with_their_children_inside(tmp_path):
    runs = SHAPES["LangSmith"]
    roots = [
        run | {"child_runs": [child for child in runs if child["parent_run_id"] == run["id"]]}
        for run in runs
        if not run["parent_run_id"]
    ]
    assert read(tmp_path, as_lines(roots)) == TRUE


def test_langfuse_tables_of_traces_and_observations_in_one_folder(tmp_path):
    observations = [row | {"sessionId": None} for row in SHAPES["Langfuse"]]
    traces = [
        {"id": row["traceId"], "timestamp": row["startTime"], "input": None, "output": None}
        | {"sessionId": row["sessionId"]}
        for row in SHAPES["Langfuse"]
        if row["isRootObservation"]
    ]
    (tmp_path / "observations.csv").write_bytes(as_csv(observations))
    (tmp_path / "traces.jsonl.gz").write_bytes(gzip.compress(as_lines(traces)))
    (tmp_path / "notes.txt").write_text("not an export")
    conversations = read_conversations(tmp_path)
    assert [(c.id, outline(c)) for c in conversations] == TRUE
    assert all(conversation.complete for conversation in conversations)


def test_missing_ids_come_from_content_and_occurrence(tmp_path):
    first, second = (record["messages"] for record in RECORDS)
    ids = [id for id, _ in read(tmp_path, as_lines([first, {"messages": second}, first]))]
    assert ids[2] == f"{ids[0]}-2"
    assert read(tmp_path, json.dumps(second, indent=1).encode())[0][0] == ids[1] != ids[0]


def test_bad_lines_are_set_aside_and_the_rest_go_on(tmp_path, monkeypatch):
    monkeypatch.setattr(rows_module, "MAX_ROW", 1_000_000)
    deep = b"[" * 900_000  # From Python 3.14, only the size of the stack limits the parser.
    bad = [b'{"id": "secret', b"\xff", b'{"what": 1}', deep, b'"' + b"x" * 2_400_000]
    data = b"\n".join([bad[0], as_lines(RECORDS[:1]), *bad[1:], as_lines(RECORDS[1:])])
    rejects = []
    assert read(tmp_path, data, on_reject=rejects.append) == TRUE
    assert [reject.place.rpartition(":")[2] for reject in rejects] == ["1", "4", "5", "6", "7"]
    reasons = ["not valid JSON", "not UTF-8", "unknown shape", "too deeply", "longer than"]
    assert all(word in reject.reason for word, reject in zip(reasons, rejects, strict=True))
    assert "secret" not in str(rejects)
    with pytest.raises(InputError, match="export:1: not valid JSON"):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"[]", "no conversation"),
        (as_lines(RECORDS).replace(b"\n", b"\r"), "end in CR alone"),
        (b'{"data": []}', "no conversation"),
        (b'{"id": 1, "passed": true}\n' * 2, "export:1: unknown shape"),
        (b"Dear Sir,\nHello\n", "not JSON, Parquet, OTLP, or CSV"),
        (b'{\n "data": [\n  {"a" 1}', "export:3:8: not valid JSON"),
        (as_lines(RECORDS).decode().encode("utf-16"), "not UTF-8"),
        (gzip.compress(as_lines(RECORDS))[:-20], "cut short"),
        (as_parquet(RECORDS)[:-20], "cut short"),
        (as_lines([SHAPES["Langfuse"][0] | {"startTime": None}]), "no start time"),
        (
            as_lines([SHAPES["Phoenix"][0] | {"span_kind": "CHAIN", "attributes": {}}]),
            "no conversation",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nothing_unreadable_passes_for_an_empty_result(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, data, on_reject=lambda reject: None)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jsonl: can't be read"):
        read_conversations(tmp_path / "gone.jsonl")
