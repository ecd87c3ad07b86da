"""The records within a result, wherever they are, and the ids by which calls name them."""

from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from tracetwin.replay.twin.names import is_distinctive, kind_named, nouns, words
from tracetwin_evaluators.identifiers import ID_WORDS, may_name_an_id
from tracetwin_evaluators.language.words import plural
from tracetwin_evaluators.values import Location, is_scalar

_MAX_DEPTH = 4
_WRAPPERS = {"result", "entry", "row", "match", "response", "value"}
_NO_RECORDS = {"phone", "zip", "postal", "country", "currency", "status", "error", "house"}
"""A number or a code of one of these is no id of the record that has it."""


class ShownRecord(NamedTuple):
    table: str
    field: str
    """The one that holds its id."""
    record: dict[str, Any]
    around: dict[str, Any]
    """What the arguments and the objects around it say, as the day of a list of slots."""
    at: Location

    @property
    def key(self) -> str:
        return str(self.record[self.field])

    @property
    def mark(self) -> Hashable:
        return mark(self.table, self.key)

    @property
    def is_listed(self) -> bool:
        return bool(self.at) and isinstance(self.at[-1], int)


def mark(table: str, key: Any) -> Hashable:
    """What tells a record from all others. A small number or a plain word needs its table."""
    return str(key) if is_distinctive(key) else (table, str(key))


def mark_in(tool: str, field: str, value: Any) -> Hashable | None:
    """The record that a value may name."""
    if is_scalar(value) and (may_name_an_id(field) or is_distinctive(value)):
        return mark(kind_named(tool, field), value)
    return None


def rows_in(
    value: Any, name: str, around: dict[str, Any], at: Location = (), key: object = None
) -> Iterator[ShownRecord]:
    """`name` is that of the field that holds the value, or of the tool."""
    if len(at) > _MAX_DEPTH:
        return
    if isinstance(value, list):
        for index, member in enumerate(value):
            yield from rows_in(member, name, around, (*at, index))
    elif isinstance(value, dict):
        if field := own_id(value, name, key):
            yield ShownRecord(table_named(field, name), field, value, around, at)
        else:
            around = around | {k: v for k, v in value.items() if isinstance(v, str)}
        for inner, member in value.items():
            if isinstance(member, dict | list):
                is_plain = not is_distinctive(inner) and not nouns(inner) <= _WRAPPERS
                yield from rows_in(member, inner if is_plain else name, around, (*at, inner), inner)


def own_id(record: dict[str, Any], name: str, key: object = None) -> str | None:
    """Of the fields that hold ids, the one that is the record's own."""
    fields = [name for name, value in record.items() if is_scalar(value) and _holds_an_id(name)]
    if filed_under := [field for field in fields if record[field] == key]:
        return filed_under[0]
    return _likeliest(tuple(fields), name)


@lru_cache(maxsize=4096)
def _holds_an_id(field: str) -> bool:
    return (may_name_an_id(field) or words(field)[:1] == ("id",)) and not nouns(field) & _NO_RECORDS


@lru_cache(maxsize=4096)
def _likeliest(fields: tuple[str, ...], name: str) -> str | None:
    return min(
        fields,
        key=lambda f: (bool(nouns(f)), not nouns(f) <= nouns(name), words(f)[-1] == "code"),
        default=None,
    )


def table_named(field: str, holder: str) -> str:
    """The table of a record with this id, which a bare `id` leaves to what holds the record."""
    if set(words(field)) <= ID_WORDS and (
        kinds := [w for w in words(holder) if w in nouns(holder)]
    ):
        return plural(kinds[-1])
    return kind_named(holder, field)
