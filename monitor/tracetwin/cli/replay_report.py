"""What `replay` and `gate` print."""

from collections import defaultdict

import typer

from tracetwin.cli.show import row, step_lines
from tracetwin.replay.runs.cost import Cost
from tracetwin.replay.runs.results import Attempt, CaseResult
from tracetwin.support.terminal import print_json, printable, warn

_MADE_UP = {
    "branch": "the branch's line",
    "default": "a default",
    "similar": "from a similar call",
    "chosen": "chose from new options",
    "corrected": "objected to a value",
    "assumed": "a guess",
    "unknown": "didn't know",
}


def print_cost(cost: Cost, sentence: str, is_all: bool, as_json: bool) -> None:
    """`is_all` is whether the cost is all that was asked for."""
    if is_all and as_json:
        print_json(cost)
    else:
        (print if is_all else warn)(sentence)


def print_status(result: CaseResult) -> None:
    marks = [f"(branch at turn {result.branch.turn})"] if result.branch else []
    marks += [f"({result.assumed} assumed)"] * bool(result.assumed)
    name = " ".join([result.case, *marks, *["(in shadow)"] * result.shadow])
    line = f"{result.status:<12} {name}  {' '.join(result.reason.split())}"
    print(printable(line.rstrip()), flush=True)


def print_replay(result: CaseResult) -> None:
    attempt = result.worst_attempt
    notes = _notes(attempt)
    for pinned in result.steps:
        if pinned.decides:
            notes[pinned.step].insert(0, "this step decides")
    for index, step in enumerate(attempt.conversation.steps):
        lines = step_lines(str(index), step, full=False)
        lines += [row("", "", f"^ {note}", bold=True) for note in notes.get(index, ())]
        typer.echo("\n".join(lines))
    for note in notes.get(None, ()):
        print(printable(note))
    if caller := attempt.caller:
        ending = f"{attempt.completion}; the caller: {caller.ending}".replace("_", " ")
        print(f"\n{ending.capitalize()}, frustration {caller.frustration:.1f}.")
    if result.steps:
        print("", *(f"From step {pinned.step}: {pinned}" for pinned in result.steps), sep="\n")
    if not result.green:
        for proof in result.evidence:
            print(printable(f"{proof.check}: {proof.summary}"))
    print_status(result)


def _notes(attempt: Attempt) -> dict[int | None, list[str]]:
    """By step. None holds what concerns the whole conversation."""
    notes = defaultdict[int | None, list[str]](list)
    if attempt.divergence and attempt.divergence.replay is not None:
        notes[attempt.divergence.replay].append("here it first differs from the recording")
    for step, source in attempt.sources.items():
        notes[step].append(f"twin: {source}")
    utterances = attempt.caller.utterances if attempt.caller else []
    for (step, _), said in zip(attempt.conversation.messages("user"), utterances, strict=False):
        if said.origin in _MADE_UP:
            notes[step].append(f"caller: {_MADE_UP[said.origin]}")
        if said.intended:
            notes[step].append(f"misheard; the caller said: {said.intended}")
    for v in attempt.report.verdicts:
        if v.outcome in ("fail", "error"):
            notes[v.step].append(f"{v.outcome.upper()} {v.check}: {v.reason}")
    return notes
