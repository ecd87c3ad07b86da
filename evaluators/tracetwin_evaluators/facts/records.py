"""The records in tool results, indexed by the values and names by which people speak of them."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import compress, count
from typing import Any

from msgspec import Struct

from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.language.fields import values_in, values_of
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.spelling import tokens
from tracetwin_evaluators.values import decoded

_LONGEST_NAME = 8
"""In words."""
_MOST_HOLDERS = 200
"""Of one value. Only the latest count, which bounds the work."""


@dataclass(slots=True, eq=False)
class ToolRecord:
    """An object in a result, with the plain objects in it. Those in a list are its children."""

    step: int
    tool: str
    path: tuple[str, ...]
    parent: "ToolRecord | None"
    fields: list["Field"] = field(default_factory=list)
    children: list["ToolRecord"] = field(default_factory=list)

    @property
    def sort(self) -> Hashable:
        """Records of one sort are each other's alternatives, as the results of a search are."""
        return self.tool, self.path

    def family(self) -> Iterator["ToolRecord"]:
        """Itself, and all that is part of it."""
        yield self
        for child in self.children:
            yield from child.family()


class Field(Struct, frozen=True):
    record: ToolRecord
    name: str
    """With those of the plain objects around it: "prices.economy"."""
    value: Any
    parts: tuple[Mention, ...]
    """The number, date or time that it is. For a list, its length."""
    is_prose: bool = False
    """Its `parts` are only some of its words."""


def keys_of(mention: Mention) -> list[Hashable]:
    """Two mentions that share a key could be the same value."""
    if mention.kind == "date":
        return [(day.month, day.day) for day in mention.readings if day.month]
    return list(mention.readings)


class ToolRecords:
    """Grows as a conversation is read."""

    def __init__(self) -> None:
        self.roots: list[ToolRecord] = []
        self._by_value: dict[Hashable, list[Field]] = {}
        self._by_name: dict[tuple[str, ...], list[Field]] = {}
        self._name_lengths: dict[str, set[int]] = {}
        """By first word."""

    def add(self, step: int, call: ToolCall, today: date | None) -> ToolRecord:
        root = ToolRecord(step, call.tool, (), None)
        self.roots.append(root)
        self._fill(root, (), decoded(call.result), today)
        return root

    def holding(self, mention: Mention) -> list[Field]:
        found = (self._by_value.get(key, ()) for key in keys_of(mention))
        return [each for fields in found for each in fields[-_MOST_HOLDERS:]]

    def named_in(self, text: str) -> list[list[Field]]:
        """The fields with each name that a text gives. "Main Street 2" is not "Main Street"."""
        words, found, taken = tuple(tokens(text)), {}, 0
        for at in compress(count(), map(self._name_lengths.__contains__, words)):
            for length in sorted(self._name_lengths[words[at]], reverse=True):
                name = words[at : at + length]
                if at + len(name) > taken and name in self._by_name:
                    found[name], taken = self._by_name[name][-_MOST_HOLDERS:], at + len(name)
        return list(found.values())

    def _fill(
        self,
        record: ToolRecord,
        at: tuple[str, ...],
        value: Any,
        today: date | None,
        is_listed: bool = False,
    ) -> None:
        if isinstance(value, dict) and not _is_a_table(value):
            for name, member in value.items():
                self._fill(record, (*at, str(name)), member, today)
        elif isinstance(value, (dict, list)):
            members = list(value.values()) if isinstance(value, dict) else value
            self._index(Field(record, ".".join(at), members, values_of(len(members))))
            for member in members:
                if isinstance(member, (dict, list)):
                    record.children.append(
                        ToolRecord(record.step, record.tool, record.path + at + ("",), record)
                    )
                    self._fill(record.children[-1], (), member, today)
                else:
                    self._fill(record, at, member, today, is_listed=True)
        elif parts := values_of(value, today):
            self._index(Field(record, ".".join(at), value, parts))
        elif isinstance(value, str):
            self._index(text := Field(record, ".".join(at), value, values_in(value, today), True))
            # The ids in a list name other records.
            words = tokens(value) if len(value) > 2 and not is_listed else []
            if 0 < len(words) <= _LONGEST_NAME:
                self._by_name.setdefault(tuple(words), []).append(text)
                self._name_lengths.setdefault(words[0], set()).add(len(words))

    def _index(self, found: Field) -> None:
        found.record.fields.append(found)
        for part in found.parts:
            for key in keys_of(part):
                holders = self._by_value.setdefault(key, [])
                if not holders or holders[-1] is not found:
                    holders.append(found)


def _is_a_table(value: dict[Any, Any]) -> bool:
    """Whether an object is only a list of records by their ids."""
    return bool(value) and all(
        isinstance(member, dict) and any(map(str.isdigit, str(name)))
        for name, member in value.items()
    )
