"""What the benchmarks of the sources share: airline traffic, and a daemon to read it."""

import json
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tracetwin.config import load_config
from tracetwin.daemon.once import run_once
from tracetwin.store.conversations import history
from tracetwin.store.database import Database

ROOT = Path(__file__).parents[1]
TRIALS = ROOT.parent / "shared" / "data" / "conversations" / "airline-trials.jsonl"
SUITE = ROOT / "examples" / "airline" / "suite.yaml"


def airline_records(count):
    """The trials, over and over under new ids."""
    if not TRIALS.exists():
        raise SystemExit(f"this benchmark needs {TRIALS}")
    trials = [json.loads(line) for line in TRIALS.read_bytes().splitlines()]
    picks = [divmod(number, len(trials)) for number in range(count)]
    return [trials[index] | {"id": f"{trials[index]['id']}-{copy}"} for copy, index in picks]


@dataclass
class Timing:
    wall: float = 0
    cpu: float = 0


@contextmanager
def timed():
    timing, wall, cpu = Timing(), time.perf_counter(), time.process_time()
    yield timing
    timing.wall, timing.cpu = time.perf_counter() - wall, time.process_time() - cpu


@contextmanager
def configured(source):
    """A config with an empty store, the source, and the airline suite."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tracetwin.yaml"
        path.write_text(
            json.dumps({"sources": [{"name": "airline", "suite": str(SUITE), **source}]})
        )
        config = load_config(path)
        Database(config.database).close()
        yield config


def pull(config):
    """`tracetwin run --once`: read, assemble, redact, evaluate, store, keep cases and detect."""
    with timed() as timing:
        _, errors = run_once(config)
    assert not errors, errors
    return timing


def stored(config):
    database = Database(config.database)
    conversations = {j.conversation.id: j.conversation for j in history(database, "airline")}
    database.close()
    return conversations
