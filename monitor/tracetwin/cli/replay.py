import asyncio
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli.replay_inputs import RunOptions, with_run_options
from tracetwin.cli.replay_report import print_cost, print_replay
from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.runs.cost import estimate, estimate_pinned, forecast
from tracetwin.replay.runs.history import result_line
from tracetwin.replay.runs.pinning import pin_down, steps_to_try
from tracetwin.replay.runs.proof import is_green
from tracetwin.replay.runs.runner import run_cases
from tracetwin.support.terminal import EXIT_FAILED, print_json
from tracetwin_evaluators.errors import InputError


@with_run_options
def replay(
    given: RunOptions,
    case: Annotated[
        str, typer.Argument(help="A case's file, or its number in the daemon's store.")
    ],
    from_turn: Annotated[
        int | None, typer.Option(min=1, help="Branch at the question that this turn answered.")
    ] = None,
    say: Annotated[str | None, typer.Option(help="What the caller answers instead.")] = None,
    from_step: Annotated[
        int | None,
        typer.Option(min=0, help="Start from the recording at this step, and sample one turn."),
    ] = None,
    locate: Annotated[
        bool, typer.Option("--locate", help="Find the step that decides the failure.")
    ] = False,
    check: Annotated[
        str | None, typer.Option(help="The one failure of the recording to judge by, or pin down.")
    ] = None,
) -> None:
    is_pinned = locate or from_step is not None
    if sum((locate, from_step is not None, bool(from_turn or say))) > 1:
        raise InputError("give only one of --locate, --from-step, and --from-turn with --say")
    with given.keeping_json_clean():
        if case.isdecimal() and not Path(case).exists():
            cases, setup = given.load_stored(int(case), check)
        else:
            cases, setup = given.load_cases(Path(case))
    if check and not is_pinned:
        cases = [each.about(check) for each in cases]
    branch = Branch(from_turn or 1, say) if from_turn or say else None
    setup = replace(given.applied_to(setup), branch=branch, focus=check)
    if is_pinned:
        if len(cases) > 1:
            raise InputError("holds several cases; name one to pin down", Path(case))
        cost = estimate_pinned(cases[0], steps_to_try(cases[0], from_step, check), setup)
        sentence = f"To sample every step takes {cost}. A rare fault takes more."
    else:
        cost = estimate(cases if setup.agent else [], setup)
        sentence = forecast(cost, setup)
    if setup.agent or given.only_estimate:
        print_cost(cost, sentence, given.only_estimate, given.as_json)
    if given.only_estimate:
        return
    with given.keeping_json_clean():
        if is_pinned:
            results = [asyncio.run(pin_down(cases[0], setup, from_step))]
        else:
            results = asyncio.run(run_cases(cases, setup))
    for result in results:
        if given.as_json:
            print_json(result_line(result))
        else:
            print_replay(result)
    if not (is_green(results) if setup.agent else all(result.passes for result in results)):
        raise typer.Exit(EXIT_FAILED)
