import typer
from rich.text import Text

from tracetwin.cli import options
from tracetwin.cli.check_report import print_concerns
from tracetwin.cli.inputs import Inputs
from tracetwin.regression.backtest import Backtest, run_backtest
from tracetwin.regression.incidents import Detection
from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.wording import RESOLUTIONS, detection_json, figures, headline, moment
from tracetwin.support.terminal import EXIT_FAILED, console, print_json, printable


def backtest(
    files: options.Files = None,
    suite: options.SuitePath = None,
    source: options.SourceName = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    as_json: options.AsJson = False,
) -> None:
    inputs = Inputs(files, source, config, since)
    checks = inputs.suite(suite)
    settings = inputs.source.detection if inputs.source else DetectionSettings()
    result = run_backtest(inputs.redacted(), checks, settings, inputs.model())
    (_print_lines if as_json else _print_report)(result)
    print_concerns(result.audit)
    inputs.finish()
    if not all(map(result.is_shadow, result.detections)):
        raise typer.Exit(EXIT_FAILED)


def _print_lines(result: Backtest) -> None:
    for first, *later in result.by_subject():
        print_json(_line(result, first) | {"later": [_line(result, other) for other in later]})


def _print_report(result: Backtest) -> None:
    for detection in result.detections:
        shadow = " (in shadow, so it would not have paged)" if result.is_shadow(detection) else ""
        console().print(
            Text.assemble((printable(headline(detection)), "bold red"), (shadow, "dim"))
        )
        rows = [
            ("Began at", _place(result, detection.began)),
            ("Opened at", _place(result, detection.opened)),
            *figures(detection),
        ]
        if detection.resolved and detection.resolution:
            place = _place(result, detection.resolved)
            rows.append(("Resolved at", f"{place}: {RESOLUTIONS[detection.resolution]}"))
        for label, text in rows:
            console().print(
                Text.assemble((f"  {label:18}", "dim"), printable(text)), soft_wrap=True
            )
        console().print()
    count = len(result.detections)
    console().print(
        f"{count or 'No'} incident{'' if count == 1 else 's'} in {len(result.conversations):,} "
        f"conversations, with thresholds set for {result.per_month:,.0f} a month."
    )


def _line(result: Backtest, detection: Detection) -> dict[str, object]:
    began, began_at = result.conversations[detection.began - 1]
    opened, opened_at = result.conversations[detection.opened - 1]
    return {
        **detection_json(detection),
        "conversation": opened,
        "shadow": result.is_shadow(detection),
        "opened_at": opened_at,
        "began": began,
        "began_at": began_at,
        "resolved": detection.resolved and result.conversations[detection.resolved - 1][0],
    }


def _place(result: Backtest, sequence: int) -> str:
    name, at = result.conversations[sequence - 1]
    return f"{name} (number {sequence:,}{f', {moment(at)}' if at else ''})"
