"""What `backtest` prints."""

from rich.text import Text

from tracetwin.regression.backtest import Backtest
from tracetwin.regression.findings import CHECK_KINDS, Finding
from tracetwin.regression.wording import RESOLUTIONS, figures, headline, moment
from tracetwin.support.terminal import console, print_json, printable


def print_lines(result: Backtest) -> None:
    for first, *later in result.by_subject():
        print_json(_line(result, first) | {"later": [_line(result, other) for other in later]})


def print_report(result: Backtest) -> None:
    for finding in result.findings:
        shadow = " (in shadow, so it would not have paged)" if result.is_shadow(finding) else ""
        console().print(Text.assemble((printable(headline(finding)), "bold red"), (shadow, "dim")))
        rows = [
            ("Began at", _place(result, finding.began)),
            ("Opened at", _place(result, finding.opened)),
            *figures(finding.kind, finding.before, finding.after, finding.suspects),
        ]
        if finding.resolved and finding.resolution:
            place = _place(result, finding.resolved)
            rows.append(("Resolved at", f"{place}: {RESOLUTIONS[finding.resolution]}"))
        for label, text in rows:
            console().print(
                Text.assemble((f"  {label:18}", "dim"), printable(text)), soft_wrap=True
            )
        console().print()
    count = len(result.findings)
    console().print(
        f"{count or 'No'} incident{'' if count == 1 else 's'} in {len(result.conversations):,} "
        f"conversations, with thresholds set for {result.per_month:,.0f} a month."
    )


def _line(result: Backtest, finding: Finding) -> dict[str, object]:
    began, began_at = result.conversations[finding.began - 1]
    opened, opened_at = result.conversations[finding.opened - 1]
    return {
        "check": finding.subject if finding.kind in CHECK_KINDS else None,
        "tool": finding.subject if finding.kind == "tool_unused" else None,
        "kind": finding.kind,
        "conversation": opened,
        "summary": headline(finding),
        "shadow": result.is_shadow(finding),
        "opened_at": opened_at,
        "began": began,
        "began_at": began_at,
        "resolved": finding.resolved and result.conversations[finding.resolved - 1][0],
        "before": finding.before.to_json(),
        "after": finding.after.to_json(),
        "suspects": [suspect.to_json() for suspect in finding.suspects],
    }


def _place(result: Backtest, sequence: int) -> str:
    name, at = result.conversations[sequence - 1]
    return f"{name} (number {sequence:,}{f', {moment(at)}' if at else ''})"
