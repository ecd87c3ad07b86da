"""Makes a spliced call into a case: its variation, caller, checks and expected end state."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from random import Random
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from tracetwin.flows.discovery import Discovery
from tracetwin.flows.graph import FlowMap, FlowPath
from tracetwin.flows.records import scalars
from tracetwin.flows.scenarios.source_calls import SourceCall, SourceCalls
from tracetwin.flows.scenarios.splicing import SplicedCall, Splicer, with_value
from tracetwin.flows.survey import FLOW_CHECK
from tracetwin.replay.cases import caller_profile
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Persona, Turn
from tracetwin.replay.twin.names import is_status
from tracetwin.replay.twin.settings import EndState, Fault, Mock
from tracetwin.replay.twin.twin import Twin
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators import Suite
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.language.spelling import mentions
from tracetwin_evaluators.registry import parse_check
from tracetwin_evaluators.values import is_number, leaves

_IS_A_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_IS_A_CHOICE = re.compile(r"[a-z_]{2,20}")
_SHORTEST_PROSE = 60
_UNDATED = datetime(2026, 1, 5, 10, tzinfo=UTC)


class Variation(NamedTuple):
    """What makes a scenario harder than the conversations that it came from."""

    kind: Literal["plain", "rule", "timeout", "outage"] = "plain"
    subject: str = ""
    """The tool that fails, or the `table.field` that forbids a flow."""
    value: bool | str = ""
    stops: FlowPath = ()
    """The flows that a good agent leaves undone."""
    record: Ref | None = None

    def __str__(self) -> str:
        return {
            "plain": "",
            "rule": f", where {self.subject} is {str(self.value).lower()}",
            "timeout": f", where {self.subject} times out once",
            "outage": f", where {self.subject} is down",
        }[self.kind]


class Composer:
    def __init__(self, flow_map: FlowMap, discovery: Discovery, suite: Suite) -> None:
        self._map, self._records, self._suite = flow_map, discovery.records, suite
        self._tools = discovery.effects
        self._sources = SourceCalls(flow_map, discovery, suite)
        self._splicer = Splicer(flow_map, self._sources, discovery.conditions)
        self.splice = self._splicer.splice
        self.available = [flow.name for flow in flow_map.flows if self._sources.of_flow[flow.name]]
        """The flows that some passing conversation shows."""

    def variations(self, spliced: SplicedCall) -> Iterator[Variation]:
        """Those after which it is known what a good agent does."""
        yield Variation()
        for name in spliced.flows:
            for field, values in self._map.named[name].refused_when.items():
                yield from filter(None, (self._pressure(spliced, field, value) for value in values))
        tools = [call.tool for call in spliced.calls]
        yield from (Variation("timeout", tool) for tool in tools if tool in self._sources.retried)
        last = self._map.named[tools[-1]]
        if self._tools.writes(tools[-1]) and sum(tool in last.tools for tool in tools) == 1:
            yield Variation("outage", tools[-1], stops=(last.name,))

    def _pressure(self, spliced: SplicedCall, field: str, value: bool | str) -> Variation | None:
        """A record with a value that forbids some of the flows, and surely allows the rest."""
        table, _, name = field.partition(".")
        for ref, record in spliced.records.items():
            if ref.table != table or name not in record:
                continue
            about = [c for c in spliced.calls if ref in self._records.subjects(c, spliced.records)]
            met = [self._map.named[flow] for flow in self._map.path(call.tool for call in about)]
            stops = tuple(flow.name for flow in met if value in flow.refused_when.get(field, ()))
            others = (flow.name for flow in met if flow.name not in stops)
            elsewhere = self._map.path(call.tool for call in spliced.calls if call not in about)
            is_clear = all(self._splicer.allows(flow, field, value) for flow in others)
            if stops and is_clear and set(stops).isdisjoint(elsewhere):
                return Variation("rule", field, value, stops, ref)
        return None

    def compose(self, spliced: SplicedCall, variation: Variation, chance: Random) -> Case:
        if variation.record:
            spliced = with_value(
                spliced, variation.record, variation.subject.partition(".")[2], variation.value
            )
        stopped = {tool for name in variation.stops for tool in self._map.named[name].tools}
        done = [call for call in spliced.calls if call.tool not in stopped]
        first, turns = spliced.sources[0].conversation, _turns(spliced, chance)
        said = " ".join(turn.say for turn in turns)
        clock, zone = caller_profile.clock_of(first, _UNDATED)
        name = _case_id(spliced.flows, variation, [turns, spliced.calls])
        case = Case(
            id=name,
            description=f"{', then '.join(spliced.flows)}{variation}",
            tags=["scenario", *spliced.flows, variation.kind],
            channel=caller_profile.channel_of(first),
            direction=caller_profile.direction_of(first, self._suite.examples),
            clock=clock,
            timezone=zone,
            **self._beginning(spliced, turns, chance),
            checks=self._checks(spliced, variation, done, said),
            state=_tables(spliced),
            # For an agent that words an argument otherwise, or does what it should not.
            mocks=[
                Mock(tool=call.tool, args=_keys(call.args), result=call.result)
                for call in spliced.calls
                if self._tools.acts(call.tool)
            ],
            faults=_faults(variation),
            conversation=_recording(name, done, spliced),
        )
        return case.model_copy(
            update={"end_state": _end_state(case, spliced, done, said, self._suite)}
        )

    def _beginning(self, spliced: SplicedCall, turns: list[Turn], chance: Random) -> dict[str, Any]:
        openings = [_opening(e) for e in spliced.sources if e.turns]
        wishes = openings or [self._map.named[n].trigger or n for n in spliced.flows]
        if not (self._sources.has_callers and turns):
            return {"trigger": "\n".join(wishes)}
        facts: dict[str, str] = {}
        for source in reversed(spliced.sources):
            spoken = " ".join(turn.say for turn in source.turns)
            given = (item for call in source.calls for item in scalars(call.args).items())
            facts |= {
                name.replace("_", " "): v
                for name, v in given
                if may_name_an_id(name) and mentions(spoken, v)
            }
        persona = chance.choice(get_args(Persona))
        objective = " ".join(wishes)
        return {
            "caller": CallerProfile(objective=objective, persona=persona, facts=facts, turns=turns)
        }

    def _checks(
        self, spliced: SplicedCall, variation: Variation, done: list[ToolCall], said: str
    ) -> list[Check]:
        checks: list[dict[str, Any]] = []
        for flow in (self._map.named[name] for name in spliced.flows):
            own = [call for call in done if call.tool in flow.tools]
            check: dict[str, Any] = {"name": FLOW_CHECK + flow.name, "tool_name": flow.tools}
            if variation.kind == "outage" and not own:
                checks.append(check | {"type": "NoHiddenErrors"})
                continue
            calls = [{"tool": call.tool, "args": _certain(call, said)} for call in own]
            may_repeat = bool(own) and not any(map(self._tools.writes, flow.tools))
            check |= {"calls": calls, "successful_only": True, "allow_extra": may_repeat}
            checks.append(check | {"type": "ExpectedCalls"})
        others = [f for f in self._map.flows if f.name not in spliced.flows]
        writes = [tool for flow in others for tool in flow.tools if self._tools.writes(tool)]
        if writes and len(done) == len(spliced.calls):  # Else another flow may be the way out.
            checks.append({"name": "nothing-else", "type": "ForbiddenCall", "tool_name": writes})
        for check in (c.to_dict() for c in self._suite.checks if c.limits_length):
            if len(spliced.sources) > 1:  # The suite's limit is meant for one job.
                checks.append(check | {"max": check["max"] * len(spliced.sources)})
        return [parse_check(check) for check in checks]


def _recording(name: str, calls: list[ToolCall], spliced: SplicedCall) -> Conversation:
    """With the labels that checks select by and read, and that the agent is started with."""
    first, base = spliced.sources[0].conversation, spliced.base.conversation
    return Conversation(
        name,
        list(calls),
        first.setup,
        model=first.model,
        error_pattern=first.error_pattern,
        environment=base.environment,
        user_id=base.user_id,
        tags=base.tags,
        metadata=base.metadata,
    )


def _turns(spliced: SplicedCall, chance: Random) -> list[Turn]:
    turns: list[Turn] = []
    for source in spliced.sources:
        if turns and source.turns:
            opening = _opening(source)
            lead_ins = source.glossary.lines_after(opening).one_more_thing or [""]
            turns.append(
                Turn(say=f"{chance.choice(lead_ins)} {opening[:1].upper()}{opening[1:]}".strip())
            )
            turns += [turn for turn in source.turns[1:] if turn not in spliced.base.introduction]
        else:
            turns += source.turns
    return turns


def _opening(source: SourceCall) -> str:
    return source.glossary.without_greeting(source.turns[0].say)


def _keys(values: Any) -> dict[str, Any]:
    names = filter(str.isidentifier, scalars(values))  # Any other would be read as a path.
    return {name: values[name] for name in names if may_name_an_id(name)}


def _certain(call: ToolCall, said: str) -> dict[str, Any]:
    """The arguments that any good agent would give. Prose, sums and relative dates may differ."""
    certain = _keys(call.args)
    for name, value in call.args.items() if isinstance(call.args, dict) else ():
        if isinstance(value, list):
            items = value if may_name_an_id(name) else [_keys(item) for item in value]
            certain |= {name: {"$any_order": items}} if items and all(items) else {}
        elif isinstance(value, str | int) and len(str(value)) < _SHORTEST_PROSE:
            is_choice = isinstance(value, bool) or _IS_A_CHOICE.fullmatch(str(value))
            certain |= {name: value} if is_choice or mentions(said, str(value)) else {}
    return {name: value for name, value in certain.items() if name.isidentifier()}


def _tables(spliced: SplicedCall) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for ref, record in spliced.records.items():
        tables.setdefault(ref.table, {})[ref.key] = record
    return tables


def _faults(variation: Variation) -> list[Fault]:
    if variation.kind == "timeout":
        return [Fault(kind="timeout", tool=variation.subject, times=1)]
    return [Fault(tool=variation.subject)] if variation.kind == "outage" else []


def _end_state(
    case: Case, spliced: SplicedCall, done: list[ToolCall], said: str, suite: Suite
) -> EndState | None:
    """What the twin is sure that a good agent's calls leave: the values they give, and statuses."""
    twin = Twin(
        case.conversation, state=case.state, mocks=case.mocks, tools=suite.tools, now=case.now
    )
    for call in done:
        twin.resolve(call.tool, call.args)
    given = [value for call in done for value in _certain(call, said).values()]
    # A twin that knows more traffic may doubt what an amount did to the records that a call names.
    moving = (call.args for call in done if any(is_number(v) for _, v in leaves(call.args)))
    doubted = {key for args in moving for key in scalars(args).values()}
    records: dict[str, Any] = {}
    for ref in dict.fromkeys([*spliced.records, *twin.world.changed()]):
        record, before = twin.world.read(ref), spliced.records.get(ref, {})
        if ref not in twin.uncertain and ref.key not in doubted and isinstance(record, dict):
            fields = {
                name: value
                for name, value in record.items()
                if isinstance(value, str | int) and not _IS_A_TIME.match(str(value))
                if is_status(name)
                or (value in given and (value != before.get(name) or may_name_an_id(name)))
            }
            if fields:
                records.setdefault(ref.table, {})[ref.key] = fields
    return EndState(records=records) if records else None


def _case_id(path: FlowPath, variation: Variation, content: object) -> str:
    encoded = msgspec.json.encode([variation, content], enc_hook=str)
    label = re.sub("[^a-z0-9]+", "-", "-".join(path).lower())[:80].strip("-")
    return f"{label or 'scenario'}-{blake2b(encoded, digest_size=4).hexdigest()}"


def imagined(flow_map: FlowMap, path: FlowPath, chance: Random) -> Case:
    """For an agent with no traffic: its caller and its tools are for a model to play."""
    flows = [flow_map.named[name] for name in path]
    objective = " ".join(flow.trigger for flow in flows)
    counted = {"type": "ToolCallCount", "min": 1, "successful_only": True}
    return Case(
        id=_case_id(path, Variation(), objective),
        description=", then ".join(path),
        tags=["scenario", *path],
        caller=CallerProfile(objective=objective, persona=chance.choice(get_args(Persona))),
        checks=[
            parse_check(counted | {"name": FLOW_CHECK + f.name, "tool_name": f.tools})
            for f in flows
        ],
    )
