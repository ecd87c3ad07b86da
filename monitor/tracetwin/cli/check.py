from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli.arguments import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigPath,
    Files,
    Since,
    SourceName,
    SuitePath,
)
from tracetwin.support.terminal import EXIT_FAILED


def check(
    files: Files = None,
    suite: SuitePath = None,
    source: SourceName = None,
    config: ConfigPath = DEFAULT_CONFIG,
    since: Since = None,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a suite on conversations. Exits with 1 if a check fails or breaks."""
    from tracetwin.cli.check_report import print_concerns, print_failures, print_line, print_totals
    from tracetwin.cli.inputs import Inputs
    from tracetwin_evaluators.audit import Audit

    if junit:
        from tracetwin.support.junit import cases_of, write_junit

    inputs = Inputs(files, source, config, since)
    checks = inputs.suite(suite)
    model = None if all(each.deterministic for each in checks.checks) else inputs.model()
    audit, tests, failed, broke = Audit(checks), [], 0, False
    for conversation in inputs.conversations():
        report = checks.run(conversation, model)
        audit.add(conversation, report)
        failed += not report.passed
        broke |= any(v.outcome == "error" and not v.shadow for v in report.verdicts)
        (print_line if as_json else print_failures)(conversation, report)
        if junit:
            tests += cases_of(conversation.id, report)
    if junit:
        write_junit(junit, tests)
    if not as_json:
        print_totals(checks, audit, failed)
    print_concerns(audit)
    inputs.finish()
    if failed or broke:
        raise typer.Exit(EXIT_FAILED)
