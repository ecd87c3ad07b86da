"""Kills daemons at random moments, and compares what they leave with a clean run."""

import tempfile
from pathlib import Path

from tests.support.databases import postgres_server
from tests.support.kills import Trial
from tests.support.langfuse_server import LangfuseServer
from tests.support.slack_server import slack_server

CALLS, KILLS = 6000, 50


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        LangfuseServer() as langfuse,
        slack_server() as slack,
        postgres_server() as postgres,
    ):
        trial = Trial(Path(folder), langfuse, slack, CALLS)
        clean, _ = trial.run(f"sqlite:///{folder}/clean.db")
        print(
            "| Database | Kills | Conversations | Cases | Incidents | Slack messages | Differs in |"
        )
        print("|---|---|---|---|---|---|---|")
        setups = (
            ("SQLite", f"sqlite:///{folder}/killed.db", 1, 1.2),
            ("PostgreSQL, 3 replicas", postgres.new_database(), 3, 0.6),
        )
        for name, url, replicas, longest_life in setups:
            held, kills = trial.run(url, replicas, KILLS, seed=1, longest_life=longest_life)
            counts = " | ".join(
                f"{len(held[k]):,}" for k in ("conversations", "cases", "incidents")
            )
            differing = ", ".join(what for what in clean if held[what] != clean[what]) or "nothing"
            print(
                f"| {name} | {kills} | {counts} | {len(slack.messages)} | {differing} |", flush=True
            )


if __name__ == "__main__":
    main()
