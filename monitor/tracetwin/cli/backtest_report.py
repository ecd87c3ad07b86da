"""What `backtest` prints."""

from rich.text import Text

from tracetwin.regression.backtest import Backtest
from tracetwin.regression.incidents import Detection
from tracetwin.regression.wording import RESOLUTIONS, detection_json, figures, headline, moment
from tracetwin.support.terminal import console, print_json, printable


def print_lines(result: Backtest) -> None:
    for first, *later in result.by_subject():
        print_json(_line(result, first) | {"later": [_line(result, other) for other in later]})


def print_report(result: Backtest) -> None:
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
