import json

import pytest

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
