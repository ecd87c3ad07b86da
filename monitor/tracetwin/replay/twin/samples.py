"""Short runs of other conversations' tool calls, which show a twin what its recording doesn't."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import Any

from tracetwin.replay.twin.calls import Call, episode_of
from tracetwin.replay.twin.refusals import is_prose
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.options import Options
from tracetwin_evaluators.tools.effects import Declarations, ToolEffects
from tracetwin_evaluators.values import key, rewritten

_CANDIDATES = 5
_WAYS_TO_REFUSE = 4
_LARGEST = 12_000
"""Characters in one sample."""
_FOR_PROSE = "(text that was left out)"

Lesson = tuple[str, str, Hashable]
"""A tool, what is shown of it, and the words of the refusal or the read that follows it."""


class SampleCall(Options):
    tool: str
    args: Any = None
    result: Any = None
    error: str | None = None


class ToolSample(Options):
    """Tool calls of another conversation, in their order."""

    day: date | None = None
    calls: list[SampleCall]

    def as_conversation(self) -> Conversation:
        steps = [ToolCall(call.tool, call.args, call.result, call.error) for call in self.calls]
        started = datetime.combine(self.day, time(), UTC) if self.day else None
        return Conversation("", list(steps), started_at=started)


def as_traffic(samples: Iterable[ToolSample]) -> list[Conversation]:
    """For a library. Many cases carry the same sample, which is no further evidence."""
    return [each.as_conversation() for each in {key(s.model_dump()): s for s in samples}.values()]


class Excerpt:
    """Some calls of a conversation, with every write up to the last, so that it stays true."""

    def __init__(self, source: "Lessons", positions: set[int]) -> None:
        self.conversation, self._source, self._positions = source.conversation, source, positions

    @cached_property
    def sample(self) -> ToolSample:
        calls, writes = self._source.calls[: max(self._positions) + 1], self._source.writes
        named = {mark for at in self._positions for mark in calls[at].marks.values()}
        kept = []
        for at, call in reversed(list(enumerate(calls))):
            shown = named.intersection(mark for mark, _ in call.shown)
            if at in self._positions or writes(call.tool):
                kept.append(call)
            elif shown and writes(calls[-1].tool):  # Where the write's values came from.
                kept.append(call)
                named -= shown
        return ToolSample(day=calls[0].day, calls=[_without_prose(call) for call in kept[::-1]])

    @cached_property
    def size(self) -> int:
        return len(key(self.sample.model_dump()))


def _without_prose(call: Call) -> SampleCall:
    """What an agent wrote up of a caller's story teaches nothing, and is theirs."""
    prose = {value for value in call.fields.values() if is_prose(value)}
    args, result = rewritten(
        [call.args, call.result], lambda _, leaf: _FOR_PROSE if leaf in prose else leaf
    )
    return SampleCall(tool=call.tool, args=args, result=result, error=call.error)


class Lessons:
    """What one conversation shows of its tools."""

    def __init__(self, conversation: Conversation, declared: Declarations) -> None:
        self.conversation = conversation
        self.calls = [call for call in episode_of(conversation) if not call.is_outage]
        self.writes = ToolEffects.of([conversation], declared).writes

    def __iter__(self) -> Iterator[tuple[Lesson, set[int]]]:
        last_write = -1
        read_at: dict[Hashable, int] = {}
        for at, call in enumerate(self.calls):
            is_write = self.writes(call.tool)
            if call.is_refusal or (call.is_empty and not is_write):
                words = call.error_text if call.is_refusal else ""
                yield (call.tool, "refusal", re.sub(r"\S*[\d@]\S*", "", words)[:40]), {at}
            elif is_write or last_write < 0:
                yield (call.tool, "result", None), {at}
            elif call.is_list:
                yield (call.tool, "rows", None), {at}
            if is_write:
                last_write = at if call.went_through else last_write
                continue
            if read_at.get(call.key, at) < last_write:
                lesson = (self.calls[last_write].tool, "effect", call.tool)
                yield lesson, {read_at[call.key], at}
            read_at[call.key] = at


class SampleCollector:
    """Reads traffic once, and keeps a few excerpts for each thing that it shows of a tool."""

    def __init__(self, declared: Declarations) -> None:
        self._declared = declared
        self._excerpts: dict[Lesson, list[Excerpt]] = defaultdict(list)
        self._refusals: dict[str, set[Hashable]] = defaultdict(set)

    def add(self, conversation: Conversation) -> None:
        lessons = Lessons(conversation, self._declared)
        for lesson, positions in dict(reversed(list(lessons))).items():
            tool, kind, words = lesson
            if kind == "refusal" and len(self._refusals[tool]) < _WAYS_TO_REFUSE:
                self._refusals[tool].add(words)
            is_wanted = kind != "refusal" or words in self._refusals[tool]
            if is_wanted and len(self._excerpts[lesson]) < _CANDIDATES:
                self._excerpts[lesson].append(Excerpt(lessons, positions))

    def lacking_in(self, recording: Conversation | None) -> Iterator[list[Excerpt]]:
        """For each thing that a recording doesn't show, the excerpts that do, shortest first."""
        own = dict(iter(Lessons(recording, self._declared))) if recording else {}
        for lesson, excerpts in self._excerpts.items():
            has_rows = lesson[1] == "rows" and (lesson[0], "result", None) in self._excerpts
            if lesson not in own and not has_rows:
                yield sorted((e for e in excerpts if e.size <= _LARGEST), key=lambda e: e.size)
