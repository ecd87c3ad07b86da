"""How long `gate` takes for 100 cases, against the time of the longest one."""

import json
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from tracetwin.demo.agent import GOOD
from tracetwin.demo.exporting import FileExporter, tracer_provider
from tracetwin.demo.traffic import SampleTraffic
from tracetwin.replay.cases.case import case_from_conversation, dump_case
from tracetwin_connectors import read_conversations

CASES, RUNS, TURN_SECONDS = 100, 3, 0.2
CHECK = {
    "type": "ToolCallOrder",
    "expected_order": ["lookup_policy", "file_fnol_claim"],
    "when": 'called("file_fnol_claim")',
}
AGENTS = f"""
import asyncio, pathlib, time
from tracetwin.demo.agent import build_good

pathlib.Path("loaded").write_text(str(time.time()))

def blocking():
    answer = build_good()
    return lambda text: time.sleep({TURN_SECONDS}) or answer(text)

def awaiting():
    answer = build_good()
    async def respond(text):
        await asyncio.sleep({TURN_SECONDS})
        return answer(text)
    return respond
"""


def write_dataset(folder: Path) -> None:
    provider = tracer_provider(FileExporter(folder / "traffic.jsonl"), "claims")
    traffic = SampleTraffic(provider.get_tracer("claims"))
    for minute in range(CASES):
        traffic.call(GOOD, datetime(2026, 3, 9, tzinfo=UTC) + timedelta(minutes=minute))
    provider.shutdown()
    (folder / "cases").mkdir()
    for call in read_conversations(folder / "traffic.jsonl"):
        case = case_from_conversation(call)
        (folder / "cases" / f"{case.id}.yaml").write_text(dump_case(case))
    agents = {"sync": {"python": "slow:blocking"}, "async": {"python": "slow:awaiting"}}
    (folder / "dataset.yaml").write_text(json.dumps({"suite": "suite.yaml", "agents": agents}))
    (folder / "suite.yaml").write_text(json.dumps({"checks": [CHECK]}))
    (folder / "slow.py").write_text(AGENTS)


def measure(folder: Path, agent: str) -> tuple[float, float, float, float]:
    """Start-up, the rest, and the agent's own time in the longest case and in all of them."""
    command = [sys.executable, "-m", "tracetwin", "gate", ".", "--agent", agent, "--json"]
    started = time.time()
    output = subprocess.run(command, cwd=folder, capture_output=True).stdout
    ended, loaded = time.time(), float((folder / "loaded").read_text())
    attempts = [json.loads(line)["attempts"][0] for line in output.splitlines()]
    assert len(attempts) == CASES
    seconds = [len(attempt["caller"]["utterances"]) * TURN_SECONDS for attempt in attempts]
    return loaded - started, ended - loaded, max(seconds), sum(seconds)


def main() -> None:
    print(f"| Agent | Start-up | {CASES} cases | The longest alone | Ratio | One by one |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        write_dataset(Path(name))
        for agent in ("sync", "async"):
            runs = [measure(Path(name), agent) for _ in range(RUNS)]
            start_up, rest, longest, total = map(median, zip(*runs, strict=True))
            print(
                f"| {agent} | {start_up:.2f} s | {rest:.2f} s | {longest:.1f} s "
                f"| {rest / longest:.2f} | {total:.0f} s |"
            )


if __name__ == "__main__":
    main()
