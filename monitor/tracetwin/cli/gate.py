import asyncio
from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli.inputs import privacy_settings
from tracetwin.cli.replay_inputs import RunOptions, with_run_options
from tracetwin.cli.replay_report import print_cost, print_status
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.runs.cost import estimate, forecast
from tracetwin.replay.runs.history import History, result_line
from tracetwin.replay.runs.proof import is_green
from tracetwin.replay.runs.publishing import without_callers
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.summary import findings, headline, junit_cases, markdown
from tracetwin.support.junit import write_junit
from tracetwin.support.terminal import EXIT_FAILED, print_json, printable, warn
from tracetwin_evaluators.errors import InputError, file_errors


@with_run_options
def gate(
    given: RunOptions,
    dataset: Annotated[
        Path, typer.Argument(help="A dataset.yaml or its folder, or a file or folder of cases.")
    ],
    parallel: Annotated[int | None, typer.Option(min=1, help="Conversations at a time.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only the cases with this tag.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML to this file.")] = None,
    summary: Annotated[Path | None, typer.Option(help="Write Markdown to this file.")] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Have the model propose fixes, and replay them.")
    ] = False,
) -> None:
    with given.keeping_json_clean():
        cases, setup = given.load_cases(dataset)
    if setup.agent is None:
        raise InputError(
            'there is no agent to test; add one under "agents", or pass --agent', dataset
        )
    if fix and setup.model is None:
        raise InputError('--fix needs a "model" in the dataset or the config', dataset)
    if tag and not (cases := [case for case in cases if set(case.tags) & set(tag)]):
        raise InputError(f"no case has the tag {' or '.join(tag)}", dataset)
    setup = given.applied_to(setup, parallel)
    cost = estimate(cases, setup)
    print_cost(cost, forecast(cost, setup), given.only_estimate, given.as_json)
    if given.only_estimate:
        return
    runs = History(given.history)
    runs.prepared()  # Better to fail now than after the run.
    with given.keeping_json_clean():
        results = asyncio.run(
            run_cases(cases, setup, on_result=None if given.as_json else print_status)
        )
    kept = runs.record(results)
    if given.as_json:
        for result in results:
            print_json(result_line(result))
    is_red, diagnosis = not is_green(results), ""
    if is_red:
        from tracetwin.diagnosis.runs import as_markdown, as_text, diagnose_run

        with given.keeping_json_clean():
            groups = diagnose_run(cases, results, setup, ask_model=fix)
            print(as_text(groups), end="")
        diagnosis = as_markdown(groups)
    lines = ["", headline(results), *findings(results, setup.limits), f"Kept as {kept}"]
    (warn if given.as_json else print)(printable("\n".join(lines)))
    if junit or summary:
        privacy = (
            privacy_settings(given.config)
            if given.source
            else load_dataset(dataset).settings.privacy
        )
        public, diagnosis = without_callers(cases, results, diagnosis, setup.suite, privacy)
        if junit:
            write_junit(junit, junit_cases(public))
        if summary:
            _write_summary(summary, markdown(public, setup.limits) + diagnosis)
    if is_red:
        raise typer.Exit(EXIT_FAILED)


def _write_summary(path: Path, text: str) -> None:
    with file_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
