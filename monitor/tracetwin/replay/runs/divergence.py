"""Lines a replay up with its recording."""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest

from tracetwin.replay.runs.results import Divergence
from tracetwin_evaluators.conversation import Message, Step, ToolCall
from tracetwin_evaluators.values import key


def align(original: Sequence[Step], replay: Sequence[Step]) -> list[tuple[int | None, int | None]]:
    """Every step of both in order, paired where they are the same."""
    matcher = SequenceMatcher(
        None, [*map(_identity, original)], [*map(_identity, replay)], autojunk=False
    )
    rows: list[tuple[int | None, int | None]] = []
    for change, start, end, replay_start, replay_end in matcher.get_opcodes():
        left, right = range(start, end), range(replay_start, replay_end)
        if change == "equal":
            rows += zip(left, right, strict=True)
        else:
            rows += [*zip_longest(left, ()), *zip_longest((), right)]
    return rows


def first_divergence(original: Sequence[Step], replay: Sequence[Step]) -> Divergence | None:
    for index, (before, after) in enumerate(zip_longest(original, replay)):
        if before is None or after is None or _identity(before) != _identity(after):
            return Divergence(None if before is None else index, None if after is None else index)
    return None


def _identity(step: Step) -> Hashable:
    if isinstance(step, Message):
        return step.role, tuple(step.content.casefold().split())
    if isinstance(step, ToolCall):
        return "call", step.tool, key(step.args)
    return "handoff", step.to_agent
