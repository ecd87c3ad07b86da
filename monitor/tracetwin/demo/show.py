"""Sets the stage for the story: a workspace, a stand-in for Slack, and the ordinary daemon."""

import json
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from secrets import token_hex
from string import Template
from threading import Thread
from typing import Any

from rich.console import Console

from tracetwin.config import load_config
from tracetwin.daemon.service import Daemon
from tracetwin.daemon.signals import stop_on_signals
from tracetwin.demo.backend import sample_world
from tracetwin.demo.exporting import FileExporter, phoenix_exporter, tracer_provider
from tracetwin.demo.story import DemoStory, InterruptedStoryError, SlackMessages
from tracetwin_evaluators.errors import InputError

_HERE = Path(__file__).parent
_USUAL_PORT = 8470
_INTRODUCTION = """\
A sample agent answers an insurer's claims line. It is rule-based, with no language model, but it
reads what each caller says and errs by chance, and tracetwin sees it only through its
OpenTelemetry spans."""


def show_demo(
    folder: Path,
    phoenix: str | None,
    listen: str | None,
    stay: float | None,
    seed: int,
    console: Console,
) -> None:
    project = f"tracetwin-demo-{token_hex(3)}"
    if phoenix:
        connector = {"type": "phoenix", "url": phoenix, "project": project}
        exporter = phoenix_exporter(phoenix, project, os.environ.get("PHOENIX_API_KEY"))
    else:
        connector = {"type": "file", "path": "traces/"}
        exporter = FileExporter(folder / "traces" / "spans.jsonl")
    provider = tracer_provider(exporter, project)
    with _slack_stand_in() as (webhook_url, messages):
        path = _write_workspace(folder, listen or _free_address(), connector, webhook_url)
        with Daemon(load_config(path), stop_on_signals()).running() as runtime:
            console.print(_INTRODUCTION.replace("\n", " "))
            story = DemoStory(runtime, provider, messages, console, seed)
            try:
                story.tell()
            except InterruptedStoryError as interruption:
                if interruption.args:
                    raise InputError(str(interruption)) from None
                return
            until = "Ctrl-C stops it" if stay is None else f"it stops in {stay:g} seconds"
            console.print(f"\nThe pages are at {runtime.config.public_url}; {until}.", style="bold")
            console.print(f"Its config, suite and traces are in {folder}", soft_wrap=True)
            story.linger(stay)


def _write_workspace(
    folder: Path, listen: str, connector: dict[str, str], webhook_url: str
) -> Path:
    """The folder that a team would keep for the sample agent. Returns the config's path."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("the demo needs a new or empty folder", folder)
    (folder / "traces").mkdir(parents=True)
    (folder / "suite.yaml").write_bytes((_HERE / "suite.yaml").read_bytes())
    shutil.copytree(_HERE / "prompts", folder / "prompts")
    (folder / "records.json").write_text(json.dumps(sample_world(), indent=1))
    config = Template((_HERE / "tracetwin.yaml").read_text()).substitute(
        listen=json.dumps(listen),
        connector="\n    ".join(f"{key}: {json.dumps(value)}" for key, value in connector.items()),
        webhook_url=webhook_url,
    )
    if "TRACETWIN_TOKEN" in os.environ:
        config += 'auth: {token: "${TRACETWIN_TOKEN}"}\n'
    path = folder / "tracetwin.yaml"
    path.write_text(config)
    return path


def _free_address() -> str:
    """The usual one, unless something else has it."""
    try:
        listener = socket.create_server(("127.0.0.1", _USUAL_PORT))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def _slack_stand_in() -> Iterator[tuple[str, SlackMessages]]:
    """The URL of a webhook on loopback that takes Slack's place, and what is posted to it."""
    messages = SlackMessages()

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/webhook", messages
        finally:
            server.shutdown()
