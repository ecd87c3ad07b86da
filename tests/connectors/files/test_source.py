import gzip
import json
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.connectors.test_reports import REPORTS
from tests.support import traffic
from tracetwin_connectors import assemble, read_conversations
from tracetwin_connectors.files import source as source_module
from tracetwin_connectors.files.source import FileSettings
from tracetwin_connectors.source import SourceError


def line(name):
    return (json.dumps(traffic.call(name, turns=1)) + "\n").encode()


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


class Follower:
    """Polls with a new reader each time, as after a restart, and stores the cursor as JSON."""

    def __init__(self, path, **options):
        self.settings, self.cursor = FileSettings(type="file", path=path, **options), None
        self.reader = self.settings.open()

    def poll(self, final=False, now=None, batches=None, restart=True):
        reader = self.reader = self.settings.open() if restart else self.reader
        reader.final = final
        self.rejects, self.spans, ids = [], [], []
        for number, batch in enumerate(reader.read(self.cursor, now or datetime.now(UTC)), 1):
            self.cursor, self.watermark = json.loads(json.dumps(batch.cursor)), batch.watermark
            ids += [conversation.id for conversation in batch.conversations]
            self.rejects += batch.rejects
            self.spans += batch.spans
            if number == batches:
                break
        return ids


@pytest.fixture
def follower(tmp_path):
    return Follower(tmp_path)


def test_appended_lines_and_new_files_are_read_once(follower, tmp_path):
    append(tmp_path / "a.jsonl", line("1") + b"oops\n")
    assert (follower.poll(), len(follower.rejects)) == (["1"], 1)
    assert follower.poll() == []
    append(tmp_path / "a.jsonl", line("2") + b"oops\n")
    (tmp_path / "day").mkdir()
    append(tmp_path / "day" / "b.json", b"[\n" + line("3") + b"]")
    append(tmp_path / "c.jsonl.tmp", line("4"))
    assert follower.poll() == ["2", "3"]
    assert [reject.place for reject in follower.rejects] == [f"{tmp_path}/a.jsonl:4"]


def test_a_half_written_line_waits_and_is_never_lost(follower, tmp_path):
    append(tmp_path / "a.jsonl", line("1") + line("2")[:50])
    assert (follower.poll(), follower.rejects) == (["1"], [])
    assert (follower.poll(final=True), len(follower.rejects)) == ([], 1)
    assert (follower.poll(final=True), follower.rejects) == ([], [])
    append(tmp_path / "a.jsonl", line("2")[50:-1])
    assert follower.poll() == ["2"]
    append(tmp_path / "a.jsonl", b"\noops\n")
    assert (follower.poll(), follower.rejects[0].place[-2:]) == ([], ":3")


def test_a_half_written_document_is_reported_only_once_it_is_abandoned(follower, tmp_path):
    append(tmp_path / "a.json", b"[\n" + line("1")[:50])
    assert (follower.poll(), follower.rejects) == ([], [])
    follower.poll(now=datetime.now(UTC) + timedelta(hours=1))
    assert "not valid JSON" in follower.rejects[0].reason
    append(tmp_path / "a.json", line("1")[50:] + b"]")
    assert follower.poll() == ["1"]


@pytest.mark.parametrize("rotated", ["a.jsonl.1", "a.jsonl-20270101.gz"])
def test_a_rotated_file_goes_on_from_where_it_was(follower, tmp_path, rotated):
    append(tmp_path / "a.jsonl", line("1"))
    follower.poll()
    data = line("1") + line("2")
    append(tmp_path / rotated, gzip.compress(data) if rotated.endswith("gz") else data)
    os.utime(tmp_path / rotated, (0, 0))
    (tmp_path / "a.jsonl").write_bytes(line("3") + line("4"))
    assert follower.poll() == ["2", "3", "4"]


def test_a_file_replaced_with_an_edit_in_the_middle(follower, tmp_path):
    append(tmp_path / "a.jsonl", line("1") + b"oops\n" + line("2") + line("3"))
    follower.poll()
    append(tmp_path / "new", line("1") + b"oops\n" + line("x") + line("3"))
    (tmp_path / "new").replace(tmp_path / "a.jsonl")
    assert ("x" in follower.poll(), follower.rejects) == (True, [])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.lists(st.tuples(st.integers(1, 150), st.integers(1, 3)), max_size=12))
def test_any_pace_of_writing_and_stopping_reads_each_line_once(tmp_path, monkeypatch, cuts):
    monkeypatch.setattr(source_module, "_BATCH_ROWS", 2)
    same = b'{"messages": [{"role": "user", "content": "Yes"}]}\n'
    data, path = same * 4 + b"\r\n" + line("1") + same * 3, tmp_path / "a.jsonl"
    path.write_bytes(data)
    expected = Follower(path).poll()
    path.write_bytes(b"")
    follower, found = Follower(path), []
    for size, batches in cuts:
        append(path, data[:size])
        data = data[size:]
        found += follower.poll(batches=batches)
    append(path, data)
    assert found + follower.poll() == expected
    assert len(set(expected)) == 8


@pytest.mark.parametrize("restarts", [True, False])
def test_equal_conversations_in_several_files_count_as_they_do_in_a_check(tmp_path, restarts):
    same = b'{"messages": [{"role": "user", "content": "Yes"}]}\n'
    follower, found = Follower(tmp_path), set()
    changes = [
        lambda: append(tmp_path / "a.jsonl", line("1") + same),
        lambda: append(tmp_path / "b.jsonl", line("2") + same),
        lambda: append(tmp_path / "c.json", b"[\n" + same + b"]"),
        lambda: [append(tmp_path / name, same) for name in ("b.jsonl", "a.jsonl")],
        lambda: (tmp_path / "c.json").rename(tmp_path / "d.json"),
        lambda: (tmp_path / "d.json").write_bytes(b"[\n" + same + b"," + same + b"]"),
        lambda: [
            (tmp_path / "a.jsonl").rename(tmp_path / "a.jsonl.1"),
            append(tmp_path / "a.jsonl", line("3") + same),
        ],
        lambda: (tmp_path / "b.jsonl").write_bytes(line("4") + same * 3),
    ]
    for change in changes:
        change()
        found.update(follower.poll(restart=restarts))
        assert found | {"2"} == {c.id for c in read_conversations(tmp_path)} | {"2"}


def test_trace_time_runs_on_from_the_last_span_of_an_old_export(follower, tmp_path):
    start, now = datetime(2020, 1, 1, tzinfo=UTC), datetime.now(UTC)
    spans = traffic.trace_all([traffic.call("a")], start)
    append(tmp_path / "a.json", json.dumps([traffic.phoenix_row(s) for s in spans]).encode())
    follower.poll(now=now)
    assert len(follower.spans) == len(spans)
    follower.poll(now=now + timedelta(minutes=5))
    assert abs(follower.watermark - spans[-1].end - timedelta(minutes=5)) < timedelta(seconds=1)


def test_since_leaves_out_what_is_older(tmp_path):
    for day in ("01", "03"):
        record = traffic.call(day) | {"started_at": f"2020-01-{day}"}
        append(tmp_path / "a.jsonl", json.dumps(record).encode() + b"\n")
    assert Follower(tmp_path, since="2020-01-02").poll() == ["03"]


def test_a_missing_path_is_the_sources_error(tmp_path):
    with pytest.raises(SourceError, match="does not exist"):
        Follower(tmp_path / "gone").poll()


def renamed(path, to):
    path.rename(to)
    path.touch()


def copied(path, to):
    shutil.copy(path, to)
    path.write_bytes(b"")


def gzipped(path, to):
    to.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("rotate", [renamed, copied, gzipped])
@pytest.mark.parametrize(
    "name",
    [
        *("calls.jsonl.1", "calls.jsonl-20270101.gz", "calls.1.jsonl", "yesterday"),
        *("calls-2027-01-01T10-00-00.000-size.jsonl", "old/calls.jsonl.1"),
    ],
)
def test_a_single_file_is_followed_through_its_rotation(tmp_path, rotate, name):
    path = tmp_path / "calls.jsonl"
    (tmp_path / "old").mkdir()
    append(tmp_path / "calls-2026-01-01.jsonl", line("an older export"))
    os.utime(tmp_path / "calls-2026-01-01.jsonl", (0, 0))
    append(path, line("1"))
    follower = Follower(path)
    assert follower.poll() == ["1"]
    append(path, line("2"))
    append(tmp_path / "calls-2.jsonl", line("another agent's"))
    rotate(path, tmp_path / name)
    assert follower.poll() == ["2"]
    append(path, line("3"))
    if rotate is renamed:  # The writer has yet to reopen its file.
        append(tmp_path / name, line("late"))
    assert follower.poll() == ["late"] * (rotate is renamed) + ["3"]
    assert (follower.poll(final=True), follower.rejects) == ([], [])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.lists(st.sampled_from(["write", "write", "poll", renamed, copied, gzipped]), max_size=14))
def test_no_order_of_rotations_and_polls_loses_a_line(tmp_path_factory, events):
    path = tmp_path_factory.mktemp("logs") / "calls.jsonl"
    path.touch()
    follower, written, found = Follower(path), [], []
    for event in [*events, "poll"]:
        if event == "write":
            written.append(str(len(written)))
            append(path, line(written[-1]))
        elif event == "poll":
            found += follower.poll()
        elif path.exists():
            for number in range(len(events), 0, -1):
                if (older := path.with_name(f"calls.jsonl.{number}")).exists():
                    older.rename(path.with_name(f"calls.jsonl.{number + 1}"))
            event(path, path.with_name("calls.jsonl.1"))
    assert sorted(found) == sorted(written)


def test_a_file_truncated_under_a_writer_that_keeps_its_offset(tmp_path):
    path = tmp_path / "calls.jsonl"
    follower = Follower(path)
    with path.open("wb", buffering=0) as writer:
        writer.write(line("1"))
        follower.poll()
        copied(path, tmp_path / "calls.jsonl.1")
        writer.write(line("2"))
    assert (follower.poll(final=True), follower.rejects) == (["2"], [])


@pytest.mark.parametrize("restarts", [True, False])
def test_a_runs_post_and_patch_meet_across_polls_and_rotation(tmp_path, restarts):
    report = REPORTS / "langsmith-post-patch.jsonl"
    path, spans = tmp_path / "runs.jsonl", []
    follower = Follower(path)
    for number, data in enumerate(report.read_bytes().splitlines(keepends=True)):
        append(path, data)
        if number == 4:
            renamed(path, tmp_path / "runs.jsonl.1")
        follower.poll(restart=restarts)
        spans += follower.spans
    assert assemble(spans) == read_conversations(report)


def test_message_lines_gather_across_polls_and_files_that_begin_alike_stay_apart(tmp_path):
    def said(role, text):
        return json.dumps({"role": role, "content": text}).encode() + b"\n"

    follower, spans = Follower(tmp_path), []
    writes = [
        ("a", said("assistant", "Hello.")),
        ("b", said("assistant", "Hello.") + said("user", "No")),
        ("a", said("user", "Yes")),
        ("a", said("user", "Yes")),
    ]
    for name, data in writes:
        append(tmp_path / f"{name}.jsonl", data)
        assert follower.poll() == []
        spans += follower.spans
    found = {c.id: c for c in assemble(spans)}
    assert found == {c.id: c for c in read_conversations(tmp_path)}
    texts = sorted([step.content for step in c.steps] for c in found.values())
    assert texts == [["Hello.", "No"], ["Hello.", "Yes", "Yes"]]
