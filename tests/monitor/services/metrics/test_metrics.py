import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.monitoring import Monitored, forbids
from tracetwin.services.metrics.counters import MOST_RELEASES, MOST_TOOLS, Metrics
from tracetwin.store.database import Database


def series(metrics, name):
    """By label values, in the order of the labels' names."""
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(metrics.render().decode())
        for sample in family.samples
        if sample.name == f"tracetwin_{name}"
    }


@pytest.fixture
def claims(database, tmp_path):
    return Monitored(database, tmp_path, slack={"webhook_url": "http://127.0.0.1:1/"})


@pytest.fixture
def metrics(claims):
    return Metrics(claims.database, claims.config)


def test_series_start_at_zero_and_follow_the_config(claims, metrics):
    assert list(series(metrics, "verdicts_total").values()) == [0] * 8
    assert series(metrics, "tool_errors_total") == {
        ("claims", "refund"): 0,
        ("claims", "delete"): 0,
    }
    assert series(metrics, "outbox_messages") == {("slack",): 0}
    assert set(series(metrics, "incidents_open").values()) == {0}
    claims.configure([forbids("credit")], source={"name": "billing"})
    metrics.configure(claims.config)
    assert b"claims" not in metrics.render()
    assert len(series(metrics, "verdicts_total")) == 4


def test_verdicts_incidents_and_waiting_messages_are_counted(claims, metrics):
    for count, rate in ((100, 0), (20, 1)):
        metrics.count(claims.settle(list(claims.conversations(count, {"refund": rate}))))
    metrics.count_replay("claims", "fixed")
    assert series(metrics, "verdicts_total")["no-refund", "fail", "claims"] == 20
    assert series(metrics, "conversations_total")["pass", "claims"] == 100
    assert series(metrics, "tool_calls_total")["claims", "refund"] == 20
    assert series(metrics, "replays_total")["claims", "fixed"] == 1
    assert series(metrics, "incidents_open")["failure_rate", "claims"] == 1
    assert series(metrics, "check_regressed")["no-refund", "claims"] == 1
    assert series(metrics, "check_baseline_ratio")["no-refund", "claims"] == 0
    assert series(metrics, "outbox_messages") == {("slack",): 1}


def test_labels_from_traces_are_bounded_and_escaped(claims, metrics):
    names = [f'{n}"}}\n' + "x" * 500 for n in range(300)]
    stream = [next(claims.conversations(1, {name: 1}, release=name)) for name in names]
    metrics.count(claims.settle(stream))
    tools = series(metrics, "tool_calls_total")
    assert (len(tools), sum(tools.values())) == (MOST_TOOLS + 1, 300)
    releases = {release for _, release, _ in series(metrics, "release_conversations_total")}
    assert releases == {name[:100] for name in names[-MOST_RELEASES:]}


def test_it_answers_during_a_database_outage(postgres, tmp_path):
    claims = Monitored(Database(postgres.new_database()), tmp_path)
    metrics = Metrics(claims.database, claims.config)
    postgres.stop()
    try:
        assert series(metrics, "database_up") == {(): 0}
        assert series(metrics, "verdicts_total")
    finally:
        postgres.start()
    assert series(metrics, "database_up") == {(): 1}
    claims.database.close()
