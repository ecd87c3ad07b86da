import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.model_server import model_server, says
from tests.support.scenario_runs import SUITE_FILE
from tests.support.site import write_config
from tracetwin.flows.building import build_map
from tracetwin.flows.discovery import Discovery
from tracetwin.flows.map_file import load_map
from tracetwin.flows.rollup import Rollup, breaking_point, uncovered
from tracetwin.flows.survey import Survey
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.regression.rates import Rate
from tracetwin_evaluators.conversation import Conversation, Message, Prompt, Setup, ToolCall
from tracetwin_evaluators.errors import InputError

AIRLINE = {"book_reservation", "cancel_reservation", "send_certificate", "transfer_to_human_agents"}
AIRLINE |= {"update_reservation_flights", "update_reservation_baggages"}
RETAIL = {"cancel_pending_order", "modify_pending_order_items", "modify_pending_order_address"}
RETAIL |= {"return_delivered_order_items", "exchange_delivered_order_items", "modify_user_address"}


def flows_in(lines):
    return {line["name"]: line for line in lines if line["type"] == "flow"}


def survey_of(routes, failed=lambda route: False):
    def calls(route):
        return [ToolCall(tool=tool, args={"n": n}, result="ok") for n, tool in enumerate(route)]

    return Survey((Conversation(str(n), calls(r)), failed(r)) for n, r in enumerate(routes))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("airline-trials", AIRLINE),
        ("airline-models", AIRLINE | {"update_reservation_passengers"}),
        ("retail", RETAIL | {"transfer_to_human_agents"}),
    ],
)
def test_public_flows_are_the_policy_s_and_edges_are_plain_counts(shared_data, run, name, expected):
    file = shared_data / "conversations" / f"{name}.jsonl"
    lines = run("flows", file, "--json")
    assert flows_in(lines).keys() == expected
    counted = Counter()
    for record in map(json.loads, file.read_text().splitlines()):
        calls = (call for message in record["messages"] for call in message.get("tool_calls") or ())
        used = {call["function"]["name"] for call in calls} & expected
        counted.update(map(frozenset, combinations(used, 2)))
    edges = [line for line in lines if line["type"] == "edge"]
    assert +Counter({frozenset(edge["between"]): edge["weight"] for edge in edges}) == counted


def test_the_airline_report_has_a_curve_for_each_model(shared_data, run):
    file = shared_data / "conversations" / "airline-models.jsonl"
    report = run("flows", file, "--outcomes", file.with_suffix(".labels.jsonl"))
    for record in map(json.loads, file.read_text().splitlines()):
        assert f"\n{record['metadata']['release']}\n" in report
    assert "All conversations\nBreaks at complexity 2" in report


def test_a_status_question_is_a_flow_and_a_lookup_is_a_precondition(sample_file, run):
    flows = flows_in(run("flows", sample_file, "-s", SUITE_FILE, "--json"))
    assert "lookup_policy" not in flows
    assert flows["get_claim"]["impact"] < flows["file_fnol_claim"]["impact"]
    tow = flows["dispatch_tow"]
    assert (tow["preconditions"], tow["knowledge"]) == (["lookup_policy"], ["policies"])
    assert tow["refused_when"] == {"policies.roadside": [False]}
    assert "tow" in tow["trigger"]
    assert "roadside cover" in tow["policy"][0]
    assert "one-claim" in flows["file_fnol_claim"]["checks"]


@given(st.lists(st.lists(st.sampled_from(["add_a", "add_b", "add_c", "think"]), max_size=5)))
def test_an_edge_counts_each_conversation_once(routes):
    flow_map = build_map(Discovery(survey_of(routes)))
    assert "think" not in flow_map.named
    counts = {frozenset(edge.between): edge.conversations for edge in flow_map.edges}
    for pair in map(frozenset, combinations(["add_a", "add_b", "add_c"], 2)):
        assert counts.get(pair, 0) == sum(pair <= set(route) for route in routes)


def test_a_prompt_s_line_about_one_customer_stays_out_of_the_map():
    rule, calls = "Refund only within 30 days.", [ToolCall(tool="refund", args={})]
    setups = [Setup([Prompt(f"{rule}\n\nCustomer {n} must get a refund.")]) for n in range(9)]
    survey = Survey((Conversation("", calls, setup), None) for setup in setups)
    assert build_map(Discovery(survey)).flows[0].policy == [rule]


def flow_of_a_regular(*said, prompt="", args=None, **options):
    """One customer's nine calls, in which no word of theirs is rare."""
    steps = [Message(role="user", content=text) for text in said]
    steps.append(ToolCall(tool="refund", args=args or {}, result="ok"))
    survey = Survey((Conversation(str(n), steps, Setup([Prompt(prompt)])), None) for n in range(9))
    return build_map(Discovery(survey, **options)).flows[0]


def test_what_the_pseudonymiser_would_replace_stays_out_of_the_map():
    rule = "Refund only within 30 days."
    flow = flow_of_a_regular(
        "i need a refund for priya raman",
        "Please get me the refund that you promised me some time ago.",
        prompt=f"{rule}\n\nYou must offer Priya Raman a refund.",
        args={"customer_name": "Priya Raman"},
    )
    assert flow.trigger.startswith("Please get me")
    assert flow.policy == [rule]


def test_configured_personal_fields_stay_out_of_the_map():
    said, args = "I need a refund for my insulin.", {"drug": "insulin"}
    assert flow_of_a_regular(said, args=args).trigger == said
    privacy = PrivacySettings(personal_fields=["drug"])
    assert flow_of_a_regular(said, args=args, privacy=privacy).trigger == ""


def test_failures_roll_up_by_flow_pair_and_number_of_jobs():
    routes = [["add_a"]] * 30 + [["add_a", "add_b"]] * 10 + [["add_a", "add_a", "add_c"]] * 10
    survey = survey_of(routes, failed=lambda route: "add_c" in route)
    flow_map = build_map(Discovery(survey))
    rollup = Rollup(flow_map, survey)
    assert rollup.flows["add_a"] == Rate(10, 50)
    assert rollup.worst_combinations() == [(("add_a", "add_c"), Rate(10, 10))]
    [curve] = rollup.curves
    assert curve.levels == {1: Rate(0, 30), 2: Rate(0, 10), 3: Rate(10, 10)}
    assert curve.verdict.startswith("Breaks at complexity 3:")
    assert [e.between[1] for e in uncovered(flow_map, rollup, [])] == ["add_c", "add_b"]
    assert [e.between[1] for e in uncovered(flow_map, rollup, [["add_c", "add_a"]])] == ["add_b"]


def test_a_breaking_point_needs_more_than_chance():
    assert breaking_point({1: Rate(5, 10), 2: Rate(2, 10)}) is None
    assert not breaking_point({1: Rate(1, 25), 2: Rate(1, 1)}).certain
    point = breaking_point({1: Rate(2, 40), 2: Rate(1, 3), 3: Rate(30, 40)})
    assert (point.certain, point.earliest, point.latest) == (True, 2, 3)


def test_edits_weights_and_comments_survive_a_rebuild(sample_file, run):
    file, few = Path("flows.yaml"), Path("few.jsonl")
    few.write_text("".join(sample_file.read_text().splitlines(keepends=True)[:200]))
    run("flows", few, "--map", file)
    before, text = load_map(file), file.read_text()
    start = text.index("  - name: add_driver")
    text = text[:start] + text[text.index("\n", text.index("built:", start)) + 1 :]
    text = text.replace("- name: dispatch_tow", "- name: towing  # Ours.")
    text = text.replace("    impact: 3\n", "    impact: 1\n", 1)
    edge = "between: [file_fnol_claim, dispatch_tow]"
    file.write_text(text.replace(edge, f"{edge}\n    weight: 500"))

    strict = Path("strict.yaml")  # The good release fails no check of the sample suite.
    strict.write_text(f"include: {SUITE_FILE}\nchecks: [{{type: MaxTurns, max: 7}}]")
    run("flows", sample_file, "--map", file, "-s", strict)
    after, rebuilt = load_map(file), file.read_text()
    claim = after.named["file_fnol_claim"]
    assert claim.impact == 1
    assert claim.conversations > before.named["file_fnol_claim"].conversations
    assert "one-claim" in claim.checks
    assert "add_driver" not in after.named
    assert "name: towing  # Ours." in rebuilt
    assert [e.between for e in after.edges if e.weight == 500] == [("file_fnol_claim", "towing")]
    for arguments in ([sample_file, "-s", strict], []):
        run("flows", *arguments, "--map", file)
        assert file.read_text() == rebuilt
    run("flows", few, "--map", file)
    assert load_map(file).failed == after.failed != []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("flows:\n- {name: a, tools: [t]}\n- {name: b, tools: [t]}", ':3:3: "t" belongs to flow'),
        ("flows: [{name: tow, tools: [t]}]\nedges: [{between: [toww, t], weight: 2}]", '"tow"?'),
        ("flows: [{name: a, tools: [t], impcat: 2}]", 'did you mean "impact"'),
    ],
)
def test_a_faulty_file_is_named_and_left_alone(sample_file, run, text, cause):
    Path("flows.yaml").write_text(text)
    with pytest.raises(InputError) as raised:
        run("flows", sample_file, "--map", "flows.yaml")
    assert cause in str(raised.value)
    assert Path("flows.yaml").read_text() == text


def test_a_model_draws_flows_for_an_agent_with_no_traffic(run, tmp_path):
    rule = "Refund only within 30 days."
    Path("policy.md").write_text(f"Be kind.\n\n{rule}")
    tools = [{"name": name, "parameters": {"type": "object"}} for name in ("get_order", "refund")]
    Path("tools.json").write_text(json.dumps(tools))
    documents = ["--document", "policy.md", "--document", "tools.json", "--json"]
    assert flows_in(run("flows", *documents)).keys() == {"refund"}

    drawn = [
        {"tool": "refund", "trigger": "I want my money back.", "policy": [rule, "Made up."]},
        {"tool": "get_order", "trigger": "Where is my order?"},
        {"tool": "teleport"},
    ]
    with model_server(lambda request: says(json.dumps({"flows": drawn}))) as server:
        model = {"name": "openai/gpt-4o-mini", "api_base": server.url, "api_key": "key"}
        write_config(tmp_path, model=model)
        flows = flows_in(run("flows", *documents, "--map", "flows.yaml"))
    assert flows.keys() == {"refund", "get_order"}
    assert (flows["refund"]["policy"], flows["refund"]["knowledge"]) == ([rule], ["policy.md"])
    run("scenarios", "--map", "flows.yaml")
    assert any("my money back" in case.read_text() for case in Path("scenarios/cases").iterdir())
