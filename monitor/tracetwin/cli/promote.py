from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin_evaluators import promotion
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import suggest
from tracetwin_evaluators.suite import load_suite


def promote(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="CHECK...", help="The checks to promote.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every check in shadow.")] = False,
    suite: options.SuitePath = None,
    source: Annotated[str | None, typer.Option(help="Only this source's suite.")] = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    if suite:
        suites = [load_suite(suite)]
    else:
        from tracetwin.config import load_config

        loaded = load_config(config)
        suites = [each.suite for each in ([loaded.source(source)] if source else loaded.sources)]
    known = {check.name for each in suites for check in each.checks}
    in_shadow = [check.name for each in suites for check in each.checks if check.shadow]
    for name in names or ():
        if name not in known:
            raise InputError(f'there is no check "{name}"; {suggest(name, known)}')
    if in_shadow and not (names or everything):
        raise InputError(f"name the checks, or pass --all. In shadow: {', '.join(in_shadow)}")
    wanted = in_shadow if everything else names or []
    promoted = [
        f"Promoted {name} in {each.places[name][0]}"
        for each in suites
        for name in promotion.promote(each.files[0], wanted)
    ]
    if promoted:
        print(*promoted, "A running daemon takes this up by itself.", sep="\n")
    else:
        print("Nothing to promote: no such check is in shadow.")
