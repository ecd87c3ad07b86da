"""The way that the example's README goes, on one fault of its Pydantic AI agent."""

import shutil
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from tests.support.cli import json_lines
from tracetwin.cli import build_app

EXAMPLE = Path(__file__).parents[1] / "examples" / "broadband"
TRAFFIC = """
import asyncio, json, random, traffic
for plan in ("sound", "bill", None), ("credits-twice", "credit", "slow"):
    print(json.dumps(asyncio.run(traffic.chat(random.Random(plan[0]), *plan))))
"""


def tracetwin(command, faults=""):
    words = command.split()
    return CliRunner().invoke(build_app(words[0]), words, env={"FAULTS": faults})


def gate(faults):
    done = tracetwin("gate . --repeats 1 --json", faults)
    return done.exit_code, [case["status"] for case in json_lines(done)]


def test_a_blind_retry_is_reproduced_and_looking_first_is_accepted(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "broadband"))
    Path("calls.jsonl").write_bytes(subprocess.check_output([sys.executable, "-c", TRAFFIC]))

    made = tracetwin("cases make calls.jsonl --suite suite.yaml --output . --guards 0")

    assert made.exit_code == 0
    assert gate("credits-twice") == (1, ["reproduced"])
    assert gate("") == (0, ["fixed"])
