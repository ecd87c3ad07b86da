"""Finds each utterance among the steps that the models' spans gave, or its place between them."""

import re
from bisect import bisect_right
from datetime import UTC, datetime
from itertools import accumulate

from msgspec.structs import replace

from tracetwin_connectors.voice.speech import CallSpan, CallTree, HeardUtterance
from tracetwin_evaluators.conversation import Message, Step, ToolCall

Woven = list[tuple[Step, HeardUtterance | None]]

_LOOK_AHEAD = 12
_LONGEST_COMPARED = 5000
_ALIKE = 0.6
_UNSPOKEN = re.compile(r"[\W_]+")
_BEGINNING = datetime.min.replace(tzinfo=UTC)


def weave(
    steps: list[Step], utterances: list[HeardUtterance], tree: CallTree, is_realtime: bool
) -> Woven:
    """Every step and utterance once, in order. One that has no words is a message without any."""
    loose: Woven = []
    if is_realtime:  # Its calls were placed among messages that have no times.
        loose = [(step, None) for step in steps if _is_timed_call(step)]
        steps = [step for step in steps if not _is_timed_call(step)]
    matcher = _Matcher(steps, tree)
    added: Woven = [
        (Message(role=said.role, content=said.text, span_id=said.span.id), said)
        for said in sorted(utterances, key=lambda said: said.start)
        if not matcher.claim(said)
    ]
    known = [(step, matcher.voiced.get(index)) for index, step in enumerate(steps)]
    # The order of the known steps stands, though a preamble is heard after its call has begun.
    times = list(accumulate(map(_time, known), max))
    lacks_the_caller = is_realtime and not any(
        type(step) is Message and step.role == "user" for step in steps
    )
    before: dict[int, Woven] = {}
    for pair in sorted(added + loose, key=_time):
        index = bisect_right(times, _time(pair))
        # A history that lacks the caller has the calls that they asked for, with no times.
        if lacks_the_caller and pair[1] and pair[1].role == "user":
            while index and type(steps[index - 1]) is ToolCall:
                index -= 1
        before.setdefault(index, []).append(pair)
    woven = [each for index, pair in enumerate(known) for each in (*before.get(index, ()), pair)]
    return woven + before.get(len(known), [])


def _is_timed_call(step: Step) -> bool:
    return type(step) is ToolCall and step.span_id is not None


def _time(pair: tuple[Step, HeardUtterance | None]) -> datetime:
    step, said = pair
    return (said.place or said.start) if said else step.started_at or _BEGINNING


class _Matcher:
    def __init__(self, steps: list[Step], tree: CallTree) -> None:
        self._messages = [(i, step) for i, step in enumerate(steps) if type(step) is Message]
        self._models = [
            tree.nearest(step.span_id, "model") if step.role == "assistant" else None
            for _, step in self._messages
        ]
        self._made_by = {model: at for at, model in enumerate(self._models) if model}
        self._left = [letters_of(step.content) for _, step in self._messages]
        """What no utterance has accounted for yet, of each message."""
        self._next = 0
        self._is_in_step = True
        """Whether the utterance before was found, so that the next message is likely this one."""
        self._open: dict[str, int] = {}
        """Each side's latest message, which may be spoken a sentence at a time."""
        self.voiced: dict[int, HeardUtterance] = {}
        """By step index."""

    def claim(self, said: HeardUtterance) -> bool:
        letters = letters_of(said.text)
        at = self._find(said, letters)
        self._is_in_step = at is not None
        if at is None:
            return False
        index, message = self._messages[at]
        left = self._left[at]
        self._left[at] = left.replace(letters, "", 1) if letters in left else left[len(letters) :]
        self._open[said.role], self._next = at, max(self._next, at + 1)
        if first := self.voiced.get(index):
            self.voiced[index] = replace(
                said if said.role == "user" else first,
                start=first.start,
                start_margin=first.start_margin,
                end=said.end,
                end_margin=said.end_margin,
                interrupted=said.interrupted,
            )
            return True
        self.voiced[index] = said
        if said.interrupted and letters and left.startswith(letters) and left != letters:
            message.content = said.text
        return True

    def _find(self, said: HeardUtterance, letters: str) -> int | None:
        own = self._made_by.get(said.model) if said.model else None
        if own is not None and self._messages[own][0] not in self.voiced:
            return own
        ahead = self._ahead(said)
        if not letters:
            is_next = self._is_in_step and said.role == "user" and ahead[:1] == [self._next]
            return self._next if is_next else None
        last = self._open.get(said.role)
        if last is not None and not self._is_past(last, said):
            ahead.insert(0, last)
        for fits in (_is_within, _is_alike):
            if (
                at := next((at for at in ahead if fits(letters, self._left[at])), None)
            ) is not None:
                return at
        return None

    def _is_past(self, at: int, said: HeardUtterance) -> bool:
        """Whether the other side has since had a turn that ended this message."""
        return self._next > at + (1 if said.role == "user" else 2)

    def _ahead(self, said: HeardUtterance) -> list[int]:
        """The messages of its role that it can be, going by when the models were called."""
        found: list[int] = []
        for at in range(self._next, min(self._next + _LOOK_AHEAD, len(self._messages))):
            model: CallSpan | None = self._models[at]
            if model and model.start > (said.end or said.span.end):
                break
            if model and said.role == "user" and model.start < said.start:
                found.clear()
            elif self._messages[at][1].role == said.role:
                found.append(at)
        return found


def letters_of(text: str) -> str:
    return _UNSPOKEN.sub("", text[:_LONGEST_COMPARED]).casefold()


def _is_within(spoken: str, written: str) -> bool:
    return spoken in written


def _is_alike(spoken: str, written: str) -> bool:
    """Text is rewritten for speech: numbers are spelled out, and markup is dropped."""
    one, other = _trigrams(spoken), _trigrams(written)
    return bool(one and other) and len(one & other) >= _ALIKE * max(
        len(one) / 2, min(len(one), len(other))
    )


def _trigrams(letters: str) -> set[str]:
    return {letters[start : start + 3] for start in range(len(letters) - 2)}
