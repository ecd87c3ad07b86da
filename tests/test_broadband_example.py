"""The way that the example's README goes, on one fault of its Pydantic AI agent."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.cli import json_lines, tracetwin

EXAMPLE = Path(__file__).parents[1] / "examples" / "broadband"
TRAFFIC = """
import asyncio, json, random, traffic
for plan in ("sound", "bill", None), ("credits-twice", "credit", "slow"):
    print(json.dumps(asyncio.run(traffic.chat(random.Random(plan[0]), *plan))))
"""


def test_a_blind_retry_is_reproduced_and_looking_first_is_accepted(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "broadband")
    calls = subprocess.check_output([sys.executable, "-c", TRAFFIC], cwd=folder)
    (folder / "calls.jsonl").write_bytes(calls)
    options = ["--suite", "suite.yaml", "--output", ".", "--guards", 0]
    assert tracetwin("cases", "make", "calls.jsonl", *options, cwd=folder).returncode == 0

    def gate(faults):
        environment = os.environ | {"FAULTS": faults}
        done = tracetwin("gate", ".", "--repeats", 1, "--json", cwd=folder, env=environment)
        return done.returncode, [case["status"] for case in json_lines(done)]

    assert gate("credits-twice") == (1, ["reproduced"])
    assert gate("") == (0, ["fixed"])
