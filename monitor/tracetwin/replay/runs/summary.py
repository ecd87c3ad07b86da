"""A run as CI shows it: in a line, in Markdown and as JUnit tests."""

import re
from collections import Counter
from collections.abc import Sequence

from tracetwin.replay.runs.proof import is_green, verdict_on
from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.statistics import Tally, pass_k, spell_pass_k
from tracetwin.replay.settings import ReplaySettings
from tracetwin.support.junit import JUnitCase
from tracetwin_evaluators.verdict import Outcome

_MOST_ROWS = 200
_LONGEST_CELL = 300


def headline(results: Sequence[CaseResult]) -> str:
    statuses = Counter(r.status if r.testable else "could not be tested" for r in results)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    line = f"The gate is {'green' if is_green(results) else 'red'}: {counts}."
    return f"{line} Nothing was proved." if _is_empty_handed(results) else line


def _is_empty_handed(results: Sequence[CaseResult]) -> bool:
    return not is_green(results) and all(r.green for r in results if r.testable)


def findings(results: Sequence[CaseResult], settings: ReplaySettings) -> list[str]:
    """What was spent, and then what was shown of each check."""
    runs = sum(len(result.attempts) for result in results)
    lines = [f"{runs:,} run{'s' * (runs != 1)} of the agent."]
    if settings.repeats:  # pass^k needs counts that didn't depend on the outcomes.
        lines = [spell_pass_k(pass_k([Tally(r.passes, len(r.attempts)) for r in results]))]
    if assumed := sum(result.assumed for result in results):
        answers = sum(len(attempt.trace) for result in results for attempt in result.counted)
        lines.append(f"The twin assumed {assumed:,} of its {answers:,} answers.")
    for check in sorted({proof.check for result in results for proof in result.evidence}):
        proof = verdict_on(check, results, settings)
        if proof.failures:
            lines.append(f"{check} is not fixed: {proof.summary}.")
        elif any(r.fails(check) for r in results if r.testable and not (r.green or r.evidence)):
            lines.append(f"{check} is not fixed: a guard fails it.")
        elif proof.status == "fixed":
            lines.append(f"{check} is fixed: {proof.summary}.")
        else:
            lines.append(f"{check} is not proved fixed.")
    return lines


def markdown(results: Sequence[CaseResult], settings: ReplaySettings) -> str:
    layers = Counter(r.source for result in results for a in result.attempts for r in a.trace)
    spent, *shown = findings(results, settings)
    lines = [f"## {headline(results)}", "", spent, ""]
    lines += [*(f"- {code(line)}" for line in shown), ""] if shown else []
    if layers:
        counts = ", ".join(f"{count} {layer}" for layer, count in layers.most_common())
        lines += [f"The twin's answers: {counts}.", ""]
    # A guard that passed every time is no news.
    rows = sorted((r for r in results if r.status != "passed" or r.reason), key=lambda r: r.green)
    if rows:
        lines += ["| Case | Status | Passed | Why |", "|---|---|---|---|"]
    lines += [
        f"| {code(r.case)} | {r.status} | {r.passes}/{len(r.counted)} | {code(r.reason)} |"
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
    """An inconclusive case is an error, since CI systems count a skipped test as green.

    So one that could not be tested is skipped only where others were.
    """
    is_empty_handed = _is_empty_handed(results)

    def outcome(result: CaseResult) -> Outcome:
        if (result.shadow and is_green(results)) or not (result.testable or is_empty_handed):
            return "skip"
        return "pass" if result.green else "error" if result.status == "inconclusive" else "fail"

    return [
        JUnitCase("gate", r.case, outcome(r), f"{r.status}: {r.reason}", r.reason) for r in results
    ]
