"""Keeps a list that a read returned up with the writes since: what leaves it, and what stays."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.names import is_distinctive, is_offer, nouns
from tracetwin.replay.twin.rows import own_id
from tracetwin.replay.twin.sentences import option_with, options_in
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.values import copied, is_number, is_scalar

Fate = Literal["stays", "leaves", "leaves, and more changes"]
_COUNTS = {"count", "total", "number", "num"}


class RowNaming(NamedTuple):
    """A kind of write that names a row of a kind of list."""

    write: str
    argument: str
    was_refused: bool
    read: str


def lists_in(result: Any, name: str) -> Iterator[tuple[str, list[Any]]]:
    """The result's own lists, each with the name of its field, and not those within them."""
    if isinstance(result, list):
        yield name, result
    elif isinstance(result, dict):
        for inner, value in result.items():
            yield from lists_in(value, name if is_distinctive(inner) else inner)


def naming(write: Call, row: Any, name: str, read: Call) -> RowNaming | None:
    """How a write names a row: by its id or, if it has none, by all that they have in common."""
    given, found = write.fields, None
    if isinstance(row, dict) and (field := own_id(row, name)):
        found = next((n for n in write.marks if str(given[n]) == str(row[field])), None)
        # A small number is also the id of other things.
        if (
            found
            and not is_distinctive(row[field])
            and nouns(found).isdisjoint(nouns(f"{name} {field}") | nouns(read.tool))
        ):
            found = None
    elif _may_meet(write, read):
        if isinstance(row, dict):
            shared = sorted((n for n in row if n in given), key=is_offer, reverse=True)
            is_same = all(row[n] == given[n] for n in shared)
            found = next(
                (n for n in shared if is_same and (is_offer(n) or is_distinctive(row[n]))), None
            )
        elif is_scalar(row) and is_distinctive(row):
            found = next((n for n, value in given.items() if value == row), None)
    return RowNaming(write.tool, found, not write.went_through, read.tool) if found else None


def namings(write: Call, read: Call) -> list[RowNaming]:
    if isinstance(read.result, str):
        named = _options_named(write, read)
        return [RowNaming(write.tool, name, not write.went_through, read.tool) for name in named]
    lists = lists_in(read.result, read.tool)
    return [how for name, rows in lists for row in rows if (how := naming(write, row, name, read))]


def _options_named(write: Call, read: Call) -> dict[str, str]:
    """By argument, the option in a read's sentence that it picks."""
    own = {n: v for n, v in write.fields.items() if is_distinctive(v) and n not in read.fields}
    found = {name: option_with(str(value), read.result) for name, value in own.items()}
    return {name: option for name, option in found.items() if option and _may_meet(write, read)}


def _may_meet(write: Call, read: Call) -> bool:
    """They are not about different days."""
    asked = (each for each in read.fields.items() if is_distinctive(each[1]))
    return all(write.fields.get(name, value) == value for name, value in asked)


def without(read: Call, writes: Iterable[Call]) -> Any:
    """The read's result, less the rows that these writes name."""
    result, writes = copied(read.result), list(writes)
    if isinstance(result, str):
        gone = {option for write in writes for option in _options_named(write, read).values()}
        lead, options, separator = options_in(result)
        return lead + separator.join(each for each in options if each not in gone)
    for name, rows in lists_in(result, read.tool):
        rows[:] = [row for row in rows if not any(naming(w, row, name, read) for w in writes)]
    return recounted(result, read.result)


def recounted(result: Any, earlier: Any) -> Any:
    """With each count that stood beside a list put right."""
    if isinstance(result, dict) and isinstance(earlier, dict):
        pairs = zip(lists_in(earlier, ""), lists_in(result, ""), strict=False)
        for (_, old), (_, new) in list(pairs)[:1]:
            for name, value in earlier.items():
                if is_number(value) and value == len(old) and nouns(name) & _COUNTS:
                    result[name] = len(new)
    return result


def fates_in(episodes: Iterable[Episode], tools: ToolEffects) -> dict[RowNaming, Counter[Fate]]:
    """What became of rows, wherever a list was read both before and after a write."""
    fates: dict[RowNaming, Counter[Fate]] = defaultdict(Counter)
    for episode in episodes:
        writes: list[Call] = []
        earlier: dict[Hashable, tuple[Call, int]] = {}
        for call in (call for call in episode if not call.is_outage):
            if tools.writes(call.tool):
                writes.append(call)
            elif call.succeeded:
                before, since = earlier.get(call.key, (call, len(writes)))
                for write in writes[since:]:
                    for how in namings(write, before):
                        fates[how][_fate(write, before, call, writes[since:])] += 1
                earlier[call.key] = (call, len(writes))
    return dict(fates)


def _fate(write: Call, before: Call, after: Call, writes: list[Call]) -> Fate:
    if namings(write, after):
        return "stays"
    return "leaves" if without(before, writes) == after.result else "leaves, and more changes"
