import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from tracetwin.demo.show import show_demo
from tracetwin.support.logs import configure_logs
from tracetwin.support.terminal import console

_STAY_WHEN_PIPED_SECONDS = 90


def demo(
    phoenix: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Send the calls through this Phoenix, and pull them back."
        ),
    ] = None,
    folder: Annotated[
        Path | None, typer.Option(help="Keep the config, traces and database in this new folder.")
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Where to serve. Beyond loopback, set TRACETWIN_TOKEN."
        ),
    ] = None,
    stay: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="How long to serve the pages afterwards: by default until Ctrl-C, "
            f"or {_STAY_WHEN_PIPED_SECONDS} seconds with no terminal.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other calls.")] = 0,
) -> None:
    configure_logs(logging.WARNING)
    if stay is None and not console().is_terminal:
        stay = _STAY_WHEN_PIPED_SECONDS
    with TemporaryDirectory(prefix="tracetwin-demo-") as scratch:
        show_demo(folder or Path(scratch), phoenix, listen, stay, seed, console())
