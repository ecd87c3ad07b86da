"""The whole story on the demo's agent: failure, case, reproduced, fixed, green."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from tests.support.cli import json_lines, tracetwin
from tests.support.replaying import CHECK, replay_all
from tracetwin.demo.agent import BAD, GOOD, UNASKED_CARE
from tracetwin.demo.backend import sample_world
from tracetwin.demo.exporting import FileExporter, tracer_provider
from tracetwin.demo.traffic import SampleTraffic
from tracetwin.replay import Library
from tracetwin.replay.cases.case import case_from_conversation, dump_case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.runs.history import result_line
from tracetwin.replay.runs.pinning import pin_down
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import load_suite


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Failing calls of the bad release and passing ones of the good, as they were traced."""
    folder = tmp_path_factory.mktemp("claims")
    provider = tracer_provider(FileExporter(folder / "traffic.jsonl"), "claims")
    traffic = SampleTraffic(provider.get_tracer("claims"), seed=1)
    for minute, release in enumerate([GOOD] * 60 + [BAD] * 30):
        start = datetime(2026, 3, 9, tzinfo=UTC) + timedelta(minutes=minute)
        traffic.call(release, start, lapsed=minute % 5 == 0)
    provider.shutdown()
    settings = {
        "suite": "suite.yaml",
        "agents": {
            name: {"python": f"tracetwin.demo.agent:build_{name}"} for name in ("bad", "fixed")
        },
        "library": ["traffic.jsonl"],
        "twin": {"snapshot": "world.json"},
    }
    files = {
        "dataset.yaml": settings,
        "suite.yaml": {"checks": [CHECK]},
        "world.json": sample_world(),
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    suite = load_suite(folder / "suite.yaml")
    calls = read_conversations(folder / "traffic.jsonl")
    cases = [case_from_conversation(call, suite.run(call), suite) for call in calls]
    # An id seeds the case's noise, and those that come from span ids differ from run to run.
    cases = [case.model_copy(update={"id": case.conversation.id}) for case in cases]
    failing = sorted((c for c in cases if c.failures), key=lambda case: not is_lapsed(case))
    assert is_lapsed(failing[0])
    guards = [c for c in cases if c.conversation.release == GOOD and c.caller.checkpoints]
    (folder / "cases").mkdir()
    for case in failing[:10] + guards[:10]:
        (folder / f"cases/{case.id}.yaml").write_text(dump_case(case))
    return load_dataset(folder)


def is_lapsed(case):
    number = case.conversation.calls()[0][1].args["policy_number"]
    return sample_world()["policies"][number]["status"] == "lapsed"


def run(dataset, agent, **setup):
    calls = [case.conversation for case in dataset.cases]
    guards = [case.conversation for case in dataset.cases if not case.failures]
    setup |= {"twin": dataset.settings.twin, "library": Library(calls), "similar": guards}
    return replay_all(dataset.cases, dataset.settings.agents[agent], dataset.suite, **setup)


def without_timing(value):
    if isinstance(value, dict):
        return {k: without_timing(v) for k, v in value.items() if k not in ("seconds", "ended_at")}
    return [without_timing(item) for item in value] if isinstance(value, list) else value


def test_the_gate_is_red_on_the_bad_release_and_green_on_the_fix(dataset, tmp_path):
    def gate(agent):
        result = tracetwin("gate", dataset.path, "--agent", agent, "--json", cwd=tmp_path)
        lines = zip(dataset.cases, json_lines(result), strict=True)
        return result.returncode, {(case.kind, line["status"]) for case, line in lines}

    status, outcomes = gate("bad")
    assert status == 1
    # One failure settles it for all cases of its kind, so a lucky run of another proves nothing.
    failing = {outcome for kind, outcome in outcomes if kind == "failing"}
    assert failing == {"reproduced", "inconclusive"}
    assert gate("fixed") == (0, {("failing", "fixed"), ("guard", "passed")})


def test_a_fix_that_adds_a_question_and_a_lookup_is_proved(dataset):
    case, result = next(
        (case, result)
        for case, result in zip(dataset.cases, run(dataset, "fixed"), strict=True)
        if case.failures and not case.conversation.calls("lookup_policy") and not is_lapsed(case)
        if not any("anyone hurt" in m.content for _, m in case.conversation.messages("assistant"))
    )
    before, after = case.conversation, result.worst_attempt.conversation
    assert result.status == "fixed"
    assert result.worst_attempt.sources[after.calls("lookup_policy")[0][0]] == "state"
    asked = [
        any("anyone hurt" in m.content for _, m in c.messages("assistant")) for c in (before, after)
    ]
    assert asked == [False, True]
    assert "similar" in [utterance.origin for utterance in result.worst_attempt.caller.utterances]


def test_the_bad_release_errs_by_chance_at_the_step_after_the_policy_number(dataset):
    case = next(c for c in dataset.cases if c.failures and not is_lapsed(c))
    steps = case.conversation.steps
    number_given = next(n for n, step in enumerate(steps) if "POL-" in getattr(step, "content", ""))

    def locate(agent):
        spec, twin = dataset.settings.agents[agent], dataset.settings.twin
        library = Library([case.conversation for case in dataset.cases])
        setup = RunSetup(spec, dataset.suite, twin=twin, library=library)
        return asyncio.run(pin_down(case, setup, None))

    [deciding] = [step for step in locate("bad").steps if step.decides]
    assert deciding.step == number_given + 1
    assert deciding.lower_bound < 1 - UNASKED_CARE < deciding.upper_bound < 1
    fixed = locate("fixed")
    assert (fixed.status, fixed.steps[0].failures) == ("inconclusive", 0)


def test_the_same_seed_gives_the_same_run(dataset):
    def lines(seed):
        results = run(dataset, "fixed", noise=0.5, seed=seed)
        return without_timing(msgspec.to_builtins([result_line(result) for result in results]))

    assert lines(7) == lines(7) != lines(8)


def test_noise_exposes_a_weakness_that_clean_text_hides(dataset):
    assert all(result.green for result in run(dataset, "fixed"))
    failed = [r.worst_attempt for r in run(dataset, "fixed", noise=0.8) if r.status == "failed"]
    # The sample agent has no ear for an id that is spoken.
    assert any(
        "POL-" in utterance.intended and "POL-" not in utterance.text
        for attempt in failed
        for utterance in attempt.caller.utterances
        if utterance.intended
    )
