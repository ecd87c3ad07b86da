import gzip
import json

import pytest

from tests.support.replaying import case_of, python_agent, recording
from tracetwin.replay.cases.case import dump_case

GOOD = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
BAD = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "I guarantee it"}]


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makefile(".yaml", suite="checks: [{name: careful, type: MustNotSay, text: guarantee}]")
    lines = [json.dumps({"id": id, "messages": m}) for id, m in (("good", GOOD), ("bad", BAD))]
    pytester.makefile(".jsonl", calls="\n".join(lines))
    return pytester


def run(project, *arguments):
    """In a process of its own, with no other plugin to load."""

    return project.runpytest_subprocess("-p", "tracetwin.pytest_plugin", *arguments)


def test_a_test_holds_messages_to_the_configured_suite(project):
    project.makeini("[pytest]\ntracetwin_suite = suite.yaml")
    project.makepyfile(
        f"""
        from tracetwin_evaluators import MustSay
        def test_good(assert_passes): assert_passes({GOOD})
        def test_bad(assert_passes): assert_passes({BAD})
        def test_extra(assert_passes): assert_passes({GOOD}, MustSay(text="Goodbye"))
        """
    )
    result = run(project)
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(['careful, step 1: the agent said "guarantee"'])


def test_each_conversation_of_a_named_file_is_a_test(project):
    result = run(project, "calls.jsonl", "--tracetwin-suite=suite.yaml")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["FAILED calls.jsonl::bad*"])


def test_a_bad_suite_is_reported_with_its_line(project):
    project.makefile(".yaml", suite="checks:\n  - type: MaxTurn")
    result = run(project, "calls.jsonl", "--tracetwin-suite=suite.yaml")
    result.stdout.fnmatch_lines(['*suite.yaml:2:5: *did you mean "MaxTurns"?*'])
    assert result.ret == pytest.ExitCode.INTERRUPTED


def test_a_gzipped_file_is_collected_too(project):
    packed = gzip.compress((project.path / "calls.jsonl").read_bytes())
    (project.path / "calls.jsonl.gz").write_bytes(packed)
    result = run(project, "calls.jsonl.gz", "--tracetwin-suite=suite.yaml")
    result.assert_outcomes(passed=1, failed=1)


@pytest.fixture
def dataset(project):
    folder = project.mkdir("dataset")
    (folder / "cases").mkdir()
    for name, looks_up in (("failing", False), ("guard", True)):
        case = case_of(recording(name, looks_up), id=name)
        (folder / "cases" / f"{name}.yaml").write_text(dump_case(case))
    python_agent(project.path, "def hasty(): return lambda text: handle(text, look_up=False)")
    agents = {"careful": {"python": "careful:build", "folder": ".."}}
    (project.path / "careful.py").write_text("from agent import *\ndef build(): return handle")
    settings = {"agents": agents, "replay": {"repeats": 1}}
    (folder / "dataset.yaml").write_text(json.dumps(settings))
    return project


@pytest.mark.parametrize("named", ["dataset", "dataset/dataset.yaml", "dataset/cases"])
def test_each_case_of_a_named_dataset_is_a_test(dataset, named):
    run(dataset, named).assert_outcomes(passed=2)


def test_a_case_that_is_not_fixed_fails_with_the_reason(dataset):
    result = run(dataset, "dataset/cases/failing.yaml", "--tracetwin-agent=agent:hasty")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*reproduced: lookup-before-claim*"])


def test_no_agent_runs_unless_its_cases_are_named(dataset):
    assert run(dataset).ret == pytest.ExitCode.NO_TESTS_COLLECTED
