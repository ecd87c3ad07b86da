from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.replay.runs.history import History, read_tallies
from tracetwin.replay.runs.statistics import compare_runs, spell_pass_k
from tracetwin.support.terminal import EXIT_FAILED, print_json, printable

_RUN = "A run's number, latest or previous; or a file of {id, passed} lines."


def compare(
    before: Annotated[str, typer.Argument(help=_RUN)],
    after: Annotated[str, typer.Argument(help=_RUN)],
    key: Annotated[str, typer.Option(help="The field that names a case in a file.")] = "id",
    history: options.HistoryPath = options.DEFAULT_HISTORY,
    as_json: options.AsJson = False,
) -> None:
    runs = History(history)
    found = compare_runs(read_tallies(runs.find(before), key), read_tallies(runs.find(after), key))
    if as_json:
        print_json(found)
    else:
        for title, ids in (
            ("Newly failing", found.newly_failing),
            ("Newly passing", found.newly_passing),
            ("Only before, so not compared", found.only_before),
            ("Only after, so not compared", found.only_after),
        ):
            if ids:
                print(printable("\n  ".join([f"{title} ({len(ids)})", *ids])), end="\n\n")
        print(f"Before: {spell_pass_k(found.pass_k_before)}")
        print(f"After:  {spell_pass_k(found.pass_k_after)}")
        verdict = "A regression" if found.regressed else "No decline beyond what chance explains"
        print(f"{verdict} (p = {found.p_value:.2g} over {found.cases} cases).")
    if found.regressed:
        raise typer.Exit(EXIT_FAILED)
