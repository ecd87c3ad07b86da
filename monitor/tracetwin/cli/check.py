from pathlib import Path
from typing import Annotated

import typer

from tracetwin.cli import options
from tracetwin.cli.check_report import print_concerns, print_failures, print_line, print_totals
from tracetwin.cli.inputs import Inputs, privacy_settings
from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.support.junit import write_junit
from tracetwin.support.terminal import EXIT_FAILED
from tracetwin_evaluators.audit import Audit


def check(
    files: options.Files = None,
    suite: options.SuitePath = None,
    source: options.SourceName = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML to this file.")] = None,
    as_json: options.AsJson = False,
) -> None:
    inputs = Inputs(files, source, config, since)
    checks = inputs.suite(suite)
    model = None if all(each.deterministic for each in checks.checks) else inputs.model()
    audit, tests, failed, broke = Audit(checks), [], 0, False
    privacy = privacy_settings(config)
    redactor = Redactor(privacy or PrivacySettings(), b"")
    # Checks see what they see in the daemon.
    for position, conversation in enumerate(map(redactor.alone, inputs.conversations()), 1):
        report = checks.run(conversation, model)
        audit.add(conversation, report)
        failed += not report.passed
        broke |= any(v.outcome == "error" and not v.shadow for v in report.verdicts)
        (print_line if as_json else print_failures)(conversation, report)
        if junit:
            from tracetwin.privacy.reports import public_tests  # Slow to load.

            tests += public_tests(conversation, position, report, checks, privacy)
    if junit:
        write_junit(junit, tests)
    if not as_json:
        print_totals(checks, audit, failed)
    print_concerns(audit)
    inputs.finish()
    if failed or broke:
        raise typer.Exit(EXIT_FAILED)
