"""Tools that find records by their fields, and not by key."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tracetwin.replay.twin.learning.examples import CallExample
from tracetwin.replay.twin.learning.formulas import (
    ARGS,
    ITEM,
    MISSING,
    Constant,
    Formula,
    Scope,
    ValueAt,
)
from tracetwin.replay.twin.learning.places import Places
from tracetwin.replay.twin.names import is_status, nouns
from tracetwin.replay.twin.world import Table, World
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import is_scalar

Row = tuple[str, Any]


def _same(field: Any, wanted: Any) -> bool:
    if isinstance(field, str) and isinstance(wanted, str):
        return field.casefold() == wanted.casefold()
    return bool(field == wanted)


@dataclass(frozen=True)
class Filter:
    field: ValueAt
    test: Callable[[Any, Any], bool]
    wanted: Formula

    def keep(self, rows: Sequence[Row], scope: Scope) -> Sequence[Row]:
        wanted = self.wanted(scope)
        if wanted is MISSING:  # An optional argument was left out.
            return rows
        local, kept = scope.plus(), []
        for row in rows:
            local["item"] = row[1]
            try:
                if (value := self.field(local)) is not MISSING and self.test(value, wanted):
                    kept.append(row)
            except TypeError:
                continue
        return kept


@dataclass(frozen=True)
class LearnedSearch:
    table: str
    filters: tuple[Filter, ...]
    order: tuple[ValueAt, bool] | None = None
    """The field by which results are sorted, and whether downwards."""
    untested: tuple[Filter, ...] = ()
    """True of every record shown, but no recorded search came across one that fails it."""

    def is_new_ground(self, scope: Scope) -> bool:
        rows = list(zip(scope["keys"], scope["rows"], strict=True))
        return any(each.keep(rows, scope) != rows for each in self.untested)

    def matches(self, scope: Scope) -> Sequence[Row]:
        rows: Sequence[Row] = list(scope["tables"][self.table].rows())
        for each in self.filters:
            rows = each.keep(rows, scope)
        return _sorted(rows, scope, *self.order) if self.order else rows

    def run(self, scope: Scope) -> Scope:
        """The scope with the matching `rows` and their `keys`."""
        rows = self.matches(scope)
        return scope.plus(rows=[record for _, record in rows], keys=[key for key, _ in rows])


def _sorted(rows: Sequence[Row], scope: Scope, field: ValueAt, downwards: bool) -> Sequence[Row]:
    try:
        return sorted(rows, key=lambda row: field(scope.plus(item=row[1])), reverse=downwards)
    except TypeError:
        return rows


def searches_for(examples: Sequence[CallExample], snapshot: World) -> Iterator[LearnedSearch]:
    """For each table whose records the results show, the filters that select just those."""
    for name, table in snapshot.items():
        shown = [(each.scope, _shown(each.call.result, table)) for each in examples]
        if found := [(scope, row) for scope, rows in shown for row in rows]:
            filters = [
                each
                for each in dict.fromkeys(_filters(shown))
                if all(each.keep([row], scope) for scope, row in found)
            ]
            search = LearnedSearch(name, _needed(name, filters, shown))
            constant = (each for each in filters if isinstance(each.wanted, Constant))
            untested = tuple(each for each in constant if each not in search.filters)
            yield LearnedSearch(name, search.filters, _order(search, shown), untested)


def _shown(result: Any, table: Table) -> list[Row]:
    """The records of a table that a result stands for."""
    members = [result]
    if isinstance(result, list):
        members = result
    elif isinstance(result, dict) and not _row(result, table):
        members = next((value for value in result.values() if isinstance(value, list)), [])
        members = members or list(result.values())
    return [row for member in members if (row := _row(member, table))]


def _row(value: Any, table: Table) -> Row | None:
    if is_scalar(value):
        return (str(value), table[value]) if value in table else None
    if not isinstance(value, dict):
        return None
    for field, key in value.items():
        record = table.get(key) if may_name_an_id(field) and is_scalar(key) else None
        if not isinstance(record, dict) or record.get(field, key) != key:
            continue
        if len(value) == 1 or value.keys() & record.keys():
            return str(key), record
    if isinstance(sample := table.any(), dict) and len(value.keys() & sample.keys()) > 1:
        return next((row for row in table.rows() if row[1] == value), None)
    return None


def _filters(shown: Sequence[tuple[Scope, list[Row]]]) -> Iterator[Filter]:
    """Conjectures from the first record found with each set of arguments."""
    probes = {frozenset(scope["args"]): (scope, rows[0]) for scope, rows in shown if rows}
    for scope, (_, record) in probes.values():
        for field, value in Places(Scope({"item": record, "args": scope["args"]})).all:
            if field.steps[0] != "item" or any(isinstance(step, int) for step in field.steps):
                continue
            for name, given in scope["args"].items():
                if _same(value, given):
                    yield Filter(field, _same, ARGS / name)
                elif is_scalar(given) and isinstance(value, list | dict) and given in value:
                    yield Filter(field, operator.contains, ARGS / name)
                if nouns(name) & nouns(field.name) and is_scalar(given):
                    if nouns(name) & {"max", "maximum", "before", "until", "to", "end"}:
                        yield Filter(field, operator.le, ARGS / name)
                    elif nouns(name) & {"min", "minimum", "after", "since", "from", "start"}:
                        yield Filter(field, operator.ge, ARGS / name)
            if field != ITEM and (
                isinstance(value, bool) or (is_status(field.name) and is_scalar(value))
            ):
                yield Filter(field, operator.eq, Constant(value))


def _needed(
    table: str, filters: Sequence[Filter], shown: Sequence[tuple[Scope, list[Row]]]
) -> tuple[Filter, ...]:
    """One filter for each argument, and the constant ones that rule out a record not shown."""
    by_argument: dict[Formula, Filter] = {}
    for each in filters:
        if isinstance(each.wanted, ValueAt) and (
            each.wanted not in by_argument or nouns(each.field.name) == nouns(each.wanted.name)
        ):
            by_argument[each.wanted] = each
    needed = list(by_argument.values())
    matched = [(scope, LearnedSearch(table, tuple(needed)).matches(scope)) for scope, _ in shown]
    for each in (each for each in filters if isinstance(each.wanted, Constant)):
        narrowed = [(scope, each.keep(rows, scope)) for scope, rows in matched]
        if narrowed != matched:
            needed.append(each)
            matched = narrowed
    return tuple(needed)


def _order(
    search: LearnedSearch, shown: Sequence[tuple[Scope, list[Row]]]
) -> tuple[ValueAt, bool] | None:
    lists = [(scope, rows) for scope, rows in shown if len(rows) > 1]
    found = [search.matches(scope) for scope, _ in lists]
    if all(rows == matches for (_, rows), matches in zip(lists, found, strict=True)):
        return None
    scope, rows = lists[0]
    places = Places(Scope({"item": rows[0][1], "args": scope["args"]})).all
    for field in (path for path, value in places if path.steps[0] == "item" and is_scalar(value)):
        for downwards in (False, True):
            if all(
                _sorted(matches, scope, field, downwards) == rows
                for (scope, rows), matches in zip(lists, found, strict=True)
            ):
                return field, downwards
    return None
