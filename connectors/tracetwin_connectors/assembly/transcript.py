"""Lines up the history of each model call with what is known, so that only the new is added."""

from collections.abc import Sequence
from datetime import datetime
from difflib import SequenceMatcher

from msgspec import Struct

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.steps import OpenCalls
from tracetwin_connectors.assembly.tree import Exchange, TracedTurn
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.failures import is_placeholder, is_provisional

_LOOK_BACK = 200
_MAX_COMPARISONS = 250_000


class TranscriptEntry(Struct, eq=False):
    """A step of the conversation, with what is known of where it came from."""

    step: Message | ToolCall
    kind: str
    key: int
    """Its item's key in `Contents`."""
    at: datetime
    """When it happened, or else when it was first seen."""
    turn: TracedTurn
    exchange: Exchange | None = None
    """The call that produced it, unless it is known only from a history."""
    request: object = None
    """Shared by the calls of one response."""
    is_live: bool = False
    """A user's message that a model call was made to answer."""
    is_echoed: bool = False
    """A history has shown it."""
    is_run: bool = False
    """A call that a tool span was paired with."""
    is_dropped: bool = False
    """An output that a retry replaced, or an instruction in the user's role."""
    is_stale: bool = False
    """A dropped output of a call that failed, or that was made before the user had finished."""


Placed = list[TranscriptEntry | None]
"""For each item of a history, the entry that it is."""


class Transcript:
    def __init__(self, contents: Contents) -> None:
        self.entries: list[TranscriptEntry] = []
        self.results: dict[int, int] = {}
        """For the `id` of a call's step, the item that a model was shown as its result."""
        self.unpaired: set[int] = set()
        """Results that a history shows with no call before them."""
        self.contents = contents
        self._open = OpenCalls()
        self._history: Sequence[int] = ()
        self._placed: Placed = []
        self._turn: TracedTurn | None = None

    def add_exchange(self, exchange: Exchange) -> None:
        record, count = exchange.record, len(self.entries)
        at = record.started_at if exchange.turn is self._turn else exchange.turn.started_at
        if exchange.history:
            self.add_history(exchange.history, exchange.turn, at)
            if len(self.entries) == count and exchange.output:
                self._supersede(exchange)
        self._open.close_run()
        for number in exchange.output:
            if self.contents.kinds[number] == "result":
                self.add_result(number)
                continue
            entry = self.new_entry(number, exchange.turn, record.end)
            entry.exchange = entry.request = exchange
            step = entry.step
            step.agent, step.started_at = exchange.place.agent, record.started_at
            if type(step) is Message:
                step.seconds, step.span_id = record.seconds, record.id
            self.entries.append(entry)

    def _supersede(self, retry: Exchange) -> None:
        """The same model was asked the same again, so its earlier output went unused."""
        for entry in reversed(self.entries):
            is_settled = entry.is_echoed or entry.is_dropped or id(entry.step) in self.results
            if is_settled or not entry.exchange or entry.exchange.voice != retry.voice:
                break
            entry.is_dropped = True
            entry.is_stale = entry.exchange.history != retry.history or bool(
                entry.exchange.record.error
            )

    def new_entry(self, number: int, turn: TracedTurn, at: datetime) -> TranscriptEntry:
        item, value = self.contents.items[number], self.contents.values[number]
        step: Message | ToolCall
        if item.kind == "call":
            step = ToolCall(tool=item.tool or "", args=value, call_id=item.call_id, answered=False)
            self._open.add(step)
        else:
            role = "user" if item.kind == "user" else "assistant"
            step = Message(role=role, content=str(value), interrupted=item.flagged)  # type: ignore[arg-type]
        return TranscriptEntry(step, item.kind, self.contents.keys[number], at, turn)

    def add_result(self, number: int, *candidates: OpenCalls) -> None:
        result, values = self.contents.items[number], self.contents.values
        for calls in candidates or (self._open,):
            while call := calls.take(result):
                known = self.results.get(id(call))
                if known is None or (
                    is_provisional(values[known]) and not is_placeholder(values[number])
                ):
                    self.results[id(call)] = number
                    if is_provisional(values[number]):
                        self._open.await_another(call)
                    return
                if calls is not self._open:
                    return

    def add_history(self, history: Sequence[int], turn: TracedTurn, at: datetime) -> None:
        kinds = self.contents.kinds
        is_new_turn, self._turn = turn is not self._turn, turn
        shared = _shared_length(history, self._history)
        if shared < len(self._history):  # A result may have been edited; read it with its call.
            while shared and kinds[history[shared - 1]] in ("call", "result"):
                shared -= 1
        if (
            is_new_turn
            and shared == len(history)
            and self._is_said_again(history, self._placed[shared - 1])
        ):
            shared -= 1
        placed = self._placed[:shared]
        tail = [number for number in history[shared:] if kinds[number] != "result"]
        window = self._after(placed, len(tail))
        matches = self._match(tail, window)
        if is_new_turn and matches and self._is_said_again(history, matches[-1]):
            matches[-1] = None
        if None in matches:
            self._place_unmatched(tail, matches, window, turn, at, has_context=shared > 0)

        shown, entries = OpenCalls(), iter(matches)
        request = None
        previous = kinds[history[shared - 1]] if shared else None
        for number in history[shared:]:
            if kinds[number] != "result":
                previous = kinds[number]
            elif previous not in ("call", "result"):
                self.unpaired.add(number)
            entry = None if kinds[number] == "result" else next(entries)
            placed.append(entry)
            if entry is None:
                if kinds[number] == "result":
                    self.add_result(number, shown, self._open)
            else:
                entry.is_echoed, entry.is_dropped = True, False
                if type(entry.step) is ToolCall:
                    shown.add(entry.step)
                    request = entry.request = entry.request or request or object()
                    continue
                if isinstance(entry.step, Message) and self.contents.items[number].flagged:
                    entry.step.interrupted = True
            request = None
        self._history, self._placed = history, placed

    def _is_said_again(self, history: Sequence[int], match: TranscriptEntry | None) -> bool:
        """Whether a new turn's last message only has the same words as one already answered."""
        contents, entries = self.contents, self.entries
        if match is None or match is entries[-1] or contents.kinds[history[-1]] != "user":
            return False
        reply = contents.last(history, "assistant")
        recent = reversed(entries[-_LOOK_BACK:])
        known = next((entry for entry in recent if entry.kind == "assistant"), None)
        return reply is None or (known is not None and contents.keys[reply] == known.key)

    def _after(self, placed: Placed, wanted: int) -> list[TranscriptEntry]:
        """The entries after the last one that the shared part of the history accounts for."""
        anchor = next((entry for entry in reversed(placed) if entry), None)
        entries = self.entries
        start, limit = len(entries), max(len(entries) - _LOOK_BACK - 4 * wanted, 0)
        while start > limit and entries[start - 1] is not anchor:
            start -= 1
        return entries[start:]

    def _match(self, tail: list[int], window: list[TranscriptEntry]) -> Placed:
        keys = [self.contents.keys[number] for number in tail]
        known = [entry.key for entry in window]
        matches: Placed = [None] * len(tail)
        if keys[: len(known)] == known:
            matches[: len(known)] = window
        elif not set(keys).isdisjoint(known):
            # Backwards, so that of two equal stretches the later one is taken.
            is_long = len(keys) * len(known) > _MAX_COMPARISONS
            matcher = SequenceMatcher(None, known[::-1], keys[::-1], autojunk=is_long)
            for in_window, in_tail, size in matcher.get_matching_blocks():
                for offset in range(1, size + 1):
                    matches[-in_tail - offset] = window[-in_window - offset]
        return matches

    def _place_unmatched(
        self,
        tail: list[int],
        matches: Placed,
        window: list[TranscriptEntry],
        turn: TracedTurn,
        at: datetime,
        has_context: bool,
    ) -> None:
        """Each item left is a known one rewritten, a new one, or a summary of dropped ones."""
        taken = set(matches)
        spare = [entry for entry in window if entry not in taken]
        kinds = self.contents.kinds
        last_match = max((index for index, entry in enumerate(matches) if entry), default=-1)
        for index, number in enumerate(tail):
            if matches[index] is None and spare:
                opens, is_last = index == 0 and not has_context, index == len(tail) - 1
                if entry := self._rewritten(number, spare, turn, opens, is_last):
                    matches[index] = entry
                    spare.remove(entry)
                elif kinds[number] == "user" and not opens and index > last_match:
                    break  # What follows a new message is new too.

        found = [index for index, entry in enumerate(matches) if entry]
        first_new = found[-1] + 1 if found else 0
        if window and not found and not has_context:
            users = [index for index, number in enumerate(tail) if kinds[number] == "user"]
            first_new = users[-1] if users else 0
        if len(found) < first_new:
            self._insert_missed(tail, matches, window, turn)
        live_from = len(tail)
        while live_from > first_new and kinds[tail[live_from - 1]] == "user":
            live_from -= 1
        for index in range(first_new, len(tail)):
            entry = matches[index] = self.new_entry(tail[index], turn, at)
            if index >= live_from:
                entry.is_live, entry.step.started_at = True, at
            self.entries.append(entry)

    def _insert_missed(
        self, tail: list[int], matches: Placed, window: list[TranscriptEntry], turn: TracedTurn
    ) -> None:
        """Items between two neighbouring entries were in a span that is lost or has no input."""
        position = {entry: index for index, entry in enumerate(window)}
        missed: list[int] = []
        before: dict[TranscriptEntry, list[TranscriptEntry]] = {}
        expected = 0
        for index, match in enumerate(matches):
            if match is None:
                missed.append(index)
                continue
            # A lone user message before the first known one is a summary, and no lost turn.
            is_summary = index == len(missed) == 1 and match.kind == "user"
            if position[match] == expected and not is_summary:
                for gap in missed:
                    entry = matches[gap] = self.new_entry(tail[gap], turn, match.at)
                    before.setdefault(match, []).append(entry)
            missed, expected = [], position[match] + 1
        if before:
            self.entries[-len(window) :] = [
                entry for known in window for entry in (*before.get(known, ()), known)
            ]

    def _rewritten(
        self,
        number: int,
        spare: list[TranscriptEntry],
        turn: TracedTurn,
        opens: bool,
        is_last: bool,
    ) -> TranscriptEntry | None:
        contents = self.contents
        kind, key = contents.kinds[number], contents.keys[number]
        candidates = [entry for entry in reversed(spare[-_LOOK_BACK:]) if entry.kind == kind]
        fresh = [entry for entry in candidates if not entry.is_echoed]
        if same := next((entry for entry in reversed(fresh) if entry.key == key), None):
            return same
        if kind == "call":
            return None
        text = contents.text(number)
        if kind == "user":
            if is_last and opens and self.entries[-1].kind == "assistant":
                return None
            candidates = [e for e in candidates[:1] if not is_last or e.turn is turn]
        stem = text.rstrip(".…-— ") or text
        for entry in candidates if kind == "user" else fresh:
            known = _content(entry)
            if stem in known or known in text:
                if kind == "assistant" or stem in known or text.startswith(known):
                    _rewrite(entry, key, text, interrupted=_is_cut_short(entry, stem))
                return entry
        if kind == "assistant" and fresh and not opens:
            _rewrite(fresh[0], key, text, interrupted=False)
            return fresh[0]
        return None


def _content(entry: TranscriptEntry) -> str:
    return entry.step.content.strip() if type(entry.step) is Message else ""


def _is_cut_short(entry: TranscriptEntry, stem: str) -> bool:
    known = _content(entry).rstrip(".…!? ")
    return entry.kind == "assistant" and known != stem and known.startswith(stem)


def _rewrite(entry: TranscriptEntry, key: int, text: str, interrupted: bool) -> None:
    """What the application keeps in its history is what was really said."""
    entry.key = key
    if type(entry.step) is Message:
        entry.step.content = text
        entry.step.interrupted |= interrupted


def _shared_length(history: Sequence[int], previous: Sequence[int]) -> int:
    if history[: len(previous)] == previous:
        return len(previous)
    pairs = enumerate(zip(history, previous, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(history), len(previous)))
