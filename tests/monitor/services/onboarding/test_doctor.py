from tests.support.cli import json_lines, tracetwin
from tests.support.langfuse_server import LangfuseServer
from tests.support.traffic import call, phoenix_row, trace_all
from tests.support.workspace import Workspace


def test_it_says_why_conversations_are_missing_incomplete_or_unevaluated(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.suite.write_text(
        "checks: [{name: once, type: ForbiddenCall, tool_name: lookup_polcy}]"
    )
    spans = trace_all([call("whole")]) + [s for s in trace_all([call("cut")]) if s.parent_id]
    workspace.add([*map(phoenix_row, spans), {"context": {"span_id": "bad"}}])
    workspace.run_once()

    result = tracetwin("doctor", "--json", "-c", workspace.path)
    [checkup] = json_lines(result)
    assert (result.returncode, checkup["connects"], checkup["conversations"]) == (0, True, 2)
    notes = "\n".join(checkup["notes"])
    assert "1 incomplete: " in notes
    assert "calls.jsonl:15" in notes
    assert 'did you mean "lookup_policy"' in notes
    assert "the daemon holds 2 conversations" in "\n".join(checkup["sees"])
    assert "read (guessed from the name): lookup_policy" in checkup["sees"]
    assert checkup["tools"]["lookup_policy"] == {"effect": "read", "basis": "name"}


def test_sources_are_examined_though_the_database_cannot_be_opened(tmp_path):
    workspace = Workspace(tmp_path, database="sqlite:///suite.yaml")
    workspace.add([call("a")])
    result = tracetwin("doctor", "--json", "-c", workspace.path)
    assert (result.returncode, json_lines(result)[0]["conversations"]) == (2, 1)
    assert "can't open the database" in result.stderr


def test_a_revoked_key_and_a_filter_that_keeps_nothing_are_problems(tmp_path):
    with LangfuseServer() as langfuse:
        langfuse.add([call("a")])
        workspace = Workspace(tmp_path, langfuse.source() | {"tags": ["production"]})
        [filtered] = workspace.settings["sources"]
        workspace.configure(sources=[filtered, filtered | {"name": "old", "secret_key": "sk-old"}])
        result = tracetwin("doctor", "-c", workspace.path)
    assert result.returncode == 2
    assert "the filters keep no conversation" in result.stdout
    assert "401" in result.stdout
    assert "sk-old" not in result.stdout + result.stderr
    assert not (tmp_path / "tracetwin.db").exists()
