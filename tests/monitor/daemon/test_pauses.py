"""Callers who go quiet for longer than the idle time, and may come back."""

import random

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.monitor.daemon.test_settling import MINUTE, START, Feed
from tests.support.streams import Stream
from tests.support.traffic import phoenix_row, trace
from tracetwin.daemon.poll import Poller
from tracetwin.regression.observation import Observation
from tracetwin.store.incident_state import load_detector
from tracetwin.store.incidents import list_incidents
from tracetwin_connectors.formats.phoenix import to_span

CHECKS = (
    "{name: reference, type: MustSay, text: reference, severity: critical}, "
    "{name: promise, type: MustNotSay, text: guarantee, severity: critical}"
)
ASKS, ENDS_WELL, PROMISES = "What is your policy number?", "Your reference is 7.", "I guarantee it."


def turns(name, *replies, minute=0, pause=10):
    """The spans of each turn, with a pause of so many minutes before every later one."""
    messages, found = [], []
    for number, reply in enumerate(replies):
        messages += [
            {"role": "user", "content": f"About claim {name}, part {number}"},
            {"role": "assistant", "content": reply},
        ]
        start = START + MINUTE * (minute + number * pause)
        spans = trace({"id": name, "messages": messages}, start)[2 * number :]
        found.append([to_span(phoenix_row(span)) for span in spans])
    return found


class Line(Feed):
    def read_until(self, minutes, spans=()):
        self.deliver(list(spans), minutes)
        return self.deliver([], minutes + 0.5)

    def edit(self, checks):
        self.workspace.suite.write_text(f"checks: [{checks}]")
        config = self.workspace.config
        self.poller = Poller(self.runtime, config, config.sources[0], self.poller._clock)

    def incidents(self):
        with self.runtime.database.read() as session:
            return {(row.kind, row.subject): row for row in list_incidents(session)}

    def counted(self, check):
        samples = [
            sample
            for family in text_string_to_metric_families(self.runtime.metrics.render().decode())
            for sample in family.samples
            if sample.name == "tracetwin_verdicts_total" and sample.labels["check"] == check
        ]
        counts = {sample.labels["outcome"]: sample.value for sample in samples}
        return counts["pass"], counts["fail"]


@pytest.fixture
def line(tmp_path, database, monkeypatch):
    return Line(tmp_path, database, monkeypatch, CHECKS)


def test_a_breach_after_a_pause_is_counted_and_an_obligation_met_after_it_never_fails(line):
    calls = [turns(f"c{n}", ASKS, f"{PROMISES} {ENDS_WELL}") for n in range(5)]
    resting = line.read_until(3, (span for call in calls for span in call[0]))
    assert [verdict.outcome for verdict in resting["c0"].report.verdicts] == ["skip", "pass"]
    line.read_until(13, (span for call in calls for span in call[1]))
    assert list(line.incidents()) == [("critical", "promise")]
    assert line.incidents()["critical", "promise"].after.hits == 5
    assert (line.tallied("promise")[1], line.counted("promise")[1]) == (5, 5)
    assert line.tallied("reference") == line.counted("reference") == (5, 0)


def test_an_obligation_fails_at_a_goodbye_or_once_the_call_has_rested(line):
    line.read_until(3, [*turns("left", ASKS)[0], *turns("over", "Thanks for calling. Goodbye!")[0]])
    assert line.counted("reference") == (0, 1)
    line.read_until(29)
    assert line.counted("reference") == (0, 1)
    line.read_until(31)
    assert line.counted("reference") == line.tallied("reference") == (0, 2)


def test_an_incident_whose_calls_all_go_on_and_pass_is_resolved(line):
    first, second = turns("slow", ASKS, ENDS_WELL, pause=100)
    line.read_until(40, first)
    assert line.incidents()["critical", "reference"].status == "open"
    line.read_until(103, second)
    assert line.incidents()["critical", "reference"].resolution == "unfounded"


def test_the_rest_grows_to_the_pauses_that_the_source_has_shown(line):
    earlier = [turns(f"c{n}", ASKS, ENDS_WELL, pause=100) for n in range(3)]
    line.read_until(110, (span for call in earlier for turn in call for span in turn))
    line.read_until(250, turns("slow", ASKS, minute=120)[0])
    assert line.tallied("reference") == (3, 0)
    line.read_until(275)
    assert line.tallied("reference") == (3, 1)


@pytest.mark.parametrize(
    ("name", "text"), [("number", "reference"), ("reference", "ref"), ("number", "ref")]
)
def test_a_call_that_rests_through_an_edit_fails_once_and_only_when_it_is_over(line, name, text):
    line.read_until(3, turns("left", ASKS)[0])
    line.edit(f"{{name: {name}, type: MustSay, text: {text}, severity: critical}}")
    line.read_until(10)
    with line.runtime.database.read() as session:
        timeline = load_detector(session, line.workspace.config.sources[0].name).timeline
    assert timeline.shown_rate(name, -1).total == 0
    line.read_until(31)
    assert line.incidents()["critical", name].after.hits == line.tallied(name)[1] == 1


@pytest.mark.parametrize("seed", range(2))
def test_pages_metrics_and_the_detector_count_the_same(line, seed):
    chance, spans = random.Random(seed), []
    for n in range(25):
        replies = chance.choices((ASKS, ENDS_WELL, PROMISES), k=chance.randint(1, 3))
        pause = chance.choice((0.2, 5, 50))
        call = turns(f"c{n}", *replies, minute=chance.uniform(0, 60), pause=pause)
        spans += [span for turn in call for span in turn]
    for minute in (*range(0, 180, 15), 400):
        line.read_until(
            minute, [span for span in spans if span.ended_at <= START + MINUTE * minute]
        )
        spans = [span for span in spans if span.ended_at > START + MINUTE * minute]
    # The counters make up for what they counted too early as further traffic comes.
    for reply in (ENDS_WELL, PROMISES):
        spans += [span for n in range(12) for span in turns(f"{reply}{n}", reply, minute=400)[0]]
    line.read_until(800, spans)
    with line.runtime.database.read() as session:
        timeline = load_detector(session, line.workspace.config.sources[0].name).timeline
    for check in ("reference", "promise"):
        seen = timeline.shown_rate(check, -1)
        assert line.tallied(check) == line.counted(check) == (seen.misses.hits, seen.hits)
        assert seen.total == 49


def test_failures_that_are_known_late_are_a_rise_only_if_there_are_more():
    def run(rate, seed):
        stream, resting = Stream(seed=seed), []
        for n in range(1, 4601):
            if n <= 4000:
                rests = stream.random.random() < (rate if n > 3700 else 0.05)
                outcome = ("c0", "skip" if rests else "pass")
                stream.observe(Observation((outcome,), resting=("c0",) * rests))
                resting += [n] * rests
            if resting and resting[0] <= n - 600:
                late = resting.pop(0), Observation((("c0", "fail"),)), stream.settings
                changed = stream.detector.add_late_failures(*late)
                stream.detections += [each for each in changed if each.opened == late[0]]
        return len(stream.detections)

    assert [(run(0.05, seed), run(0.6, seed)) for seed in range(5)] == [(0, 1)] * 5
