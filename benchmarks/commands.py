"""Each command as a process, start-up included, on a small and a large file of airline calls."""

import json
import resource
import subprocess
import tempfile
from pathlib import Path

from benchmarks.airline import SUITE, airline_records
from tests.support.cli import TRACETWIN
from tests.support.sample_calls import append_lines

SIZES = (10, 1000, 10_000)
COMMANDS = (
    "--help",
    "show calls.jsonl --json",
    "check calls.jsonl --suite SUITE --json",
    "learn calls.jsonl",
    "backtest calls.jsonl --suite SUITE",
    "cases make calls.jsonl --suite SUITE -o made",
    "init calls.jsonl -c new.yaml",
    "doctor",
    "run --once",
    "recheck",
    "cases export -o exported",
    "incidents",
    "db backup backup.db",
    "erase --conversation x",
)


def cpu_seconds(command, folder):
    arguments = [SUITE if word == "SUITE" else word for word in command.split()]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(
        [TRACETWIN, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    assert result.returncode in (0, 1), (command, result.stderr)
    assert b"Traceback" not in result.stderr, (command, result.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    seconds = {command: [] for command in COMMANDS}
    source = {"name": "airline", "type": "file", "path": "calls.jsonl", "suite": str(SUITE)}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            append_lines(Path(folder, "calls.jsonl"), airline_records(size))
            Path(folder, "tracetwin.yaml").write_text(json.dumps({"sources": [source]}))
            for command in COMMANDS:
                seconds[command].append(cpu_seconds(command, folder))
    print("| CPU seconds |", " | ".join(f"{size:,}" for size in SIZES), "|")
    print("|---|" + "--:|" * len(SIZES))
    for command, times in seconds.items():
        name = " ".join(word for word in command.split()[:2] if "." not in word)
        print(f"| `{name}` |", " | ".join(f"{time:.2f}" for time in times), "|")


if __name__ == "__main__":
    main()
