"""What recording a release and reopening it have in common. It runs on old releases too."""

import os
import re
import threading
import typing
from contextlib import contextmanager

import httpx
import typer
from pydantic import BaseModel

from tests.support.cli import TRACETWIN
from tests.support.model_server import model_server, says
from tests.support.servers import answers, free_port, running, wait_for
from tests.support.slack_server import Slack

_EDIT = '{"old": "go straight to a new claim", "new": "look it up"}'


class Receiver(Slack):
    """Slack, and webhooks under /hooks/. Those named in `broken` are down."""

    def __init__(self):
        super().__init__()
        self.events, self.broken = [], set()

    def answer(self, path, headers, message):
        if not path.startswith("/hooks/"):
            return super().answer(path, headers, message)
        if (hook := path.removeprefix("/hooks/")) in self.broken:
            return 503, "down", {}
        self.events.append((hook, message["event"], message["id"]))
        return 200, "ok", {}


@contextmanager
def surroundings(database_url):
    """The receiver of a release's alerts, and the environment that its config reads."""
    with Receiver() as receiver, model_server(lambda _: says(_EDIT)) as model:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        variables = {
            "DATABASE_URL": database_url,
            "LISTEN": f"127.0.0.1:{free_port()}",
            "RECEIVER": receiver.url,
            "MODEL_URL": model.url,
            "MODEL_API_KEY": "key",
        }
        try:
            yield receiver, os.environ | variables
        finally:
            receiver.shutdown()


@contextmanager
def daemon(folder, environment):
    """A client of its API, and its process."""
    url = f"http://{environment['LISTEN']}"
    with (
        running([TRACETWIN, "run"], cwd=folder, env=environment) as process,
        httpx.Client(base_url=f"{url}/api/v1/", timeout=60) as api,
    ):
        wait_for(lambda: process.poll() is not None or answers(f"{url}/-/ready"))
        assert process.poll() is None
        yield api, process


def public_names():
    """Every command with its options, and every key of the files that users write."""
    from tracetwin.cli import build_app
    from tracetwin.config import Config
    from tracetwin.flows.graph import FlowMap
    from tracetwin.replay.cases.case import Case
    from tracetwin.replay.cases.dataset import DatasetSettings
    from tracetwin_connectors.settings import source_type
    from tracetwin_evaluators import checks

    files = {"config": Config, "dataset": DatasetSettings, "case": Case, "flows": FlowMap}
    files |= {name: source_type(name) for name in ("file", "langfuse", "langsmith", "phoenix")}
    files |= {name: getattr(checks, name) for name in checks.__all__}
    apps = map(build_app, typer.main.get_command(build_app()).commands)
    names = {name for app in apps for name in _commands("tracetwin", typer.main.get_command(app))}
    return names | {key for name, model in files.items() for key in _keys(name, model)}


def documented_imports(root):
    pages = [root / "README.md", *root.glob("docs/*.md")]
    line = re.compile(r"^from tracetwin\S* import .*", re.M)
    return {found for page in pages for found in line.findall(page.read_text())}


def _commands(words, command):
    yield words
    for option in command.params:
        yield from (
            f"{words} {flag}" for flag in option.opts + option.secondary_opts if "-" in flag
        )
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(f"{words} {name}", inner)


def _keys(path, annotation):
    for part in typing.get_args(annotation):
        yield from _keys(path, part)
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (key := f"{path}.{field.alias or name}")
            if name not in ("checks", "connector"):
                yield from _keys(key, field.annotation)
