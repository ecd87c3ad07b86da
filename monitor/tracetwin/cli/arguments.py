"""Arguments that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("tracetwin.yaml")

ConfigPath = Annotated[Path, typer.Option("--config", "-c", help="The config file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else.")]
Files = Annotated[
    list[Path] | None,
    typer.Argument(metavar="FILE...", help="Exports or conversations; a folder is read whole."),
]
SourceName = Annotated[
    str | None, typer.Option("--source", help="Read this source of the config instead of files.")
]
SuitePath = Annotated[
    Path | None, typer.Option("--suite", "-s", help="The suite. A source brings its own.")
]
Since = Annotated[
    str | None, typer.Option(help="How far back to read a source: a time such as 7d, or a date.")
]
