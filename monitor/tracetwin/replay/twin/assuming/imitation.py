"""Rewrites a real result for another call: each value from where the real one had its own."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from tracetwin.replay.twin.assuming.texts import TextRewriter, has_a_date
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.facts import RecordFacts
from tracetwin.replay.twin.listings import lists_in
from tracetwin.replay.twin.names import is_distinctive, is_issued, is_status, nouns, words
from tracetwin.replay.twin.rows import mark, mark_in, own_id, table_named
from tracetwin_evaluators.identifiers import looks_like_an_id, may_name_an_id
from tracetwin_evaluators.values import Location, is_number, is_scalar, walk

_ENVELOPE = {"ok", "success", "found"}
_SAYINGS = {"message", "error", "reason", "result", "text", "summary"}
_TELLING_NUMBER = 10
_BOUNDS: dict[str, Callable[[Any, Any], Any]] = {"max": min, "maximum": min, "min": max}


@dataclass(frozen=True)
class Ingredients:
    """What a result is made from: the arguments, and the records that they name."""

    roots: dict[str, Any]
    facts: RecordFacts

    @classmethod
    def of(
        cls, tool: str, args: dict[str, Any], facts: RecordFacts, earlier: Sequence[Call] = ()
    ) -> "Ingredients":
        roots: dict[str, Any] = {"args": args}
        for name, value in args.items():
            if record := facts.get(mark_in(tool, name, value)):
                roots[f"record of {name}"] = record
        if row := _chosen(args, earlier):
            roots["chosen row"] = row
        return cls(roots, facts)

    def plus(self, root: str, value: Any) -> "Ingredients":
        """An inner root comes first, so that a row's own fields outrank the call's."""
        return replace(
            self, roots={root: value} | {k: v for k, v in self.roots.items() if k != root}
        )

    @cached_property
    def places(self) -> dict[Location, Any]:
        return dict(
            place for root, value in self.roots.items() for place in _places(value, (root,))
        )

    @cached_property
    def named(self) -> dict[str, list[Location]]:
        named = defaultdict(list)
        for place in self.places:
            named[_plain(place[-1])].append(place)
        return dict(named)


def _chosen(args: dict[str, Any], earlier: Sequence[Call]) -> dict[str, Any] | None:
    """The row with no id that a write picks out by its values, such as a hotel by its name."""
    given = {value for value in args.values() if is_scalar(value) and _is_telling(value)}
    for read in reversed(earlier):
        wanted = given.difference(filter(is_scalar, read.fields.values()))
        rows = [
            row
            for name, members in lists_in(read.result, read.tool)
            for row in members
            if isinstance(row, dict) and not own_id(row, name)
            if all(args.get(field, value) == value for field, value in row.items())
        ]
        best = max(rows, key=lambda row: sum(v in row.values() for v in wanted), default=None)
        is_only = len(rows) == 1 and not args.keys().isdisjoint(rows[0])
        if best and (is_only or any(value in best.values() for value in wanted)):
            return best
    return None


def _places(value: Any, at: Location) -> Iterator[tuple[Location, Any]]:
    yield at, value
    if isinstance(value, dict) and len(at) < 4:
        for name, member in value.items():
            yield from _places(member, (*at, name))


def _plain(name: object) -> str:
    return "_".join(words(name)).removeprefix("new_")


@dataclass
class Imitation:
    """`was` is what the real result was made from, and `now` what the new one is."""

    was: Ingredients
    now: Ingredients
    is_write: bool
    rewording: TextRewriter
    new_id: Callable[[Any], Any]
    known_ids: set[Any]
    """Those that `new_id` gives which are of real records."""
    made_up: list[Location] = field(default_factory=list)

    def of(self, value: Any, name: str, at: Location = ()) -> Any:
        if (source := self._source(value, name, at)) is not None:
            if source not in self.was.places and source[0] != "args" and self.is_write:
                found = walk(self.now.places[source], at)  # The tool may work out its own.
                self.made_up += [place for place, leaf in found if is_number(leaf)]
            return self.now.places[source]
        if isinstance(value, dict):
            return self._object(value, name, at)
        if isinstance(value, list):
            return self._list(value, name, at)
        return self._leaf(value, name, at)

    def _source(self, value: Any, name: str, at: Location) -> Location | None:
        """The place that gave the real value or, where that wasn't seen, one of the same name."""
        was, now = self.was, self.now
        namesakes = was.named.get(_plain(name), [])
        is_amount = self.is_write and is_number(value) and abs(value) >= _TELLING_NUMBER
        others = (
            was.places
            if is_amount or _is_telling(value)
            else was.places.keys() & self._arguments(value)
        )
        for place in (*namesakes, *(place for place in was.places if place in others)):
            if was.places[place] == value and place in now.places:
                return self._own(place, name) or place
        if self.is_write and is_status(name):
            return None
        is_outer = not any(isinstance(step, int) for step in at) and len(at) < 3
        for place in now.named.get(_plain(name), []):
            is_near = place[0] in ("args", "own", "item") or (is_outer and len(place) == 2)
            if is_near and place not in was.places and _is_like(now.places[place], value):
                return place
        return None

    def _own(self, place: Location, name: str) -> Location | None:
        """A row's own field, which may have been the real source if that record wasn't seen."""
        own, roots = ("own", name), list(self.now.roots)
        is_unseen = own in self.now.places and own not in self.was.places
        return own if is_unseen and roots.index("own") < roots.index(place[0]) else None

    def _arguments(self, value: Any) -> set[Location]:
        """A small number is taken for an echo only of an argument."""
        is_count = self.is_write and is_number(value) and value > 1
        return {("args", name) for name in self.was.roots["args"]} if is_count else set()

    def _object(self, value: dict[str, Any], name: str, at: Location) -> dict[str, Any]:
        inner, built = self, {}
        if own := own_id(value, name, at[-1] if at else None):
            built[own] = self.of(value[own], own, (*at, own))
            table = table_named(own, name)
            old, new = (
                side.facts.get(mark(table, key), {})
                for side, key in ((self.was, value[own]), (self.now, built[own]))
            )
            is_row = any(isinstance(step, int) for step in at) and self.is_write
            inner = replace(
                self, was=_with_own(self.was, old, is_row), now=_with_own(self.now, new, is_row)
            )
        result = {}
        for key, member in value.items():
            new_key = str(self._id(key)) if _is_id("", key) else self.rewording(key)
            result[new_key] = built[key] if key in built else inner.of(member, key, (*at, new_key))
        return result

    def _list(self, value: list[Any], name: str, at: Location) -> list[Any]:
        for place, old in self.was.places.items():
            new = self.now.places.get(place)
            if not (isinstance(old, list) and isinstance(new, list) and old):
                continue
            if _plain(place[-1]) == _plain(name) and value[: len(old)] == old:
                added = enumerate(value[len(old) :], len(new))
                return [*new, *(self.of(member, name, (*at, index)) for index, member in added)]
            if len(old) == len(value) and all(map(_is_within, old, value)):
                return [
                    self._item(value[0], old[0], each, name, (*at, n)) for n, each in enumerate(new)
                ]
            if place[0] == "args" and len(old) == len(value) and all(each in old for each in value):
                return new
        for place in self.now.named.get(_plain(name), []) if self.is_write else ():
            if place[0] != "args" and isinstance(kept := self.now.places[place], list):
                return self._exchanged(kept, at)
        return [self.of(member, name, (*at, index)) for index, member in enumerate(value)]

    def _item(self, model: Any, old: Any, new: Any, name: str, at: Location) -> Any:
        inner = replace(self, was=self.was.plus("item", old), now=self.now.plus("item", new))
        return inner.of(model, name, at)

    def _exchanged(self, kept: list[Any], at: Location) -> list[Any]:
        """A record's list that a write changes: `new_item_ids` take the places of `item_ids`."""
        args, rows = self.now.roots["args"], list(kept)
        for name in (name for name in args if f"new_{name}" in args):
            sides = (v if isinstance(v, list) else [v] for v in (args[name], args[f"new_{name}"]))
            for old, new in zip(*sides, strict=False):
                for index, row in enumerate(rows):
                    if isinstance(row, dict) and old in row.values():
                        known = self.now.facts.get(mark_in("", name, new), {})
                        rows[index] = {
                            k: new if v == old else known.get(k, v) for k, v in row.items()
                        }
                        break
        self.made_up += [place for place, leaf in walk(rows, at) if is_number(leaf)]
        return rows

    def _leaf(self, value: Any, name: str, at: Location) -> Any:
        new = value
        if value in self.known_ids and (isinstance(value, str) or may_name_an_id(name)):
            return value
        if _is_id(name, value):
            if (new := self._id(value)) in self.known_ids:
                return new
        elif isinstance(value, str):
            new = self.rewording(value, self._id)
        elif is_number(value):
            for argument, bound in self.now.roots["args"].items():
                for word in nouns(argument) & _BOUNDS.keys() if is_number(bound) else ():
                    new = _BOUNDS[word](new, bound) if nouns(name) & nouns(argument) else new
        if not self._is_wording(value, name):
            self.made_up.append(at)
        return new

    def _is_wording(self, value: Any, name: str) -> bool:
        """Whether it is just how the tool says that it succeeded."""
        if name in _ENVELOPE or value == "":
            return True
        if not self.is_write or is_number(value):
            return False
        if not isinstance(value, str) or is_status(name):
            return True
        is_said = " " in value and (not name or bool(nouns(name) & _SAYINGS))
        return is_said and not re.search(r"\d", self.rewording.unexplained(value))

    def _id(self, old: Any) -> Any:
        if isinstance(old, str) and old in self.rewording.swaps:
            return self.rewording.swaps[old]
        if isinstance(old, str) and has_a_date(old) and (new := self.rewording(old)) != old:
            return new
        return self.new_id(old)


def _with_own(sources: Ingredients, record: dict[str, Any], is_row: bool) -> Ingredients:
    """A row's own record outranks the call's arguments, which outrank the one that they change."""
    others = {root: value for root, value in sources.roots.items() if root != "own"}
    first = {root: value for root, value in others.items() if root == "item" or not is_row}
    return replace(sources, roots=first | {"own": record} | others)


def _is_id(name: str, value: Any) -> bool:
    if not is_scalar(value) or isinstance(value, float):
        return False
    if is_issued(name) or (may_name_an_id(name) and is_distinctive(value)):
        return True
    is_date = re.match(r"\d{4}-\d\d-\d\d", str(value))
    return (
        isinstance(value, str)
        and not is_date
        and (
            bool(re.fullmatch(r"\+?\d{7,}", value))
            or (looks_like_an_id(value) and bool(re.search(r"\d{3}|@", value)))
        )
    )


def _is_telling(value: Any) -> bool:
    """Whether the same value under another name is unlikely to be chance."""
    if isinstance(value, dict | list):
        return bool(value)
    return is_distinctive(value) or (isinstance(value, str) and len(value) > 2)


def _is_like(one: Any, other: Any) -> bool:
    return type(one) is type(other) or (is_number(one) and is_number(other))


def _is_within(part: Any, whole: Any) -> bool:
    if not isinstance(whole, dict):
        return False
    if isinstance(part, dict):
        return bool(part) and all(whole.get(name) == value for name, value in part.items())
    return is_distinctive(part) and part in whole.values()


def swaps_between(was: Ingredients, now: Ingredients) -> dict[str, str]:
    """For text that quotes the sources: what stands in the place of each of their values."""
    swaps: dict[str, str] = {}
    for place, old in was.places.items():
        new = now.places.get(place)
        if (
            is_scalar(old)
            and is_scalar(new)
            and old != ""
            and (place[0] == "args" or _is_telling(old))
        ):
            swaps.setdefault(str(old), str(new))
    return swaps
