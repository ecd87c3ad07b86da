import asyncio
import json
from itertools import islice
from pathlib import Path

import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.planted_faults import IN_ONE_FLOW, WHERE_FLOWS_MEET
from tests.support.sample_calls import append_lines
from tests.support.scenario_runs import SUITE_FILE, first_failure, rehearse, sample_composer
from tracetwin.demo.backend import LAST_NAMES
from tracetwin.demo.dialogue import AgentRules
from tracetwin.flows.map_file import load_map
from tracetwin.flows.scenarios.sampling import Sampler, draw_scenarios
from tracetwin.flows.survey import case_route
from tracetwin.replay.cases.dataset import load_dataset


@pytest.fixture(scope="module")
def sample():
    return sample_composer(1000)


def draw(sample, count, flow_map=None, failed=()):
    sampler = Sampler(flow_map or sample[0], sample[1].available, seed=0)
    return list(islice(draw_scenarios(sample[1], sampler, failed), count))


@pytest.fixture(scope="module")
def cases(sample):
    return draw(sample, 120)


def test_a_sound_agent_passes_them_all_and_none_repeats(cases):
    for case in cases:
        attempt = asyncio.run(rehearse(case, AgentRules))
        assert attempt.outcome == "passed", f"{case.description}: {attempt.reason}"
    assert len({case.description for case in cases}) == len(cases)
    assert {case.tags[-1] for case in cases} == {"plain", "rule", "timeout", "outage"}
    filed = [case for case in cases if case.conversation.calls("file_fnol_claim")]
    assert {"claims" in case.end_state.records for case in filed} == {True}


@pytest.mark.parametrize("fault", IN_ONE_FLOW + WHERE_FLOWS_MEET)
def test_they_find_each_planted_fault(cases, fault):
    assert first_failure(cases, fault)


def test_a_failed_path_comes_first_and_a_weight_of_nothing_parts_two_flows(sample):
    pair, failed = {"file_fnol_claim", "dispatch_tow"}, ("add_driver", "get_claim")
    edges = [
        edge.model_copy(update={"weight": 0}) if set(edge.between) == pair else edge
        for edge in sample[0].edges
    ]
    flow_map = sample[0].model_copy(update={"edges": edges})
    assert case_route(draw(sample, 1, failed=[failed])[0]) == failed
    sampler = Sampler(flow_map, sample[1].available, seed=0)
    assert not any(pair <= set(sampler.walk(4)) for _ in range(200))


def test_the_gate_runs_them_and_its_failures_return_to_the_map(sample_file, run, tmp_path):
    options = [sample_file, "-s", SUITE_FILE, "--budget", 10]
    run("scenarios", *options)
    assert tracetwin("scenarios", *options, "-o", "again").returncode == 0
    run("scenarios", *options, "-o", "other", "--seed", 1)
    first, again, other = (
        {file.name: file.read_text() for file in Path(folder, "cases").iterdir()}
        for folder in ("scenarios", "again", "other")
    )
    assert len(first) == 10
    assert first == again != other
    assert not any(name in text for text in first.values() for name in LAST_NAMES)

    once = ("gate", "scenarios", "--repeats", 1, "-a")
    assert tracetwin(*once, "tracetwin.demo.agent:build_good").returncode == 0
    bad = tracetwin(*once, "tracetwin.demo.agent:build_bad", "--json")
    failed = {line["id"] for line in json_lines(bad) if not line["passed"]}
    routes = {case_route(case) for case in load_dataset("scenarios").cases if case.id in failed}
    assert routes
    lines = run(
        "flows", sample_file, "--run", "latest", "-m", "f.yaml", "--cases", "other", "--json"
    )
    assert set(load_map(tmp_path / "f.yaml").failed) == routes
    assert lines[0]["failures"]["hits"] == len(failed)
    assert {line["uncovered"] for line in lines if line["type"] == "edge"} == {True, False}


def test_an_agent_with_no_conversation_starts_from_a_trigger(run, tmp_path):
    def job(tool, number):
        function = {"name": tool, "arguments": json.dumps({"ticket_id": f"T-{number}"})}
        messages = [
            {"role": "user", "content": f"{tool} T-{number}"},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
            {"role": "tool", "tool_call_id": "1", "content": '{"ok": true}'},
            {"role": "assistant", "content": "Done."},
        ]
        return {"messages": messages}

    append_lines(tmp_path / "jobs.jsonl", [job("desk/close_ticket", n) for n in range(100, 105)])
    Path("worker.py").write_text(
        "from tracetwin.replay import ToolError, tool\n"
        "@tool(name='desk/close_ticket')\n"
        "def close_ticket(ticket_id): ...\n"
        "def respond(text):\n"
        "    try: close_ticket(text.split()[1])\n"
        "    except ToolError: return 'Sorry, that failed.'\n"
        "    return 'Done.'\n"
        "def build(): return respond\n"
    )
    run("scenarios", "jobs.jsonl", "--budget", 4)
    for case in load_dataset("scenarios").cases:
        assert case.caller is None
        assert case.trigger.startswith("desk/close_ticket T-")
    assert tracetwin("gate", "scenarios", "-a", "worker:build").returncode == 0


@pytest.mark.parametrize("name", ["airline-models", "retail"])
def test_a_spliced_world_has_one_customer(shared_data, run, name):
    run("scenarios", shared_data / "conversations" / f"{name}.jsonl", "--budget", 8)
    cases = load_dataset("scenarios").cases
    assert any(len(case_route(case)) > 1 for case in cases)
    for case in (case for case in cases if case.state):
        [customer] = case.state["users"]
        records = [record for table in case.state.values() for record in table.values()]
        records += [call.args for _, call in case.conversation.calls()]
        assert {record.get("user_id", customer) for record in records} == {customer}
