"""Sets the stage for the story: a workspace, a stand-in for Slack, and the ordinary daemon."""

import os
from pathlib import Path
from secrets import token_hex

from rich.console import Console

from tracetwin.config import load_config
from tracetwin.daemon.service import Daemon
from tracetwin.daemon.signals import stop_on_signals
from tracetwin.demo.exporting import FileExporter, phoenix_exporter, tracer_provider
from tracetwin.demo.slack import slack_stand_in
from tracetwin.demo.story import DemoStory, InterruptedStoryError
from tracetwin.demo.workspace import free_address, write_workspace
from tracetwin_evaluators.errors import InputError

_INTRODUCTION = """\
A sample agent answers an insurer's claims line. It is rule-based, with no language model, but it
reads what each caller says, and tracetwin sees it only through its OpenTelemetry spans."""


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
    with slack_stand_in() as (webhook_url, messages):
        path = write_workspace(folder, listen or free_address(), connector, webhook_url)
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
