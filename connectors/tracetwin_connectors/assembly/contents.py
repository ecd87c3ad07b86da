"""A draft's items, decoded, and which of them are the same thing seen in different spans."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.dialects.prose import observation
from tracetwin_connectors.values import encode, unpacked
from tracetwin_evaluators.values import key as canonical

_decode = msgspec.json.Decoder().decode


class Contents:
    def __init__(self, items: list[Item], outputs: Iterable[int]) -> None:
        """`outputs` are the items that models produced, in order of time."""
        self.items = items = _with_observations(items)
        self.kinds = [item.kind for item in items]
        self.values: list[Any] = [
            None if item.kind == "labels" else _decode(item.body) for item in items
        ]
        self._canonical: dict[bytes, str] = {}
        identities: dict[Any, int] = {}
        self.keys = [
            identities.setdefault(self._identity(number), number) for number in range(len(items))
        ]
        """Equal for items that say the same, whatever their ids, spacing or order of keys."""
        self._join_by_id([number for number in outputs if self.kinds[number] == "call"])

    def _identity(self, number: int) -> Any:
        kind, value = self.kinds[number], self.values[number]
        if kind == "call":
            item = self.items[number]
            if (arguments := self._canonical.get(item.body)) is None:
                arguments = self._canonical[item.body] = canonical(value)
            return kind, item.tool, arguments
        return (kind, str(value).strip()) if kind in ("user", "assistant") else number

    def _join_by_id(self, requested: list[int]) -> None:
        """A call whose arguments a framework changed for the history is still the same call."""
        items, keys = self.items, self.keys
        known = {keys[number] for number in requested}
        by_id = {(items[n].tool, items[n].call_id): keys[n] for n in reversed(requested)}
        for number, item in enumerate(items):
            if item.kind == "call" and item.call_id and keys[number] not in known:
                keys[number] = by_id.get((item.tool, item.call_id), keys[number])

    def last(self, numbers: Sequence[int], kind: str) -> int | None:
        return next((number for number in reversed(numbers) if self.kinds[number] == kind), None)

    def text(self, number: int | None) -> str:
        return "" if number is None else str(self.values[number]).strip()

    def utterance(self, given: Sequence[int]) -> int | None:
        return self.last(given, "user")

    def reply(self, returned: Sequence[int]) -> int | None:
        return returned[-1] if returned and self.kinds[returned[-1]] == "assistant" else None


def _with_observations(items: list[Item]) -> list[Item]:
    """Only calls written as text, which have no ids, are answered in the user's role."""
    if not any(item.kind == "call" and item.call_id is None for item in items):
        return items
    return [
        Item("result", encode(unpacked(seen)))
        if item.kind == "user" and (seen := observation(str(_decode(item.body)))) is not None
        else item
        for item in items
    ]
