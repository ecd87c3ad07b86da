"""CPU time to ingest a session turn by turn, with and without a secret in its first turn."""

import tempfile
import time
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from tests.support.traffic import call, phoenix_row, trace
from tests.support.workspace import Workspace
from tracetwin.daemon.ingest import Ingest
from tracetwin.privacy.redaction import Redactor
from tracetwin_connectors.formats.phoenix import to_span

NOW = datetime(2026, 3, 9, tzinfo=UTC)


def seconds(turns, opening):
    record = call("a", turns)
    record["messages"][1]["content"] = opening
    spans = [to_span(phoenix_row(span)) for span in trace(record, NOW)]
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        config = workspace.config
        redactor = Redactor(config.privacy, b"key")
        with workspace.database() as database:
            started = time.process_time()
            for _, turn in groupby(spans, key=lambda span: span.trace_id):
                with database.write() as session:
                    Ingest(session, database, config.sources[0], redactor, NOW).add(list(turn), [])
            return time.process_time() - started


def main():
    seconds(3, "My PIN is 4821.")  # Loads the languages.
    for turns in (20, 80):
        plain, secret = seconds(turns, "Hello."), seconds(turns, "My PIN is 4821.")
        print(f"{turns} turns: {plain:.2f} s, and {secret / plain:.1f} times that with a secret")


if __name__ == "__main__":
    main()
