"""Joins the errands of several callers into one call by one customer, in one coherent world."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any

from tracetwin.flows.graph import FlowMap, Path
from tracetwin.flows.records import Conditions, Found
from tracetwin.flows.scenarios.errands import Errand, Errands, is_echo
from tracetwin.privacy.kinds import kind_of
from tracetwin.replay.cases.profile import Turn
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.values import Location, rewritten

_TRIES, _CANDIDATES = 12, 40
_SHORTEST_NAME = 3


@dataclass
class Story:
    """What a caller will ask for, and what a good agent does about it."""

    errands: list[Errand]
    records: Found = field(default_factory=dict)
    calls: list[ToolCall] = field(default_factory=list)

    @property
    def flows(self) -> Path:
        return tuple(name for errand in self.errands for name in errand.flows)


class Splicer:
    def __init__(self, flow_map: FlowMap, errands: Errands, conditions: Conditions) -> None:
        self._map, self._errands, self._conditions = flow_map, errands, conditions
        self._deciding = {name for flow in flow_map.flows for name in flow.refused_when}
        self._seen = {
            (flow.name, name): set(conditions.seen(flow.tools, name))
            for flow in flow_map.flows
            for name in conditions.kinds
        }

    def splice(self, path: Path, chance: Random) -> Story | None:
        """None if no errands for these flows could be one customer's."""
        for _ in range(_TRIES):
            if chosen := self._choose(path, chance):
                base = next((errand for errand in chosen if errand.owner), chosen[0])
                chosen.sort(key=lambda errand: (errand.is_final, _place(errand, path)))
                return _joined([_as_customer_of(base, errand) for errand in chosen], base)
        return None

    def allows(self, flow: str, name: str, value: object) -> bool:
        """Whether the flow has been seen done on a record with that value."""
        seen = self._seen.get((flow, name))
        return not seen or value in seen

    def _choose(self, path: Path, chance: Random) -> list[Errand] | None:
        chosen: list[Errand] = []
        # The rarest flow has the least choice, so its customer is the one that the others fit.
        for name in sorted(path, key=lambda name: len(self._errands.of_flow[name])):
            if any(name in errand.flows for errand in chosen):
                continue
            own = self._errands.of_flow[name]
            candidates = chance.sample(own, min(len(own), _CANDIDATES))
            candidates.sort(key=lambda errand: not set(errand.flows) <= set(path))
            if (found := next((e for e in candidates if self._fits(e, chosen)), None)) is None:
                return None
            chosen.append(found)
        return chosen

    def _fits(self, errand: Errand, chosen: Sequence[Errand]) -> bool:
        for other in chosen:
            shares_a_record = (errand.records.keys() & other.records.keys()) - {errand.owner}
            if shares_a_record or set(errand.flows) & set(other.flows):
                return False
            if errand.is_final and other.is_final:
                return False
        base = next((other for other in chosen if other.owner), None)
        if not (base and base.owner and errand.owner):
            return True
        own = errand.records[errand.owner]
        for key, value in base.records[base.owner].items():
            name = f"{base.owner.table}.{key}"
            if name in self._conditions.kinds and own.get(key) != value:
                is_free = all(self.allows(flow, name, value) for flow in errand.flows)
                if name in self._deciding or not is_free:
                    return False
        return True


def _place(errand: Errand, path: Path) -> int:
    return min(path.index(name) for name in errand.flows if name in path)


def _as_customer_of(base: Errand, errand: Errand) -> Errand:
    """The errand with the base's key, name and contact details wherever it had its own."""
    if not (base.owner and errand.owner) or errand is base:
        return errand
    swaps = dict(_personal(errand.records[errand.owner], base.records[base.owner]))
    swaps[errand.owner.key] = base.owner.key
    pattern = re.compile(
        rf"(?<!\w)({'|'.join(map(re.escape, sorted(swaps, key=len, reverse=True)))})(?!\w)"
    )

    def swap(_: Location, value: Any) -> Any:
        if isinstance(value, str):
            return pattern.sub(lambda found: swaps[found[0]], value)
        # A key may be a number.
        other = swaps.get(str(value), "") if type(value) is int else ""
        return int(other) if other.isdecimal() else value

    swapped = partial(rewritten, change=swap)

    records = {
        base.owner if ref == errand.owner else ref: swapped(record)
        for ref, record in errand.records.items()
    }
    calls = [
        ToolCall(tool=c.tool, args=swapped(c.args), result=swapped(c.result)) for c in errand.calls
    ]
    turns = [Turn(say=swapped(turn.say), asked=swapped(turn.asked)) for turn in errand.turns]
    return replace(errand, records=records, calls=calls, turns=turns, owner=base.owner)


def _personal(own: dict[str, Any], base: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in own.items():
        other = base.get(name)
        if isinstance(value, dict) and isinstance(other, dict):
            yield from _personal(value, other)
        elif kind_of(name) and type(value) is type(other) is str and len(value) >= _SHORTEST_NAME:
            yield value, other


def _joined(errands: list[Errand], base: Errand) -> Story:
    story = Story(errands, dict(base.records))
    for errand in errands:
        for ref, record in errand.records.items():
            story.records[ref] = _merged(story.records.get(ref, record), record)
    current = story.records[base.owner] if base.owner else {}
    for errand in errands:
        before = errand.records[errand.owner] if errand.owner else None
        for call in errand.calls:
            result = call.result
            if before and is_echo(result, before):  # It must show what earlier errands changed.
                changed = {name: v for name, v in result.items() if before.get(name) != v}
                before, current = result, current | changed
                result = current
            step = ToolCall(tool=call.tool, args=call.args, result=result)
            if step not in story.calls:
                story.calls.append(step)
    return story


def _merged(base: Any, other: Any) -> Any:
    """The base, with the other's orders, cards and whatever else it lacks."""
    if isinstance(base, dict) and isinstance(other, dict):
        both = {name: _merged(value, other.get(name)) for name, value in base.items()}
        return both | {name: value for name, value in other.items() if name not in base}
    if isinstance(base, list) and isinstance(other, list):
        return base + [item for item in other if item not in base]
    return base


def with_value(story: Story, ref: Ref, name: str, value: object) -> Story:
    """The story in a world where one field of one record is otherwise."""
    record = story.records[ref]

    def shows_it(result: Any) -> bool:
        return is_echo(result, record) and ref.key in map(str, result.values())

    calls = [
        ToolCall(tool=c.tool, args=c.args, result=c.result | {name: value})
        if shows_it(c.result)
        else c
        for c in story.calls
    ]
    return Story(story.errands, story.records | {ref: record | {name: value}}, calls)
