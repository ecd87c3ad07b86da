"""When a conversation settles, and what a later span does to it."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from sqlmodel import func, select

from tests.support.traffic import call, phoenix_row, trace
from tests.support.workspace import Workspace
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.poll import Poller
from tracetwin.daemon.replicas import beat
from tracetwin.privacy.redaction import Redaction
from tracetwin.services.runtime import Runtime
from tracetwin.store.erasure import erase_everywhere
from tracetwin.store.tables.conversations import TallyRow
from tracetwin_connectors import assemble
from tracetwin_connectors.files.source import FileSettings
from tracetwin_connectors.formats.phoenix import to_span
from tracetwin_connectors.source import Batch, Reader

START = datetime.now(UTC) - timedelta(days=1)
MINUTE = timedelta(minutes=1)
SHORT = "{name: short, type: MaxTurns, max: 1}"


def spans_of(name, turns=2, start=START):
    return [to_span(phoenix_row(span)) for span in trace(call(name, turns), start)]


class Feed(Reader):
    """Hands the daemon one batch a poll, and is always an hour behind the clock."""

    behind = 60 * MINUTE

    def __init__(self, folder, database, monkeypatch, checks=SHORT, **source):
        monkeypatch.setattr(FileSettings, "open", lambda *_: self)
        self.workspace = Workspace(folder, source, database=database.url.render_as_string())
        self.workspace.suite.write_text(f"checks: [{checks}]")
        config = self.workspace.config
        self.runtime = Runtime(config, database)
        clock = Clock()
        clock.now = lambda: self.time
        self.poller = Poller(self.runtime, config, config.sources[0], clock)

    def read(self, cursor, now):
        yield self.batch

    def describe(self):
        return "a feed"

    def deliver(self, spans, minutes):
        """What is stored once the source has been read to this many minutes after the start."""
        self.batch = Batch(cursor=minutes, spans=spans, watermark=START + MINUTE * minutes)
        self.time = self.batch.watermark + self.behind
        beat(self.runtime)
        assert self.poller.poll() is None
        return self.workspace.stored()

    def tallied(self, check="short"):
        counts = select(func.sum(TallyRow.passed), func.sum(TallyRow.failed))
        with self.runtime.database.read() as session:
            return tuple(
                session.exec(counts.where(TallyRow.check == check, TallyRow.hours == 6)).one()
            )


@pytest.fixture
def feed(tmp_path, database, monkeypatch):
    return lambda **source: Feed(tmp_path, database, monkeypatch, **source)


def test_a_trace_split_across_pages_is_not_judged_until_idle_in_what_was_read(feed):
    source, spans = feed(), spans_of("a")
    assert source.deliver(spans[:2], minutes=0) == {}
    assert source.deliver(spans[2:], minutes=1) == {}
    assert source.deliver([], minutes=3)["a"].conversation.user_turns == 2


def test_spans_that_come_late_get_a_moment_to_be_joined_by_the_rest(feed):
    source, spans = feed(), spans_of("a")
    source.deliver([], minutes=60)
    assert source.deliver(spans[:2], minutes=60.1) == {}
    source.deliver(spans[2:], minutes=60.2)
    assert source.deliver([], minutes=61)["a"].conversation.complete


def test_a_later_span_replaces_the_verdicts(feed):
    source, spans = feed(), spans_of("a")
    first = source.deliver(spans[:4], minutes=5)["a"]
    assert (first.report.passed, source.tallied()) == (True, (1, 0))
    source.deliver(spans, minutes=6)
    second = source.deliver([], minutes=9)["a"]
    assert (second.id, second.sequence, second.report.passed) == (first.id, 2, False)
    assert (source.tallied(), source.workspace.totals().cases) == ((0, 1), 1)


def test_spans_judged_before_their_root_named_the_session_join_it(feed):
    source = feed()
    *children, root = spans_of("a", turns=1)
    orphans = [replace(span, session_id=None) for span in children]
    assert not source.deliver(orphans, minutes=5)[root.trace_id].conversation.complete
    source.deliver([root], minutes=6)
    stored = source.deliver([], minutes=9)
    assert (list(stored), stored["a"].conversation.complete) == (["a"], True)
    assert source.tallied() == (1, 0)


def test_a_poller_closed_in_mid_poll_keeps_its_batch_and_then_closes_its_reader(feed):
    source, closed = feed(), []

    def read(cursor, now):
        source.poller.close()
        assert not closed
        yield source.batch
        raise AssertionError("it read on")

    source.read, source.close = read, lambda: closed.append(True)
    source.deliver(spans_of("a"), minutes=0)
    assert (source.workspace.totals().unsettled, closed) == (1, [True])


def test_an_end_marker_settles_at_once(feed):
    assert "a" in feed(end_marker="lookup_policy").deliver(spans_of("a"), minutes=0.5)


def test_a_session_that_never_ends_is_judged_at_its_maximum_age(feed):
    source, spans = feed(settle={"idle": "1h", "max_age": "10m"}), spans_of("a")
    assert source.deliver(spans[:4], minutes=9) == {}
    still_talking = spans_of("a", start=START + MINUTE * 10.5)[4:]
    assert "a" in source.deliver(still_talking, minutes=11)


def test_a_sender_whose_clock_is_years_ahead_still_settles(feed):
    source = feed()
    source.deliver(spans_of("a", start=START + timedelta(days=3650)), minutes=0)
    assert "a" in source.deliver([], minutes=63)


def test_an_erased_session_stays_erased_though_its_spans_do_not_name_it(feed):
    source = feed()
    *children, root = spans_of("a", turns=1)
    spans = [*(replace(span, session_id=None) for span in children), root]
    erase_everywhere(source.runtime.database, ["claims"], None, "a", START)
    for minutes, span in enumerate([spans[0], root, *spans]):
        source.deliver([span], minutes / 10)
    assert source.deliver([], minutes=60) == {}


def test_the_traces_of_a_session_erased_before_it_settled_stay_erased(feed):
    source, spans = feed(), spans_of("a", turns=1)
    source.deliver(spans, minutes=0)
    assert erase_everywhere(source.runtime.database, [], None, "a", START) == 1
    source.deliver([replace(span, session_id=None) for span in spans[:-1]], minutes=1)
    assert source.deliver([], minutes=60) == {}


def test_the_id_of_one_of_its_traces_erases_a_conversation(feed):
    source, spans = feed(), spans_of("a")
    source.deliver(spans, minutes=5)
    assert erase_everywhere(source.runtime.database, [], None, spans[-1].trace_id, START) == 1
    assert source.deliver(spans, minutes=60) == {}


def test_a_conversation_that_breaks_our_own_code_holds_up_no_other(feed, monkeypatch):
    def scrub(_, value):
        if "cursed" in str(value):
            raise KeyError(value)
        return value

    monkeypatch.setattr(Redaction, "scrub", scrub)
    source = feed()
    stored = source.deliver(spans_of("cursed") + spans_of("a"), minutes=5)
    assert [name for name, each in stored.items() if each.conversation.complete] == ["a"]
    assert source.workspace.totals().rejected == len(spans_of("cursed"))


def test_an_erased_user_stays_erased_though_only_the_root_names_them(feed):
    source = feed()
    *children, root = spans_of("a", turns=1)
    erase_everywhere(source.runtime.database, ["claims"], "ada", None, START + MINUTE)
    source.deliver(children[:1], minutes=0)
    source.deliver([replace(root, user_id="ada")], minutes=0)
    source.deliver(children, minutes=0)
    assert source.deliver([], minutes=60) == {}


@pytest.mark.parametrize("seed", range(3))
def test_any_order_split_and_repetition_stores_what_a_clean_read_gives(feed, seed):
    chance, source = random.Random(seed), feed()
    spans = [
        replace(span, session_id=None) if span.parent_id else span
        for number in range(6)
        for span in spans_of(f"call-{number}", 3, START + MINUTE * number)
    ]
    arriving = spans + chance.sample(spans, 30)
    chance.shuffle(arriving)
    for minutes in range(0, len(arriving), 9):
        source.deliver(arriving[minutes : minutes + 9], minutes)
    stored = {name: each.conversation for name, each in source.deliver([], 600).items()}
    assert stored == {conversation.id: conversation for conversation in assemble(spans)}
    assert source.tallied() == (0, 6)


@pytest.mark.parametrize(("order", "minutes_apart"), [("0123", 10), ("3210", 0), ("2031", 10)])
def test_traces_with_no_session_are_joined_by_their_histories(feed, order, minutes_apart):
    source, spans = feed(), [replace(span, session_id=None) for span in spans_of("a", turns=4)]
    [whole] = assemble(spans)
    for number, position in enumerate(order):
        batch = [span for span in spans if span.trace_id == whole.trace_ids[int(position)]]
        source.deliver(batch, minutes=number * minutes_apart)
    source.deliver(spans, minutes=40)
    [stored] = source.deliver([], minutes=50).values()
    assert (stored.conversation.steps, stored.conversation.id) == (whole.steps, whole.id)
    assert (whole.user_turns, source.tallied()) == (4, (0, 1))


def test_a_trace_is_not_joined_before_its_root_can_name_a_session(feed):
    other = [replace(span, session_id=None) for span in spans_of("a", turns=1)]
    own = [
        replace(span, trace_id="own", session_id=None if span.parent_id else "b")
        for span in spans_of("a")
        if span.trace_id != other[0].trace_id
    ]
    source = feed()
    source.deliver(other + [span for span in own if span.parent_id], minutes=0)
    source.deliver(own, minutes=1)
    assert source.deliver([], minutes=10).keys() == {other[0].trace_id, "b"}
