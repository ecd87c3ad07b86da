"""The command line. A command's module is imported only when it is asked for."""

import gc
import sys
from importlib import import_module
from typing import Any

import typer

from tracetwin.support.terminal import EXIT_BAD_INPUT, warn
from tracetwin_evaluators.errors import InputError

# Each is a function, or a group of commands, of that name in a module of that name.
_COMMANDS = {
    "Get started": {
        "demo": "Watch a bad release get caught and its fix proved, with no keys and no network.",
        "init": "Find your projects, learn a suite from their traffic, and write a config.",
        "doctor": "Say whether each source connects, what it holds, and why anything is missing.",
        "run": "Watch the sources: check conversations, keep cases, serve the pages and alert.",
    },
    "Check conversations": {
        "show": "Print conversations as the checks see them.",
        "check": "Run a suite on conversations. Exits with 1 if a check fails or breaks.",
        "learn": "Propose a suite from what nearly always holds in these conversations.",
        "promote": "Take checks out of shadow, so that they page and fail runs. Comments are kept.",
        "schema": "Print the JSON Schema of a suite file, for your editor.",
        "backtest": "Show the incidents that a history would open. Exits with 1 if any would page.",
    },
    "Replay": {
        "cases": "Make, inspect, export and retire replay cases.",
        "replay": "Replay a case and show it. Exits with 1 unless it is fixed or passed.",
        "gate": "Replay a dataset. Exits with 1 unless every case is fixed or passed.",
        "compare": "List what flipped between two runs. Exits with 1 on a decline beyond noise.",
        "flows": "Map an agent's flows from its traffic, and show where it fails.",
        "scenarios": "Draw new cases from the flow graph, most where failure is likely and costly.",
    },
    "Operate": {
        "incidents": "List incidents, and acknowledge, silence or accept one.",
        "test-alert": "Send a test message to every destination. Exits with 1 if one refuses it.",
        "recheck": "Run new and changed checks over the stored conversations. Nobody is paged.",
        "erase": "Erase a user or a conversation for good. Exits with 1 if nothing matched.",
        "db": "Back up, restore or move the database.",
    },
}


def build_app(wanted: str | None = None) -> typer.Typer:
    """The app with the one command that is wanted, or else with only the list for `--help`."""
    app = typer.Typer(
        help="Check the production traces of conversational agents, and replay their failures.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_global_options)
    asked = any(wanted in commands for commands in _COMMANDS.values())
    for panel, commands in _COMMANDS.items():
        for name, summary in commands.items():
            if name == wanted or not asked:
                command = _load(name) if asked else lambda: None
                if isinstance(command, typer.Typer):
                    app.add_typer(command, name=name, help=summary, rich_help_panel=panel)
                else:
                    app.command(name, help=summary, rich_help_panel=panel)(command)
    return app


def _load(name: str) -> Any:
    identifier = name.replace("-", "_")
    return getattr(import_module(f"tracetwin.cli.{identifier}"), identifier)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tracetwin {version('tracetwin')}")
        raise typer.Exit


def _global_options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    # Modules live until the end, so the collector need not search them, now or later.
    gc.disable()
    app = build_app(next(iter(sys.argv[1:]), None))
    gc.freeze()
    # Reading one conversation makes thousands of objects, nearly all freed without a search.
    gc.set_threshold(20_000)
    gc.enable()
    try:
        app()
    except InputError as error:
        warn(f"error: {error}")
        sys.exit(EXIT_BAD_INPUT)
