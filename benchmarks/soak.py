"""Twenty minutes of three Langfuse sources on one Core plan, a regression, and an hour's outage.

All settings are the defaults, but for a retention of a few minutes.
"""

import re
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

from sqlmodel import func, select

from benchmarks.footprint import resident_mebibytes
from tests.support.langfuse_server import LangfuseServer
from tests.support.servers import wait_for
from tests.support.slack_server import slack_server
from tests.support.traffic import call
from tests.support.workspace import Workspace
from tracetwin.daemon.clock import Clock
from tracetwin.store.tables.sources import SourceRow

MINUTE = timedelta(minutes=1)
MINUTES, TURNS_BAD_AT = 20, 13
PROJECTS = ("claims", "billing", "support")
SPACING = timedelta(days=1) / (100_000 / len(PROJECTS))
CALL_LENGTH = timedelta(seconds=40)
CORE_PLAN = 100
SUITE = """
checks:
  - {name: looks-up, type: ToolCallCount, tool_name: lookup_policy, min: 1}
  - {name: recovers, type: NoUnrecoveredErrors}
  - {name: grounded, type: ArgsGrounded}
  - {name: no-loops, type: NoLoops}
  - {name: short, type: MaxTurns, max: 20}
"""


def broken(record):
    """The same call, with every tool failing."""
    for message in record["messages"]:
        if message["role"] == "tool":
            message["content"] = "Error: not authorised"
    return record | {"metadata": {"release": "v2"}}


def add_calls(langfuse, start, length, bad_from=None):
    for project in PROJECTS:
        records = [call(f"{project}-{n}", turns=10) for n in range(int(length / SPACING))]
        if bad_from and project == PROJECTS[0]:
            first_bad = int(bad_from / SPACING)
            records[first_bad:] = map(broken, records[first_bad:])
        langfuse.add(records, start, SPACING, project)


def workspace_for(folder, langfuse, **settings):
    workspace = Workspace(Path(folder), **settings)
    workspace.suite.write_text(SUITE)
    sources = [{"name": p, "suite": "suite.yaml", **langfuse.source(p)} for p in PROJECTS]
    workspace.configure(sources=sources)
    return workspace


def progress(workspace):
    """Conversations settled so far, and the seconds by which the slowest source trails."""
    with workspace.database() as database, database.read() as session:
        query = select(func.sum(SourceRow.settled), func.min(SourceRow.watermark))
        settled, watermark = session.exec(query).one()
    return settled, (datetime.now(UTC) - watermark).total_seconds()


def soak(folder):
    with LangfuseServer(per_minute=CORE_PLAN) as langfuse, slack_server() as slack:
        start = datetime.now(UTC) + MINUTE / 2
        add_calls(langfuse, start, MINUTE * MINUTES, MINUTE * TURNS_BAD_AT)
        readable_at, alerted_at = start + MINUTE * TURNS_BAD_AT + CALL_LENGTH, None
        retention = {"conversations": "3m", "max_age": "5m"}
        workspace = workspace_for(
            folder, langfuse, retention=retention, slack={"webhook_url": slack.webhook_url}
        )
        print("| Minute | Settled | Resident MiB | Disk MB | Worst lag, s | Requests a minute |")
        print("|---|---|---|---|---|---|")
        with workspace.process() as daemon:
            for minute in range(4, MINUTES + 1, 4):
                lags, asked = [], len(langfuse.requests)
                while (now := datetime.now(UTC)) < start + MINUTE * minute:
                    time.sleep(2)
                    alerted_at = alerted_at or (now if slack.messages else None)
                    lags += [progress(workspace)[1]] if now > start + MINUTE else []
                disk = sum(file.stat().st_size for file in workspace.folder.glob("*.db*")) / 1e6
                pace = (len(langfuse.requests) - asked) / 4
                print(
                    f"| {minute} | {progress(workspace)[0]:,} | {resident_mebibytes(daemon):.0f} "
                    f"| {disk:.1f} | {max(lags):.0f} | {pace:.0f} |",
                    flush=True,
                )
    refused = sum(request.status == 429 for request in langfuse.requests)
    delay = (alerted_at - readable_at).total_seconds()
    titles = [re.sub(r"\s+", " ", message["text"]) for message in slack.messages]
    print(f"\nRequests refused with 429: {refused}. Slack messages: {titles}.")
    print(f"The alert came {delay:.0f} s after the first bad call became readable.")


def catch_up(folder):
    outage = 60 * MINUTE
    with LangfuseServer(per_minute=CORE_PLAN) as langfuse:
        add_calls(langfuse, datetime.now(UTC) - outage - 3 * MINUTE, outage + 20 * MINUTE)
        workspace = workspace_for(folder, langfuse)
        then = datetime.now(UTC) - outage
        with (
            mock.patch.object(Clock, "now", return_value=then),
            mock.patch.object(langfuse, "clock", return_value=then),
        ):
            before = workspace.run_once().conversations
        began = time.monotonic()
        with workspace.process():
            wait_for(lambda: time.sleep(1) or progress(workspace)[1] < 90, 1000, "catching up")
            seconds, missed = time.monotonic() - began, progress(workspace)[0] - before
    print(f"After an hour's outage it caught up on {missed:,} conversations in {seconds:.0f} s.")


def main():
    for scenario in (soak, catch_up):
        with tempfile.TemporaryDirectory() as folder:
            scenario(folder)


if __name__ == "__main__":
    main()
