import json
import os

import pytest
from typer.testing import CliRunner

from tests.support.cli import json_lines, tracetwin
from tests.support.langfuse_server import SECRET_KEY, LangfuseServer
from tests.support.sample_calls import append_lines, sample_records
from tests.support.traffic import load_into_phoenix
from tracetwin.cli import build_app
from tracetwin.cli.init import _chosen
from tracetwin.config import load_config
from tracetwin.daemon.once import run_once
from tracetwin.demo.agent import GOOD
from tracetwin.services.onboarding.starter import study
from tracetwin.store.conversations import history
from tracetwin.store.database import Database
from tracetwin_evaluators.errors import InputError


def outcomes(folder):
    """What `run --once` makes of the config in a folder."""
    config = load_config(folder / "tracetwin.yaml")
    _, errors = run_once(config)
    assert errors == {}
    judged = list(history(Database(config.database), config.sources[0].name))
    return len(judged), {(v.outcome, v.shadow) for each in judged for v in each.report.verdicts}


def test_init_and_run_give_verdicts_from_a_real_phoenix(tmp_path, phoenix_url, shared_data):
    lines = (shared_data / "conversations/retail.jsonl").read_text().splitlines()[:30]
    load_into_phoenix(phoenix_url, "retail ${x}", [json.loads(line) for line in lines])
    environment = os.environ | {"PHOENIX_COLLECTOR_ENDPOINT": phoenix_url}
    result = tracetwin("init", "--project", "retail ${x}", cwd=tmp_path, env=environment)
    assert "30 conversations" in result.stdout, result.stderr
    count, seen = outcomes(tmp_path)
    assert count == 30
    assert {("pass", True), ("fail", True)} <= seen
    assert all(shadow for _, shadow in seen)


def test_keys_stay_in_the_environment(tmp_path, monkeypatch):
    with LangfuseServer() as langfuse:
        langfuse.add(sample_records(GOOD, 60))
        monkeypatch.setenv("LANGFUSE_BASE_URL", langfuse.url)
        monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "pk-claims")
        monkeypatch.setenv("LANGFUSE_SECRET_KEY", SECRET_KEY)
        [found] = json_lines(tracetwin("init", "--json", cwd=tmp_path))
    assert (found["source"], found["conversations"]) == ("claims", 60)
    assert SECRET_KEY not in (tmp_path / "tracetwin.yaml").read_text()
    assert load_config(tmp_path / "tracetwin.yaml").sources[0].connector.url == langfuse.url


def test_files_become_a_source_and_nothing_is_overwritten(tmp_path):
    append_lines(tmp_path / "calls.jsonl", sample_records(GOOD, 60))
    (tmp_path / "suite.yaml").write_text("mine")
    assert tracetwin("init", "calls.jsonl", cwd=tmp_path).returncode == 0
    assert outcomes(tmp_path)[0] == 60
    assert (tmp_path / "suite.yaml").read_text() == "mine"
    assert "already exists" in tracetwin("init", "calls.jsonl", cwd=tmp_path).stderr


def test_a_source_with_no_traffic_still_gets_a_config_that_runs(tmp_path):
    (tmp_path / "exports").mkdir()
    result = tracetwin("init", "exports", "-c", "new/tracetwin.yaml", cwd=tmp_path)
    assert "no traffic" in result.stdout
    assert outcomes(tmp_path / "new") == (0, set())


def test_a_file_in_an_unknown_shape_is_refused(tmp_path):
    append_lines(tmp_path / "calls.jsonl", [{"transcript": "Hello"}])
    with pytest.raises(InputError, match=r"calls\.jsonl:1: unknown shape"):
        study("calls", {"type": "file", "path": "calls.jsonl"}, tmp_path, lambda share: None)


def test_with_no_variables_it_says_which_to_set(tmp_path):
    result = tracetwin("init", cwd=tmp_path)
    assert (result.returncode, "LANGFUSE_PUBLIC_KEY" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_the_prompt_asks_again_until_it_gets_known_numbers():
    found = [{"name": name, "type": "phoenix"} for name in "abc"]
    with CliRunner().isolation(input="7\n1, 3\n\n"):
        assert [entry["name"] for entry in _chosen(found)] == ["a", "c"]
        assert _chosen(found) is None


def test_help_lists_every_command():
    result = CliRunner().invoke(build_app(), ["--help"])
    assert all(name in result.output for name in ("demo", "doctor", "gate", "scenarios"))
