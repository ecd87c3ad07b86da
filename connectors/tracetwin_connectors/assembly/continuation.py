"""Traces with no session id are one conversation if each one's history extends the one before.

A trace leaves a digest of the talk as it stood at its end. The next has the same digest for the
history that it was given, up to the agent's last step. Where the provider keeps the history, the id
of the last response stands for it.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from hashlib import blake2b

from msgspec import Struct

from tracetwin_connectors.assembly.records import SpanRecord
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import loads

LONGEST_PAUSE = timedelta(hours=24)
_LOST_TURNS = 2
"""How many traces in a row may be missing between two that are joined."""
_CANDIDATES = 50
_AGENTS = ("assistant", "call")


class HistoryLink(Struct, gc=False):
    """A place at which a draft can be joined to another."""

    name: str
    digest: int
    rank: int
    """0 at its end. At its start, 1 for the surest sign of what came before, and so on."""
    at: datetime
    user: str | None


def links_of(
    name: str, traces: Sequence[list[SpanRecord]], items: list[Item], user: str | None
) -> list[HistoryLink]:
    """`traces` and their records are in order of time."""
    starts = _Trace(traces[0], items).starts()
    links = [
        HistoryLink(name, d, rank, traces[0][0].started_at, user)
        for rank, d in enumerate(starts, 1)
    ]
    continued: list[int] = []
    # The trace before the last may be followed by one that is still to come.
    for records in reversed(traces[-2:]):
        trace = _Trace(records, items)
        if (ends := trace.ends()).isdisjoint(continued):
            links += [
                HistoryLink(name, end, 0, records[0].started_at, user) for end in sorted(ends)
            ]
        continued = trace.starts()[:2] if len(traces) > 1 else []
    return links


def chains(links: Iterable[HistoryLink]) -> dict[str, str]:
    """For each draft that continues another, the first draft of their conversation.

    Two callers may have said the very same so far, so each end is continued only once.
    """
    ends: dict[int, list[HistoryLink]] = {}
    starts: list[HistoryLink] = []
    for link in sorted(links, key=lambda link: (link.at, link.name, link.rank)):
        (starts if link.rank else ends.setdefault(link.digest, [])).append(link)
    before: dict[str, str] = {}
    joined: set[str] = set()
    taken: set[tuple[str, datetime]] = set()

    def first(name: str) -> str:
        while name in before:
            before[name] = before.get(before[name], before[name])
            name = before[name]
        return name

    for start in starts:
        waiting = [] if start.name in joined else ends.get(start.digest, [])
        latest = bisect_right(waiting, start.at, key=lambda end: end.at)
        for position in range(latest - 1, max(latest - _CANDIDATES, 0) - 1, -1):
            end = waiting[position]
            if (end.name, end.at) in taken:
                del waiting[position]
            elif _may_follow(end, start) and first(end.name) != start.name:
                before[start.name] = end.name
                joined.add(start.name)
                taken.add((end.name, end.at))
                break
    return {name: first(name) for name in before}


def _may_follow(end: HistoryLink, start: HistoryLink) -> bool:
    is_same_user = end.user == start.user or end.user is None or start.user is None
    return is_same_user and start.at - end.at <= LONGEST_PAUSE


class _Trace:
    def __init__(self, records: list[SpanRecord], items: list[Item]) -> None:
        self._items = items
        self._calls = [record for record in records if record.kind == "llm" and record.input]
        roots = [r for r in records if r.parent_id is None and r.kind not in ("llm", "tool")]
        self._returned = [n for root in roots for n in root.output[-1:]]

    def starts(self) -> list[int]:
        """The digests of the talk that it took up, the likeliest first."""
        if self._calls and (earlier := self._calls[0].continues):
            return [_digest_of_id(earlier)]
        own: set[tuple[str | None, bytes]] = set()
        for call in self._calls:
            talk = self._talk(call.input)
            if steps := [at for at, item in enumerate(talk) if item.kind in _AGENTS]:
                if (talk[steps[-1]].tool, talk[steps[-1]].body) in own:
                    break
                return [
                    d for end in _places_to_join(talk, steps[-1] + 1) for d in _digests(talk[:end])
                ]
            own.update((item.tool, item.body) for item in self._talk(call.output))
        return []

    def ends(self) -> set[int]:
        """The digests of the talk as it left it. Its last call may be a side job's."""
        ends = {_digest_of_id(call.response_id) for call in self._calls[-2:] if call.response_id}
        taken_up: set[int] = set()
        for call in self._calls[: -_CANDIDATES - 1 : -1]:
            if call.output and taken_up.isdisjoint(set(call.output) - set(call.input)):
                ends.update(_digests(self._talk((*call.input, *call.output))))
            if call.output and self._returned and not taken_up:
                ends.update(_digests(self._talk((*call.input, *self._returned))))
            taken_up.update(call.input)
        # After a failure the talk stands where it stood.
        return ends or set(self.starts()[:2])

    def _talk(self, numbers: Iterable[int]) -> list[Item]:
        items = [self._items[number] for number in numbers]
        return [item for item in items if item.kind == "user" or item.kind in _AGENTS]


def _places_to_join(talk: list[Item], last: int) -> list[int]:
    """After the agent's last step; or else after an earlier turn, other than a first one.

    Many callers share a first turn, so it is no sign that a trace was lost after it.
    """
    asked = [at for at, item in enumerate(talk[:last]) if item.kind == "user"]
    earlier = [at for at in asked[2:] if talk[at - 1].kind in _AGENTS]
    return [last, *earlier[: -_LOST_TURNS - 1 : -1]]


def _digest_of_id(response_id: str) -> int:
    return int.from_bytes(blake2b(response_id.encode(), digest_size=8).digest(), signed=True)


def _digests(talk: list[Item]) -> list[int]:
    """With its calls, whose ids tell callers apart; and without, as many histories are kept."""
    if not talk or talk[-1].kind == "user":
        return []
    whole, words = blake2b(digest_size=8), blake2b(digest_size=8)
    for item in talk:
        if item.kind == "call":
            whole.update(f"\0{item.tool}\0{item.call_id}".encode())
        else:
            text = f"\0{item.kind}\0{str(loads(item.body)).strip()}".encode()
            whole.update(text)
            words.update(text)
    hashes = [whole, words if talk[-1].kind == "assistant" else whole]
    return [int.from_bytes(each.digest(), signed=True) for each in hashes]
