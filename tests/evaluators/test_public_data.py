"""The checks on real conversations, against the benchmarks' own labels."""

import json
from pathlib import Path

import pytest

from tracetwin_connectors import read_conversations
from tracetwin_evaluators import ExpectedCalls, MaxResponses, MustSay, Suite, load_suite
from tracetwin_evaluators.learn import propose_suite

EXAMPLES = Path(__file__).parents[2] / "examples"


def labelled(shared_data, *names):
    pairs = []
    for name in names:
        lines = (shared_data / "conversations" / f"{name}.labels.jsonl").read_text().splitlines()
        labels = {label["id"]: label for label in map(json.loads, lines)}
        conversations = read_conversations(shared_data / "conversations" / f"{name}.jsonl")
        pairs += [(conversation, labels[conversation.id]) for conversation in conversations]
    return pairs


def test_expected_calls_and_outputs_agree_with_every_airline_label(shared_data):
    trials = labelled(shared_data, "airline-trials")
    disagreements = []
    for conversation, label in trials:
        calls = [{"tool": call["name"], "args": call["args"]} for call in label["expected_calls"]]
        # The benchmark cut a conversation off at the model's thirtieth response.
        checks = [ExpectedCalls(calls=calls, writes_only=True), MaxResponses(max=29)]
        if label["expected_outputs"]:
            checks.append(MustSay(text=label["expected_outputs"], excused_by=[]))
        if Suite(checks).run(conversation).passed != label["passed"]:
            disagreements.append(conversation.id)
    assert (len(trials), disagreements) == (104, [])


@pytest.mark.parametrize(
    ("domain", "sets", "precision", "recall"),
    [
        ("airline", ["airline-trials", "airline-models"], 0.80, 0.60),
        ("retail", ["retail"], 0.55, 0.40),
    ],
)
def test_an_example_suite_finds_failures(shared_data, domain, sets, precision, recall):
    suite, pairs = load_suite(EXAMPLES / domain / "suite.yaml"), labelled(shared_data, *sets)
    reports = [suite.run(conversation) for conversation, _ in pairs]
    assert [v for report in reports for v in report.verdicts if v.outcome == "error"] == []
    failed = [not label["passed"] for _, label in pairs]
    flagged = [not report.passed for report in reports]
    found = sum(a and b for a, b in zip(failed, flagged, strict=True))
    assert found >= precision * sum(flagged)
    assert found >= recall * sum(failed)


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_an_example_suite_counts_no_length_limit(domain):
    types = {check.type for check in load_suite(EXAMPLES / domain / "suite.yaml").checks}
    assert types.isdisjoint(
        {"MaxTurns", "MaxSteps", "MaxResponses", "MaxTokens", "MaxCost", "Judge"}
    )


def test_learning_recovers_the_retail_policys_status_rules(shared_data):
    proposed = propose_suite(conversation for conversation, _ in labelled(shared_data, "retail"))
    rules = {c.tool_name: c.require for c in proposed.suite.checks if c.type == "Rule"}
    assert rules["cancel_pending_order"].endswith('.status == "pending"')
    assert rules["return_delivered_order_items"].endswith('.status == "delivered"')
