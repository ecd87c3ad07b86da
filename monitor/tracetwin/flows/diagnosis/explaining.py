"""The diagnosis that needs no model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from tracetwin.flows.diagnosis.documents import (
    Change,
    Document,
    changes,
    documents,
    indexed,
    undoing,
)
from tracetwin.flows.diagnosis.files import PromptFiles
from tracetwin.flows.diagnosis.locator import query_for
from tracetwin.flows.diagnosis.passages import Passage
from tracetwin.regression.observation import prompt_digest
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.conversation import Conversation, Setup, Step, ToolCall
from tracetwin_evaluators.verdict import Verdict

_RUNNER_UP = 0.6
"""A changed passage is blamed if it is this close to the check, as a share of the closest."""
_MOST_CANDIDATES = 20
_LONGEST_QUOTE = 700


class Place(Struct):
    name: str
    """A file's path, or the part of the trace, such as `system prompt`."""
    line: int
    in_file: bool
    text: str
    change: Literal["removed", "changed", "added"] | None = None
    """What the release did there. The text of a removed line is what it said."""

    def __str__(self) -> str:
        return f"{self.name}:{self.line}" if self.in_file else f"{self.name}, line {self.line}"


class Fix(Struct):
    diff: str
    """Unified. Empty if the model proposed nothing that fits the prompt."""
    status: Literal["untested", "running", "works", "fails", "unproven"]
    note: str


class Diagnosis(Struct):
    why: str
    where: Place | None = None
    restoring: Fix | None = None
    proposed: Fix | None = None
    """A model's, once somebody has asked for it."""


@dataclass(frozen=True)
class Symptom:
    """One failure that stands for its group."""

    check: Check | None
    verdict: Verdict
    conversation: Conversation
    earlier: Setup | None = None
    """What the agent was given when the check passed."""
    released: bool = False
    """The failures began with a new release or prompt, so any changed line is suspect."""

    @property
    def step(self) -> Step | None:
        return None if self.verdict.step is None else self.conversation.steps[self.verdict.step]

    @property
    def tool(self) -> str:
        return self.step.tool if isinstance(self.step, ToolCall) else ""

    def told(self, setup: Setup) -> tuple[Document, ...]:
        tools = {self.tool, *(self.check.tools if self.check else ())}
        return documents(setup, self.step.agent if self.step else None, tools)

    def closest(self, told: tuple[Document, ...]) -> list[tuple[float, Document, Passage]]:
        if self.check is None:
            return []
        locator, owners = indexed(told)
        ranked = locator.ranked(query_for(self.check, self.tool), self.tool)
        return [(score, owners[passage], passage) for score, passage in ranked]


def diagnose(symptom: Symptom, files: PromptFiles) -> Diagnosis:
    what = re.sub(
        r"^[a-z]+ ", lambda word: word[0].title(), symptom.verdict.reason.rstrip(".") + "."
    )
    told = symptom.told(symptom.conversation.setup)
    if not symptom.conversation.setup.prompts:
        told += tuple(files.files)
    if not told:
        return Diagnosis(f"{what} The trace holds no prompt, and `prompt_files` names none.")
    before = symptom.told(symptom.earlier) if symptom.earlier else ()
    pairs = [(old, new) for old in before for new in told if old.name == new.name and old != new]
    changed = [change for pair in pairs for change in changes(*pair)]
    if changed and (blamed := next(_blamed(symptom, before, told, changed), None)):
        change, passage = blamed
        where = _changed_place(change, passage.text, files)
        why = f"{what} A line about this was {where.change} since the check last held."
        return Diagnosis(why, where, _restoring(change, files))
    reworded = [c for c in changed if prompt_digest(c.removed) != prompt_digest(c.added)]
    suspect = reworded[0] if symptom.released and len(reworded) == 1 else None
    if suspect:
        why = f"{what} It began with the only change to the instructions, which seems unrelated."
        where = _changed_place(suspect, suspect.added or suspect.removed, files)
        return Diagnosis(why, where, _restoring(suspect, files))
    for _, document, passage in symptom.closest(told)[:1]:
        why = "The agent was given the rule below, the closest to this check"
        why += (
            ", and it has not changed." if any(passage.text in old.text for old in before) else "."
        )
        return Diagnosis(f"{what} {why}", _place(document, passage.line, passage.text, files))
    return Diagnosis(f"{what} Nothing that the agent was told is clearly about this.")


def _blamed(
    symptom: Symptom,
    before: tuple[Document, ...],
    after: tuple[Document, ...],
    changed: list[Change],
) -> Iterator[tuple[Change, Passage]]:
    """The changes to passages that are about the check, the closest first."""
    candidates = [(*found, True) for found in symptom.closest(before)]
    candidates += [(*found, False) for found in symptom.closest(after)]
    candidates.sort(key=lambda candidate: -candidate[0])
    for score, document, passage, is_old in candidates[:_MOST_CANDIDATES]:
        if score < candidates[0][0] * _RUNNER_UP:
            return
        for change in changed:
            own, other = (change.before, change.after) if is_old else (change.after, change.before)
            lines = change.old if is_old else change.new
            touched = lines and lines.start < passage.last_line and passage.line <= lines.stop
            # A passage that was only moved or wrapped anew says what it said.
            if own == document and touched and _flat(passage.text) not in _flat(other.text):
                yield change, passage


def _changed_place(change: Change, passage: str, files: PromptFiles) -> Place:
    document, lines = change.after, change.after.text.split("\n")
    if added := change.added.strip():
        line = next(at for at in change.new if lines[at].strip()) + 1
        place = _place(document, line, passage if passage in added else added, files)
        place.change = "changed" if change.removed.strip() else "added"
        return place
    # A removed line is found by the last one above it.
    anchor = next((at for at in reversed(range(change.new.start)) if lines[at].strip()), 0)
    removed = change.removed.strip()
    place = _place(document, anchor + 1, passage if passage in removed else removed, files)
    place.line += change.new.start - anchor
    place.change = "removed"
    return place


def _place(document: Document, line: int, text: str, files: PromptFiles) -> Place:
    found = files.find(document, line)
    name, line = found or (document.name, line)
    return Place(name, line, found is not None, text[:_LONGEST_QUOTE])


def _restoring(change: Change, files: PromptFiles) -> Fix:
    note = "This restores what was there before. It has not been replayed."
    return Fix(files.diff(change.after, undoing(change)), "untested", note)


def _flat(text: str) -> str:
    return " ".join(text.split())
