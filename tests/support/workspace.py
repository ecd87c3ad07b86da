"""A folder with a config and a suite, and ways to run the daemon on it."""

import json
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

import tracetwin.demo
from tests.support.cli import TRACETWIN
from tests.support.sample_calls import append_lines
from tests.support.servers import answers, free_port, running, wait_for
from tracetwin.config import load_config
from tracetwin.daemon.once import run_once
from tracetwin.store.conversations import history
from tracetwin.store.database import Database
from tracetwin.store.totals import count_totals

SAMPLE_SUITE = Path(tracetwin.demo.__file__).with_name("suite.yaml")


class Workspace:
    """By default its one source, `claims`, follows the folder `traces`."""

    def __init__(self, folder, source=None, **settings):
        self.folder, self.path = folder, folder / "tracetwin.yaml"
        (folder / "traces").mkdir(parents=True, exist_ok=True)
        self.suite = folder / "suite.yaml"
        self.suite.write_text(SAMPLE_SUITE.read_text())
        source = {"name": "claims", "suite": "suite.yaml", "poll": "100ms", **(source or {})}
        if "type" not in source:
            source |= {"type": "file", "path": "traces/"}
        self.settings = {"listen": f"127.0.0.1:{free_port()}", "sources": [source]}
        self.url = f"http://{self.settings['listen']}"
        self.configure(**settings)

    def configure(self, **settings):
        self.settings |= settings
        self.path.write_text(json.dumps(self.settings, indent=1))

    @property
    def config(self):
        return load_config(self.path)

    def add(self, records, file="calls.jsonl"):
        append_lines(self.folder / "traces" / file, records)

    def run_once(self):
        totals, errors = run_once(self.config)
        assert errors == {}
        return totals

    def database(self):
        return closing(Database(self.config.database))

    def totals(self):
        with self.database() as database:
            return count_totals(database)

    def stored(self, source="claims"):
        with self.database() as database:
            return {judged.conversation.id: judged for judged in history(database, source)}

    def metric(self, series):
        """The sum of the samples whose name and labels begin like this."""
        lines = httpx.get(f"{self.url}/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

    @contextmanager
    def process(self):
        """The daemon in a process of its own, once it is ready. Its log is `daemon.log`."""
        with (
            (self.folder / "daemon.log").open("a") as log,
            running([TRACETWIN, "run", "-c", self.path], stderr=log) as process,
        ):
            wait_for(lambda: process.poll() is not None or answers(f"{self.url}/-/ready"))
            assert process.poll() is None, self.log()
            yield process

    def log(self):
        return (self.folder / "daemon.log").read_text()
