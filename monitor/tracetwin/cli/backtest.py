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


def backtest(
    files: Files = None,
    suite: SuitePath = None,
    source: SourceName = None,
    config: ConfigPath = DEFAULT_CONFIG,
    since: Since = None,
    as_json: AsJson = False,
) -> None:
    """Show the incidents that a history would have opened. Exits with 1 if any would have paged."""
    from tracetwin.cli.backtest_report import print_lines, print_report
    from tracetwin.cli.check_report import print_concerns
    from tracetwin.cli.inputs import Inputs
    from tracetwin.regression.backtest import backtest
    from tracetwin.regression.settings import DetectionSettings

    inputs = Inputs(files, source, config, since)
    checks = inputs.suite(suite)
    settings = inputs.source.detection if inputs.source else DetectionSettings()
    result = backtest(inputs.conversations(), checks, settings, inputs.model())
    (print_lines if as_json else print_report)(result)
    print_concerns(result.audit)
    inputs.finish()
    if not all(map(result.is_shadow, result.detections)):
        raise typer.Exit(EXIT_FAILED)
