"""What the example suites cost beside release 0.1.0, on conversations that neither has seen.

The reader remembers sentences, so every run is a new process, and meets each conversation once.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.labelled import DATA, SETS

ROOT = Path(__file__).parents[1]
RELEASE = "faacb36"
ROUNDS = 5

COMMAND_LINE = "from tracetwin.cli import main; main()"
# A process that has been running has loaded its tables, and knows the commonest words.
IN_PYTHON = """
import sys, time
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import load_suite

suite, warm_up, measured = load_suite(sys.argv[1]), *map(read_conversations, sys.argv[2:])
for conversation in warm_up:
    suite.run(conversation)
start = time.process_time()
for conversation in measured:
    suite.run(conversation)
print((time.process_time() - start) / len(measured))
"""


def run(tree, scratch, program, *arguments):
    """On a tree's own packages, with bytecode kept as an installed one has it."""
    packages = os.pathsep.join(str(tree / each) for each in ("evaluators", "connectors", "monitor"))
    settings = {"PYTHONPATH": packages, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        cwd=scratch,
        env=os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode in (0, 1), result.stderr[-2000:]
    assert "Traceback" not in result.stderr, result.stderr[-2000:]
    return result.stdout


def suite_milliseconds(tree, scratch, domain, warm_up):
    suite = tree / "examples" / domain / "suite.yaml"
    return 1e3 * float(run(tree, scratch, IN_PYTHON, suite, f"{warm_up}.jsonl", f"{domain}.jsonl"))


def check_seconds(tree, scratch, traces):
    suite = tree / "examples" / "airline" / "suite.yaml"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(tree, scratch, COMMAND_LINE, "check", f"{traces}.jsonl", "--suite", suite)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


WORK = {
    "The airline suite, ms a conversation": (suite_milliseconds, "airline", "retail"),
    "The retail suite, ms a conversation": (suite_milliseconds, "retail", "airline"),
    "`check` on one airline conversation, seconds": (check_seconds, "one"),
    "`check` on all of them, seconds": (check_seconds, "airline"),
}


def write_traces(scratch):
    if not DATA.is_dir():
        raise SystemExit(f"this benchmark needs {DATA}")
    for domain, names in SETS.items():
        lines = [x for name in names for x in (DATA / f"{name}.jsonl").read_bytes().splitlines()]
        (scratch / f"{domain}.jsonl").write_bytes(b"\n".join(lines))
    # One with a write, which has the checks load all that they read with.
    trials = (scratch / "airline.jsonl").read_bytes().splitlines()
    (scratch / "one.jsonl").write_bytes(next(x for x in trials if b"book_reservation" in x))


def main():
    with TemporaryDirectory() as folder:
        scratch, released = Path(folder), Path(folder, "released")
        released.mkdir()
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
        write_traces(scratch)
        print("| CPU | 0.1.0 | Now | Ratio |\n|---|--:|--:|--:|")
        for name, (measure, *arguments) in WORK.items():
            rounds = [
                [measure(tree, scratch, *arguments) for tree in (released, ROOT)]
                for _ in range(ROUNDS)
            ]
            old, new = map(min, zip(*rounds, strict=True))
            print(f"| {name} | {old:.2f} | {new:.2f} | {new / old:.2f} |", flush=True)


if __name__ == "__main__":
    main()
