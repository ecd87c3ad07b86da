import os
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Column, Table

from tracetwin.cli import options
from tracetwin.cli.progress import progress_bars
from tracetwin.services.onboarding.starter import Starter, config_yaml, source_name, study
from tracetwin.support.terminal import console, print_json, printable, warn
from tracetwin_connectors.settings import discover, source_type
from tracetwin_connectors.source import SourceError
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import suggest

_ANY = "all with traffic"
_NOTHING_FOUND = """\
no vendor's variables are set. Set one of these, or name exported files:
  Phoenix    PHOENIX_COLLECTOR_ENDPOINT, or pass --phoenix URL
  Langfuse   LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY and LANGFUSE_BASE_URL
  LangSmith  LANGSMITH_API_KEY"""


def init(
    files: options.Files = None,
    phoenix: Annotated[str | None, typer.Option(metavar="URL", help="A Phoenix to use.")] = None,
    project: Annotated[
        list[str] | None, typer.Option(help="Watch this project. May be repeated.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing: watch each project with traffic.")
    ] = False,
    config_path: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    if config_path.exists():
        raise InputError("already exists; `tracetwin doctor` checks it", config_path)
    folder, starters = config_path.parent, []
    taken: set[str] = set()
    try:
        found = [_file_entry(file, folder) for file in files] if files else _discover(phoenix)
        asks = len(found) > 1 and sys.stdin.isatty() and not (yes or as_json or files)
        chosen = _named(found, project) if project else _chosen(found) if asks else None
        for entry in chosen or found:
            name = source_name(entry["name"], taken)
            warn(f"Reading {entry['name']} ({entry['type']})…")
            with progress_bars() as show:
                starters.append(study(name, entry, folder, partial(show, name)))
    except SourceError as error:
        raise InputError(str(error)) from None
    if not (chosen or files):
        starters = [starter for starter in starters if starter.conversations] or starters

    suites = _write(config_path, starters)
    for starter in starters:
        (_print_line if as_json else _print_findings)(starter, folder / suites[starter.name])
    if not as_json:
        option = "" if config_path == options.DEFAULT_CONFIG else f" -c {config_path}"
        console().print(f"Wrote {config_path}. Next: tracetwin run{option}", style="bold")


def _file_entry(file: Path, folder: Path) -> dict[str, Any]:
    if not file.exists():
        raise InputError("no such file or folder", file)
    path = str(file) if file.is_absolute() else os.path.relpath(file, folder.resolve())
    return {"name": file.resolve().name.partition(".")[0], "type": "file", "path": path}


def _discover(phoenix: str | None) -> list[dict[str, Any]]:
    if phoenix:
        found = source_type("phoenix").discover({**os.environ, "PHOENIX_ENDPOINT": phoenix})
    else:
        found = discover(os.environ)
    if not found:
        raise InputError(_NOTHING_FOUND)
    return found


def _named(found: list[dict[str, Any]], names: list[str]) -> list[dict[str, Any]]:
    known = [entry["name"] for entry in found]
    for name in names:
        if name not in known:
            raise InputError(f'no project is named "{name}"; {suggest(name, known)}')
    return [entry for entry in found if entry["name"] in names]


def _chosen(found: list[dict[str, Any]]) -> list[dict[str, Any]] | None:
    by_number = {str(number): entry for number, entry in enumerate(found, 1)}
    for number, entry in by_number.items():
        console().print(printable(f"{number:>3}  {entry['name']} ({entry['type']})"))
    while True:
        answer = typer.prompt("Which should be watched? Give their numbers", default=_ANY)
        if answer in (_ANY, "all"):
            return None
        numbers = answer.replace(",", " ").split()
        if numbers and set(numbers) <= by_number.keys():
            return [entry for number, entry in by_number.items() if number in numbers]


def _write(config_path: Path, starters: list[Starter]) -> dict[str, str]:
    """Returns each source's suite file. No file of the user's is overwritten."""
    folder = config_path.parent
    is_simple = len(starters) == 1 and not (folder / "suite.yaml").exists()
    suites = {s.name: "suite.yaml" if is_simple else f"{s.name}.suite.yaml" for s in starters}
    texts = {folder / suites[starter.name]: starter.suite_yaml() for starter in starters}
    texts[config_path] = config_yaml(starters, suites, bool(os.environ.get("SLACK_WEBHOOK_URL")))
    if in_the_way := next((path for path in texts if path.exists()), None):
        raise InputError("already exists; move it, or use -c with another folder", in_the_way)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(error.strerror or str(error), error.filename) from None
    return suites


def _print_line(starter: Starter, suite: Path) -> None:
    checks = [each.check.name for each in starter.proposed.proposals] if starter.proposed else []
    found = {"conversations": len(starter.conversations), "tools": sorted(starter.tools)}
    print_json({"source": starter.name, **found, "suite": str(suite), "checks": checks})


def _print_findings(starter: Starter, suite: Path) -> None:
    show = console().print
    show(f"\n{starter.name}: {len(starter.conversations):,} conversations", style="bold")
    if starter.tools:
        show(printable(f"Tools: {', '.join(tool for tool, _ in starter.tools.most_common())}"))
    incomplete = sum(not conversation.complete for conversation in starter.conversations)
    if incomplete or starter.rejected:
        show(f"{incomplete:,} incomplete, {starter.rejected:,} set aside: see `tracetwin doctor`.")
    if not starter.proposed:
        show(f"There is no traffic to learn from, so {suite} holds a few general checks.\n")
        return
    counts = (Column(title, justify="right") for title in ("Held", "Broken"))
    table = Table(Column("Learned check", overflow="fold"), *counts, box=None)
    for each in starter.proposed.proposals:
        table.add_row(printable(each.check.name), f"{each.held:,}", f"{len(each.broken_by):,}")
    show("", table, "")
    show(f"These are in {suite}, in shadow: they are recorded, and never page.")
    show("Review its `tools` too, which say what each tool was guessed to do.")
    show("`tracetwin promote NAME` lets one page.\n")
