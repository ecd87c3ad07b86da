"""The diagnosis that needs no model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from tracetwin.diagnosis.documents import (
    Change,
    Document,
    changes,
    documents,
    indexed,
    undoing,
)
from tracetwin.diagnosis.files import PromptFiles
from tracetwin.diagnosis.passages import Passage
from tracetwin.regression.observation import prompt_digest
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.conversation import Conversation, Setup, Step, ToolCall
from tracetwin_evaluators.verdict import Verdict

_RUNNER_UP = 0.6
"""A changed passage is blamed if it is this close to the check, as a share of the closest."""
_MOST_CANDIDATES = 20
_MOST_VERSIONS = 10
_LONGEST_QUOTE = 700


class Place(Struct):
    name: str
    """A file's path, or the part of the trace, such as `system prompt`."""
    line: int
    in_file: bool
    text: str
    change: Literal["removed", "changed", "added", "missing"] | None = None
    """What the release did there. The text of a removed line is what it said.

    A missing line is one of another version of the prompt, and its place is in that version.
    """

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
    others: Sequence[Setup] = ()
    """What the agent was given in other conversations."""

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
        ranked = locator.about(self.check, self.tool)
        return [(score, owners[passage], passage) for score, passage in ranked]

    def governing(self, told: tuple[Document, ...]) -> tuple[Document, Passage] | None:
        locator, owners = indexed(told)
        passage = locator.governing(self.check, self.tool) if self.check else None
        return (owners[passage], passage) if passage else None


def diagnose(symptom: Symptom, files: PromptFiles) -> Diagnosis:
    what = _sentence(symptom.verdict.reason)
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
    if missing := next(_missing(symptom, told, files), None):
        where, change = missing
        why = f"{what} The prompt holds no such rule, but another version of it has the line below."
        note = "This brings that line in. It has not been replayed."
        return Diagnosis(why, where, replace(_restoring(change, files), note=note))
    if governing := symptom.governing(told):
        document, passage = governing
        why = "The agent was given the rule below, the closest to this check"
        why += (
            ", and it has not changed." if any(passage.text in old.text for old in before) else "."
        )
        return Diagnosis(f"{what} {why}", _place(document, passage.line, passage.text, files))
    return Diagnosis(f"{what} The prompt holds no rule that is clearly about this.")


def _sentence(reason: str) -> str:
    """Capitalised, unless it starts with a name such as a tool's."""
    return re.sub(r"^[a-z]+ ", lambda word: word[0].title(), reason.rstrip(".") + ".")


def _missing(
    symptom: Symptom, told: tuple[Document, ...], files: PromptFiles
) -> Iterator[tuple[Place, Change]]:
    """The rule as other versions of a prompt state it, where this one has dropped it."""
    present = symptom.governing(told)
    recorded = dict.fromkeys(each for setup in symptom.others for each in symptom.told(setup))
    for prompt in (document for document in told if document.is_prompt):
        versions = [*files.versions(prompt), *(d for d in recorded if d.name == prompt.name)]
        for version in versions[:_MOST_VERSIONS]:
            found = symptom.governing(tuple(version if d == prompt else d for d in told))
            # A rule that only the present prompt has is the same one in other words.
            is_reworded = present and present[0] == prompt and not _holds(version, present[1])
            if not found or found[0] != version or is_reworded or _holds(prompt, found[1]):
                continue
            passage = found[1]
            for change in changes(version, prompt):
                if _overlap(change.old, passage):
                    place = _place(version, passage.line, passage.text, files)
                    if not place.in_file:
                        place.name = f"{version.name} in another conversation"
                    yield replace(place, change="missing"), change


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
    # A new line on the subject makes its words less rare, which lowers every score of that version.
    best = {old: score for score, _, p, old in candidates if p.text == candidates[0][2].text}
    for score, document, passage, is_old in candidates[:_MOST_CANDIDATES]:
        if score < best.get(is_old, candidates[0][0]) * _RUNNER_UP:
            continue
        for change in changed:
            own, other = (change.before, change.after) if is_old else (change.after, change.before)
            touched = _overlap(change.old if is_old else change.new, passage)
            # A passage that was only moved or wrapped anew says what it said.
            if own == document and touched and not _holds(other, passage):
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


def _overlap(lines: range, passage: Passage) -> bool:
    return bool(lines) and lines.start < passage.last_line and passage.line <= lines.stop


def _holds(document: Document, passage: Passage) -> bool:
    """Anywhere, and however it is wrapped."""
    return " ".join(passage.text.split()) in " ".join(document.text.split())
