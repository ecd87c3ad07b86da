"""Memory, disk and CPU of the real daemon, with the airline suite, as history grows."""

import json
import re
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.airline import SUITE, airline_records
from tests.support.langfuse_server import LangfuseServer
from tests.support.servers import wait_for
from tests.support.workspace import Workspace

TRACED = 1000
SIZES = (10_000, 100_000)


def resident_mebibytes(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / 100


def backfill(label, workspace, count):
    with workspace.process() as daemon:
        started = cpu_seconds(daemon)
        wait_for(lambda: time.sleep(1) or workspace.totals().conversations == count, 3000)
        cpu, peak = cpu_seconds(daemon) - started, resident_mebibytes(daemon, "VmHWM")
        time.sleep(5)
        after = resident_mebibytes(daemon)
    with workspace.process() as daemon:
        time.sleep(10)
        idle = resident_mebibytes(daemon)
    disk = sum(file.stat().st_size for file in workspace.folder.glob("*.db*"))
    print(
        f"| {label} | {count:,} | {cpu / count * 1e3:.1f} | {disk / count / 1e3:.1f} "
        f"| {peak:.0f} | {after:.0f} | {idle:.0f} |",
        flush=True,
    )


def main():
    print("| Source | Conversations | CPU ms each | kB each | Peak MiB | MiB after | Idle MiB |")
    print("|---|---|---|---|---|---|---|")
    settings = {"suite": str(SUITE), "poll": "2s"}
    with tempfile.TemporaryDirectory() as folder, LangfuseServer() as langfuse:
        langfuse.add(airline_records(TRACED), spacing=timedelta(seconds=10))
        source = langfuse.source() | settings | {"requests_per_minute": 1000}
        backfill("Langfuse spans", Workspace(Path(folder), source), TRACED)
    for count in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            workspace, start = Workspace(Path(folder), settings), datetime.now(UTC) - timedelta(20)
            with (workspace.folder / "traces/calls.jsonl").open("w") as file:
                for number, record in enumerate(airline_records(count)):
                    started_at = (start + timedelta(seconds=10 * number)).isoformat()
                    print(json.dumps(record | {"started_at": started_at}), file=file)
            backfill("A file of messages", workspace, count)


if __name__ == "__main__":
    main()
