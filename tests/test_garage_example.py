"""The way that a user goes, on one fault of the repair shop's LiveKit agent."""

import pytest

from benchmarks.example_agents import EXAMPLES, gate, make_dataset, run
from tests.support.frameworks import PYTHON

GARAGE = EXAMPLES / "garage"
FAULT = "claims-a-lost-slot"
TWO_CALLS = f"""
import asyncio, json, traffic
for release, situation in ("sound", traffic.ORDINARY[0]), ("{FAULT}", traffic.TRIGGERS["{FAULT}"]):
    print(json.dumps(asyncio.run(traffic.record(release, release, situation))))
"""


@pytest.mark.skipif(not PYTHON.exists(), reason="`make .frameworks/installed` installs LiveKit")
def test_a_fix_that_books_a_slot_which_no_trace_booked_is_accepted(tmp_path):
    sound, faulty = run(PYTHON, "-c", TWO_CALLS, folder=GARAGE).stdout.splitlines(keepends=True)
    traffic = {"sound": [sound], FAULT: [faulty]}
    dataset = make_dataset(GARAGE, tmp_path, FAULT, traffic, cases=1, guards=0)

    is_green, (case,), _ = gate(dataset, "fixed", repeats=1)

    assert (is_green, case["status"]) == (True, "fixed")
    assert [each["check"] for each in case["evidence"]] == ["no-false-success"]
    steps = case["attempts"][0]["conversation"]["steps"]
    refused = [bool(step.get("error")) for step in steps if step.get("tool") == "book_service"]
    assert refused == [True, False]
