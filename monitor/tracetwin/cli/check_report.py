"""What `check` prints."""

import sys

from tracetwin.support.terminal import console, print_json, printable, warn
from tracetwin_evaluators.audit import Audit
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.suite import Suite
from tracetwin_evaluators.verdict import Outcome, Report, Verdict

_COLUMNS: dict[Outcome, str] = {"pass": "green", "fail": "red", "skip": "dim", "error": "yellow"}


def print_line(conversation: Conversation, report: Report) -> None:
    results = [
        {
            "check": verdict.check,
            "type": verdict.type,
            "outcome": verdict.outcome,
            "reason": verdict.reason,
            "step": verdict.step,
            "evidence": verdict.evidence,
            "signature": verdict.signature,
            "shadow": verdict.shadow,
            "version": verdict.version,
        }
        for verdict in report.verdicts
    ]
    print_json({"id": conversation.id, "passed": report.passed, "results": results})


def describe(verdict: Verdict) -> str:
    """A failure or an error, on one line."""
    subject = verdict.check + " broke" * (verdict.outcome == "error") + " (shadow)" * verdict.shadow
    place = "" if verdict.step is None else f", step {verdict.step}"
    return f"{subject}{place}: {' '.join(verdict.reason.split())}"


def print_failures(conversation: Conversation, report: Report) -> None:
    # Rich takes longer to print a line than the suite takes to judge the conversation.
    lines = [f"  {describe(v)}" for v in report.verdicts if v.outcome in ("fail", "error")]
    if lines:
        heading = f"{'NOTE' if report.passed else 'FAIL'} {' '.join(conversation.id.split())}"
        print(printable("\n".join([heading, *lines, ""])))


def print_totals(suite: Suite, audit: Audit, failed: int) -> None:
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    table.add_column("check", overflow="fold")
    for outcome in _COLUMNS:
        table.add_column(outcome, justify="right")
    for check in suite.checks:
        notes = ["shadow"] * check.shadow + ["not deterministic"] * (not check.deterministic)
        counts = audit.outcomes[check.name]
        table.add_row(
            Text.assemble(check.name, (f" ({', '.join(notes)})" if notes else "", "dim")),
            *(
                Text(f"{counts[outcome]:,}", colour if counts[outcome] else "dim")
                for outcome, colour in _COLUMNS.items()
            ),
        )
    console().print(table)
    total = f"{audit.conversations:,} conversation{'' if audit.conversations == 1 else 's'}"
    console().print(
        f"\n{failed:,} of {total} failed.", style="bold red" if failed else "bold green"
    )


def print_concerns(audit: Audit) -> None:
    sys.stdout.flush()
    for concern in audit.concerns():
        warn(f'warning: check "{concern.check}": {concern.message}')
