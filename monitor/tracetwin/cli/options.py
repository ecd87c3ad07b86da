"""Arguments that mean the same in every command."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("tracetwin.yaml")
DEFAULT_HISTORY = Path(".tracetwin")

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
MapPath = Annotated[
    Path | None, typer.Option("--map", "-m", help="The flows file. A source may name its own.")
]
Outcomes = Annotated[
    Path | None, typer.Option(help="Judge by this file of {id, passed} lines, not by the suite.")
]
Stored = Annotated[
    bool, typer.Option("--stored", help="Read what the daemon has stored of the --source.")
]
AgentName = Annotated[
    str | None,
    typer.Option(
        "--agent", "-a", help="A configured agent's name, module:build, a URL or recorded."
    ),
]
SetupSource = Annotated[
    str | None,
    typer.Option(
        "--source", help="Take the agents, suite and twin from this source of the config."
    ),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same run.")]
NoiseShare = Annotated[
    float | None, typer.Option(min=0, max=1, help="The share of utterances that are misheard.")
]
HistoryPath = Annotated[Path, typer.Option(help="The folder in which runs are kept.")]
