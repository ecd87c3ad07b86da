"""The command line. A command's module is imported only when it is asked for."""

import sys
from importlib import import_module

import typer

from tracetwin.support.terminal import EXIT_BAD_INPUT, warn

# Each is a function, or a group of commands, of that name in a module of that name.
_COMMANDS = {
    "Get started": ("demo", "init", "doctor", "run"),
    "Check conversations": ("show", "check", "learn", "promote", "schema", "backtest"),
    "Replay": ("cases", "replay", "gate", "compare", "flows", "scenarios"),
    "Operate": ("incidents", "test-alert", "recheck", "erase", "db"),
}


def build_app(wanted: str | None = None) -> typer.Typer:
    """The app with the one command that is wanted, or with all if it names none."""
    app = typer.Typer(
        help="Check the production traces of conversational agents, and replay their failures.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_global_options)
    panels = {name: panel for panel, names in _COMMANDS.items() for name in names}
    for name in [wanted] if wanted in panels else panels:
        identifier = name.replace("-", "_")
        command = getattr(import_module(f"tracetwin.cli.{identifier}"), identifier)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(command)
    return app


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
    from tracetwin_evaluators.errors import InputError

    try:
        build_app(next(iter(sys.argv[1:]), None))()
    except InputError as error:
        warn(f"error: {error}")
        sys.exit(EXIT_BAD_INPUT)
