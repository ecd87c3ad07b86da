"""A run as CI shows it: in a line, in Markdown and as JUnit tests."""

import re
from collections import Counter
from collections.abc import Sequence

from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.statistics import Tally, pass_k, spell_pass_k
from tracetwin.support.junit import JUnitCase
from tracetwin_evaluators.verdict import Outcome

_MOST_ROWS = 200
_LONGEST_CELL = 300


def headline(results: Sequence[CaseResult]) -> str:
    statuses = Counter(result.status for result in results)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    colour = "green" if all(result.green for result in results) else "red"
    return f"The gate is {colour}: {counts}."


def reliability(results: Sequence[CaseResult]) -> str:
    return spell_pass_k(pass_k([Tally(r.passes, len(r.attempts)) for r in results]))


def markdown(results: Sequence[CaseResult]) -> str:
    layers = Counter(r.source for result in results for a in result.attempts for r in a.trace)
    lines = [f"## {headline(results)}", "", reliability(results), ""]
    if layers:
        counts = ", ".join(f"{count} {layer}" for layer, count in layers.most_common())
        lines += [f"The twin's answers: {counts}.", ""]
    # A guard that passed is no news.
    rows = sorted((r for r in results if r.status != "passed"), key=lambda result: result.green)
    if rows:
        lines += ["| Case | Status | Passed | Why |", "|---|---|---|---|"]
    lines += [
        f"| {code(r.case)} | {r.status} | {r.passes}/{len(r.attempts)} | {code(r.reason)} |"
        for r in rows[:_MOST_ROWS]
    ]
    if len(rows) > _MOST_ROWS:
        lines += ["", f"And {len(rows) - _MOST_ROWS} more."]
    return "\n".join(lines).rstrip() + "\n"


def code(text: str, longest: int = _LONGEST_CELL) -> str:
    """A line of Markdown code, in which links, mentions and HTML stay text."""
    text = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())[:longest]
    # No escape keeps a cell whole in every renderer, so look-alikes stand in.
    return f"`{text.replace('`', 'ˋ').replace('|', '¦')}`" if text else ""


def junit_cases(results: Sequence[CaseResult]) -> list[JUnitCase]:
    """An inconclusive case is an error, since CI systems count a skipped test as green."""

    def outcome(result: CaseResult) -> Outcome:
        return "pass" if result.green else "error" if result.status == "inconclusive" else "fail"

    return [JUnitCase("gate", r.case, outcome(r), f"{r.status}: {r.reason}") for r in results]
