"""Our whole pipeline on a real Phoenix, against the official client merely fetching the spans.

Loading the conversations takes minutes. `--cache FOLDER` keeps the server's data for next time.
"""

import argparse
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx
from msgspec.structs import replace
from phoenix.client import Client

from benchmarks.airline import airline_records, configured, pull, stored, timed
from tests.support.phoenix_server import phoenix_server
from tests.support.reading import Reading
from tests.support.traffic import SECOND, load_into_phoenix
from tracetwin_connectors import assemble
from tracetwin_connectors.formats.phoenix import to_span
from tracetwin_connectors.http import HttpError
from tracetwin_connectors.phoenix.project import PhoenixProject

CONVERSATIONS = 1000


def backfill(source):
    with configured(source) as config:
        timing = pull(config)
        return timing, {name: replace(c, url=None) for name, c in stored(config).items()}


def official(url):
    with timed() as timing:
        rows = Client(base_url=url).spans.get_spans(
            project_identifier="airline", limit=10**6, timeout=300
        )
    return timing, {c.id: c for c in assemble(map(to_span, rows))}, len(rows)


def tailing(url):
    """Seconds for a poll that finds nothing, and for each conversation that one finds."""
    load_into_phoenix(url, "live", airline_records(1))
    reading, idle = Reading({"type": "phoenix", "url": url, "project": "live"}), []
    for _ in range(10):
        with timed() as timing:
            reading.poll()
        idle.append(timing.wall)
    load_into_phoenix(url, "live", airline_records(21)[1:], datetime.now(UTC) - 100 * SECOND)
    with timed() as timing:
        reading.poll()
    assert len(reading.conversations()) == 21
    httpx.delete(f"{url}/v1/projects/live", timeout=60)
    return median(idle), timing.wall / 20


def measure(folder):
    with phoenix_server(folder) as url:
        if not (loaded := folder / "loaded").exists():
            load_into_phoenix(url, "airline", airline_records(CONVERSATIONS), spacing=5 * SECOND)
            loaded.touch()
        source = {"type": "phoenix", "url": url, "project": "airline"}
        backfill(source)  # Warms the disk cache for every route.
        member = backfill(source)
        with patch.object(
            PhoenixProject, "select", side_effect=HttpError("a viewer's key", status=403)
        ):
            viewer = backfill(source)
        theirs, expected, spans = official(url)
        idle, each = tailing(url)

    assert len(expected) == CONVERSATIONS
    print(f"{CONVERSATIONS:,} conversations, {spans:,} spans\n")
    print("| Route | Seconds | Client CPU seconds | Times faster | Identical conversations |")
    print("|---|---|---|---|---|")
    print(f"| `get_spans`, fetch only | {theirs.wall:.1f} | {theirs.cpu:.1f} | | |")
    for name, (ours, found) in {"tracetwin": member, "tracetwin, viewer's key": viewer}.items():
        same = sum(found.get(id) == conversation for id, conversation in expected.items())
        ratio = theirs.wall / ours.wall
        print(f"| {name} | {ours.wall:.1f} | {ours.cpu:.1f} | {ratio:.1f} | {same:,} |")
    print(
        f"\nTailing: {idle * 1000:.0f} ms an empty poll, {each * 1000:.0f} ms a new conversation."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        folder = parser.parse_args().cache or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        measure(folder)


if __name__ == "__main__":
    main()
