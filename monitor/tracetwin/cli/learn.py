from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.cli.inputs import Inputs
from tracetwin.support.terminal import print_json, warn
from tracetwin_evaluators.errors import InputError, file_errors
from tracetwin_evaluators.learn import propose_suite


def learn(
    files: options.Files = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the suite to this new file.")
    ] = None,
    shadow: Annotated[
        bool, typer.Option(help="Start the checks in shadow: recorded, but never paging.")
    ] = True,
    source: options.SourceName = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    as_json: options.AsJson = False,
) -> None:
    if output and output.exists():
        raise InputError("already exists; choose another name, and include or merge it", output)
    inputs = Inputs(files, source, config, since)
    declared = inputs.source.suite.tools if inputs.source else None
    proposed = propose_suite(inputs.redacted(), shadow, declared)
    if output:
        with file_errors(output):
            output.write_text(proposed.to_yaml(), encoding="utf-8")
        warn(f"Wrote {len(proposed.proposals)} checks to {output}.")
    if as_json:
        for each in proposed.proposals:
            check = each.check.to_dict()
            print_json({"check": check, "support": each.support, "broken_by": each.broken_by})
    elif not output:
        print(proposed.to_yaml(), end="")
    inputs.finish()
