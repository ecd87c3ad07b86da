import json
import random
from datetime import timedelta

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.monitoring import forbids
from tests.support.streams import MONDAY, Airline
from tracetwin_connectors import read_conversations


def record(number, refunds):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}
    refund = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "done"},
    ]
    messages = [{"role": "user", "content": "Hello"}, *refund * refunds]
    return {"id": f"c{number}", "messages": [*messages, {"role": "assistant", "content": "Bye"}]}


def history(*phases):
    chance = random.Random(0)
    rates = [rate for length, rate in phases for _ in range(length)]
    return [record(number, chance.random() < rate) for number, rate in enumerate(rates)]


@pytest.fixture
def backtest(tmp_path):
    def run(records, *arguments, **options):
        (tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, records)))
        (tmp_path / "suite.yaml").write_text(json.dumps({"checks": [forbids("refund", **options)]}))
        return tracetwin("backtest", "calls.jsonl", "-s", "suite.yaml", *arguments, cwd=tmp_path)

    return run


def test_it_prints_one_line_for_a_check_in_order_of_time(backtest):
    records = history((300, 0.05), (50, 0.9), (300, 0.05), (50, 0.9))
    in_file_order = backtest(records, "--json")
    (line,) = json_lines(in_file_order)
    assert (in_file_order.returncode, line["check"], line["kind"]) == (
        1,
        "no-refund",
        "failure_rate",
    )
    assert 300 < int(line["conversation"][1:]) < 312
    assert len(line["later"]) == 1

    for number, one in enumerate(records):
        one["started_at"] = (MONDAY + timedelta(minutes=number)).isoformat()
    (newest_first,) = json_lines(backtest(records[::-1], "--json"))
    assert newest_first["conversation"] == line["conversation"]


def test_a_steady_history_prints_nothing(backtest):
    result = backtest(history((1000, 0.2)), "--json", tool_name=["refund", "refnud"])
    assert (result.returncode, result.stdout) == (0, "")
    assert '"refnud" was never seen' in result.stderr


def test_a_shadow_check_is_shown_but_fails_nothing(backtest):
    records = history((200, 0), (20, 1))
    for one in records[200:]:
        one["metadata"] = {"release": "[red]\x1b[2J"}
    result = backtest(records, shadow=True)
    assert result.returncode == 0
    assert "would not have paged" in result.stdout
    assert "release [red]\\x1b[2J" in result.stdout


@pytest.fixture(scope="module")
def airline(shared_data):
    return Airline(read_conversations(shared_data / "conversations" / "airline-models.jsonl"))


def test_a_worse_model_is_named_and_the_harmless_release_beside_it_is_not(airline):
    good, worse = airline.GOOD, airline.WORSE
    for seed in range(15):
        after = [("1", good), ("2", good), ("1", worse)]
        detections = airline.backtest(seed, (600, [("1", good)]), (300, after)).detections
        named = {suspect.value for detection in detections for suspect in detection.suspects}
        assert worse in named
        assert "2" not in named


def test_a_steady_mix_of_seven_models_stays_within_the_budget(airline):
    mix = [("1", model) for model in airline.by_model]
    assert sum(len(airline.backtest(seed, (2000, mix)).detections) for seed in range(10)) <= 1
