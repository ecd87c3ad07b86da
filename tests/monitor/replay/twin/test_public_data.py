import pytest

from benchmarks import twin as benchmark

pytestmark = pytest.mark.usefixtures("shared_data")


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_it_gets_a_third_of_what_plain_replay_misses_and_is_seldom_wrong(domain):
    plain = benchmark.score(domain, benchmark.POLICIES["Same tool and arguments"])
    twin = benchmark.score(domain, benchmark.POLICIES["Twin: library and state"])
    assert twin["right"] >= plain["right"] + (1 - plain["right"]) / 3
    assert twin["wrong"] <= 0.05
    assert twin["wrong as recorded"] <= 0.005


def test_declared_tools_get_nearly_all_right():
    assert benchmark.score("airline", benchmark.declared)["right"] >= 0.95


def test_the_end_state_check_agrees_with_the_labels():
    agreed, decided = benchmark.end_state_agreement()
    assert agreed == decided > 90


def test_with_no_snapshot_nearly_all_retail_replays_are_answered_and_plausibly():
    tally = benchmark.whole_replays(benchmark.public_replays("retail", sealed=False))
    assert tally["whole"] >= 0.9 * tally["replays"]
    assert tally["good assumed"] >= 0.8 * tally["assumed"] > 0
    assert tally["good exact"] >= 0.995 * tally["exact"]
