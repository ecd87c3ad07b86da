import json

import pytest
from typer.testing import CliRunner

from tests.support.sample_calls import append_lines, sample_records
from tracetwin.cli import build_app
from tracetwin.demo.agent import GOOD


@pytest.fixture(scope="session")
def sample_file(tmp_path_factory):
    return append_lines(tmp_path_factory.mktemp("calls") / "calls.jsonl", sample_records(GOOD, 500))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A command in this process and in a scratch folder. With --json, its lines."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        words = [str(word) for word in arguments]
        result = CliRunner().invoke(build_app(words[0]), words, catch_exceptions=False)
        if "--json" in words:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.output

    return invoke
