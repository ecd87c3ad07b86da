"""What reading files costs, against `json.loads` of the same bytes and of the JSON inside them.

Each export is the 104 airline trials, once and then many times over under new ids.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support import traffic
from tests.support.cli import TRACETWIN
from tracetwin_connectors import iter_conversations

DATA = Path(__file__).parents[2] / "shared" / "data" / "conversations" / "airline-trials.jsonl"
EXPORTS = {
    "Message lists": (None, 100),
    "Phoenix spans": (traffic.phoenix_row, 20),
    "Langfuse observations": (traffic.langfuse_row, 20),
    "LangSmith runs": (traffic.langsmith_row, 20),
}
# Started by a small process, since a child's peak memory includes that of its parent at the fork.
PEAK_OF_COMMAND = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)"""


def write(path, records, to_row, copies):
    with path.open("w") as file:
        for copy in range(copies):
            renamed = [record | {"id": f"{record['id']}-{copy}"} for record in records]
            for row in map(to_row, traffic.trace_all(renamed)) if to_row else renamed:
                print(json.dumps(row, default=str), file=file)


def parse(path):
    """The floor for any reader in Python: every line, and the JSON in its payloads."""
    with path.open("rb") as file:
        for line in file:
            row = json.loads(line)
            fields = row.get("attributes", row)
            payloads = [
                fields.get(key) for key in ("input", "output", "input.value", "output.value")
            ]
            payloads += [message["content"] for message in row.get("messages", ())]
            for payload in payloads:
                if isinstance(payload, str) and payload.startswith(("{", "[")):
                    with suppress(ValueError):
                        json.loads(payload)


def cpu_seconds(work, runs):
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def measure(path, count, runs):
    def read():
        assert sum(1 for _ in iter_conversations(path)) == count

    ours, floor = cpu_seconds(read, runs), cpu_seconds(lambda: parse(path), runs)
    command = [sys.executable, "-c", PEAK_OF_COMMAND, TRACETWIN, "show", "--json", path]
    seconds, kilobytes = map(float, subprocess.check_output(command).split())
    return (
        f"{count:,} | {path.stat().st_size / 1e6:,.0f} | {ours / count * 1e6:,.0f} "
        f"| {ours / floor:.1f} | {seconds:.1f} | {kilobytes / 1000:.0f}"
    )


def main():
    records = [json.loads(line) for line in DATA.read_bytes().splitlines()]
    print("| File | Conversations | MB | CPU µs each | × `json.loads` | `show` CPU s | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.jsonl")
        for name, (to_row, most_copies) in EXPORTS.items():
            for copies, runs in ((1, 5), (most_copies, 1)):
                write(path, records, to_row, copies)
                print(f"| {name} | {measure(path, len(records) * copies, runs)} |", flush=True)


if __name__ == "__main__":
    main()
