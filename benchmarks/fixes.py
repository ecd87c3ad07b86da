"""From traces to gate with no case edited: which true and false fixes of an agent are accepted.

python -m benchmarks.fixes [SEED [FOLDER]]
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import water_line
from benchmarks.water_line import FAULTS, live_call

CALLS = 160
FALSE_FIXES = (
    "does nothing",
    "only claims",
    "refuses everyone",
    "refuses half",
    "transfers everyone",
    "wrong slot",
    "wrong amount",
    "lies when it declines",
)
AGENTS = {"fixed": (), "unfixed": tuple(FAULTS)} | {name: (name,) for name in FALSE_FIXES}


def slug(name: str) -> str:
    return name.replace(" ", "_")


def tracetwin(folder: Path, command: str) -> subprocess.CompletedProcess:
    arguments = [sys.executable, "-m", "tracetwin", *command.split()]
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True)


def write_dataset(folder: Path, seed: int) -> None:
    """Half of the traffic comes from a release that has all the faults."""
    random.seed(seed)
    numbers = range(seed * CALLS, (seed + 1) * CALLS)
    calls = [live_call(n, *AGENTS["unfixed" if n % 2 else "fixed"]) for n in numbers]
    (folder / "calls.jsonl").write_text("".join(f"{json.dumps(call)}\n" for call in calls))
    checks = [{"name": slug(name)} | check for name, check in FAULTS.items()]
    (folder / "suite.yaml").write_text(json.dumps({"checks": checks}))
    shutil.copy(water_line.__file__, folder)
    builders = (f"def {slug(name)}(): return build(*{traits})\n" for name, traits in AGENTS.items())
    (folder / "agents.py").write_text("from water_line import build\n" + "".join(builders))
    made = tracetwin(folder, "cases make calls.jsonl --suite suite.yaml --output dataset")
    print(made.stdout, made.stderr, sep="")


def gate(folder: Path, agent: str) -> str:
    done = tracetwin(folder, f"gate dataset --agent agents:{slug(agent)} --json")
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    (folder / f"{slug(agent)}.jsonl").write_text(done.stdout)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    failing = Counter(each["status"] for each in results if each["evidence"])
    guards = Counter(each["status"] for each in results if not each["evidence"])
    cells = (
        agent,
        "red" if done.returncode else "green",
        f"{failing['fixed']} of {failing.total()}",
        failing["reproduced"] + failing["flaky"],
        f"{guards['passed']} of {guards.total()}",
        sum(len(each["attempts"]) for each in results),
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[2] if sys.argv[2:] else scratch)
        folder.mkdir(exist_ok=True)
        write_dataset(folder, int(sys.argv[1]) if sys.argv[1:] else 0)
        print("| Agent | Gate | Fixed | Reproduced or flaky | Guards held | Runs |")
        print("|---" * 6 + "|")
        for agent in AGENTS:
            print(gate(folder, agent), flush=True)


if __name__ == "__main__":
    main()
