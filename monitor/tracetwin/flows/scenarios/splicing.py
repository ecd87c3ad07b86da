"""Joins several source calls into one call by one customer, in one coherent world."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random
from typing import Any

from tracetwin.flows.graph import FlowMap, FlowPath
from tracetwin.flows.records import Conditions, Found, scalars
from tracetwin.flows.scenarios.source_calls import SourceCall, SourceCalls, is_echo
from tracetwin.privacy.kinds import kind_of
from tracetwin.replay.cases.profile import Turn
from tracetwin.replay.twin.names import is_status
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.language.spelling import mentions
from tracetwin_evaluators.values import Location, rewritten

_TRIES, _CANDIDATES = 12, 40
_SHORTEST_NAME = 3


@dataclass
class SplicedCall:
    """What a caller will ask for, and what a good agent does about it."""

    sources: list[SourceCall]
    base: SourceCall
    """The one whose customer the others have been given."""
    records: Found = field(default_factory=dict)
    calls: list[ToolCall] = field(default_factory=list)

    @property
    def flows(self) -> FlowPath:
        return tuple(name for source in self.sources for name in source.flows)


class Splicer:
    def __init__(self, flow_map: FlowMap, sources: SourceCalls, conditions: Conditions) -> None:
        self._map, self._sources, self._conditions = flow_map, sources, conditions
        self._deciding = {name for flow in flow_map.flows for name in flow.refused_when}
        self._seen = {
            (flow.name, name): set(conditions.seen(flow.tools, name))
            for flow in flow_map.flows
            for name in conditions.kinds
        }

    def splice(self, path: FlowPath, chance: Random) -> SplicedCall | None:
        """None if no source calls for these flows could be one customer's."""
        for _ in range(_TRIES):
            if chosen := self._choose(path, chance):
                base = max(chosen, key=lambda source: (bool(source.owner), bool(source.customer)))
                chosen.sort(key=lambda source: (source.is_final, _place(source, path)))
                return _joined([_as_customer_of(base, source) for source in chosen], base)
        return None

    def allows(self, flow: str, name: str, value: object) -> bool:
        """Whether the flow has been seen done on a record with that value."""
        seen = self._seen.get((flow, name))
        return not seen or value in seen

    def _choose(self, path: FlowPath, chance: Random) -> list[SourceCall] | None:
        chosen: list[SourceCall] = []
        # The rarest flow has the least choice, so its customer is the one that the others fit.
        for name in sorted(path, key=lambda name: len(self._sources.of_flow[name])):
            if any(name in source.flows for source in chosen):
                continue
            own = self._sources.of_flow[name]
            candidates = chance.sample(own, min(len(own), _CANDIDATES))
            candidates.sort(key=lambda source: not set(source.flows) <= set(path))
            if (found := next((e for e in candidates if self._fits(e, chosen)), None)) is None:
                return None
            chosen.append(found)
        return chosen

    def _fits(self, source: SourceCall, chosen: Sequence[SourceCall]) -> bool:
        for other in chosen:
            shares_a_record = (source.records.keys() & other.records.keys()) - {source.owner}
            if shares_a_record or set(source.flows) & set(other.flows):
                return False
            if (source.is_final and other.is_final) or source.setting != other.setting:
                return False
            # With no table of customers, nothing shows which of their flags a flow depends on.
            if not source.owner and any(
                (isinstance(value, bool) or is_status(name))
                and other.customer.get(name, value) != value
                for name, value in source.customer.items()
            ):
                return False
        base = next((other for other in chosen if other.owner), None)
        if not (base and base.owner and source.owner):
            return True
        own = source.records[source.owner]
        for key, value in base.records[base.owner].items():
            name = f"{base.owner.table}.{key}"
            if name in self._conditions.kinds and own.get(key) != value:
                is_free = all(self.allows(flow, name, value) for flow in source.flows)
                if name in self._deciding or not is_free:
                    return False
        return True


def _place(source: SourceCall, path: FlowPath) -> int:
    return min(path.index(name) for name in source.flows if name in path)


def _as_customer_of(base: SourceCall, source: SourceCall) -> SourceCall:
    """The source call with the base's key, name and contact details wherever it had its own."""
    swaps = dict(_personal(source.conversation.metadata, base.conversation.metadata))
    swaps |= _personal(source.customer, base.customer)
    if base.owner and source.owner:
        swaps[source.owner.key] = base.owner.key
    else:
        own, other = scalars(source.customer), scalars(base.customer)
        swaps |= {own[name]: other[name] for name in own if name in other and may_name_an_id(name)}
    if base.introduction and not source.owner:  # A patient may share a name with a doctor.
        prompt = " ".join(each.text for each in source.conversation.setup.prompts)
        swaps = {old: new for old, new in swaps.items() if not mentions(prompt, old)}
    if not swaps or source is base:
        return source
    # Transcripts are often in lower case.
    swaps = {old.lower(): new.lower() for old, new in swaps.items()} | swaps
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
        (base.owner or ref) if ref == source.owner else ref: swapped(record)
        for ref, record in source.records.items()
    }
    calls = [
        ToolCall(tool=c.tool, args=swapped(c.args), result=swapped(c.result)) for c in source.calls
    ]
    if not source.owner:
        look_ups = [call for call in base.calls if call.result == base.customer]
        for at, recorded in enumerate(source.calls):
            calls[at] = (
                look_ups[0] if look_ups and recorded.result == source.customer else calls[at]
            )
    # No swap reaches a date of birth as it is spoken, so the base's own words take its place.
    gone = source.introduction if base.introduction else []
    turns: list[Turn] = []
    for turn in source.turns:
        if turn not in gone:
            turns.append(Turn(say=swapped(turn.say), asked=swapped(turn.asked)))
        elif turn == gone[0]:
            turns += base.introduction
    owner = base.owner if source.owner else None
    return replace(source, records=records, calls=calls, turns=turns, owner=owner)


def _personal(own: dict[str, Any], base: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in own.items():
        other = base.get(name)
        if isinstance(value, dict) and isinstance(other, dict):
            yield from _personal(value, other)
        elif kind_of(name) and type(value) is type(other) is str and len(value) >= _SHORTEST_NAME:
            yield value, other


def _joined(sources: list[SourceCall], base: SourceCall) -> SplicedCall:
    spliced = SplicedCall(sources, base, dict(base.records))
    for source in sources:
        for ref, record in source.records.items():
            spliced.records[ref] = _merged(spliced.records.get(ref, record), record)
    current = spliced.records[base.owner] if base.owner else {}
    for source in sources:
        before = source.records[source.owner] if source.owner else None
        for call in source.calls:
            result = call.result
            if before and is_echo(
                result, before
            ):  # It must show what earlier source calls changed.
                changed = {name: v for name, v in result.items() if before.get(name) != v}
                before, current = result, current | changed
                result = current
            step = ToolCall(tool=call.tool, args=call.args, result=result)
            if step not in spliced.calls:
                spliced.calls.append(step)
    return spliced


def _merged(base: Any, other: Any) -> Any:
    """The base, with the other's orders, cards and whatever else it lacks."""
    if isinstance(base, dict) and isinstance(other, dict):
        both = {name: _merged(value, other.get(name)) for name, value in base.items()}
        return both | {name: value for name, value in other.items() if name not in base}
    if isinstance(base, list) and isinstance(other, list):
        return base + [item for item in other if item not in base]
    return base


def with_value(spliced: SplicedCall, ref: Ref, name: str, value: object) -> SplicedCall:
    """The spliced call in a world where one field of one record is otherwise."""
    record = spliced.records[ref]

    def shows_it(result: Any) -> bool:
        return is_echo(result, record) and ref.key in map(str, result.values())

    calls = [
        ToolCall(tool=c.tool, args=c.args, result=c.result | {name: value})
        if shows_it(c.result)
        else c
        for c in spliced.calls
    ]
    return replace(spliced, records=spliced.records | {ref: record | {name: value}}, calls=calls)
