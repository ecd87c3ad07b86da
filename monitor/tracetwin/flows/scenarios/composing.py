"""Makes a story into a case: a twist, the caller, the checks and the expected end state."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from random import Random
from typing import Any, Literal, NamedTuple, get_args

import msgspec

from tracetwin.flows.discovery import Discovery
from tracetwin.flows.graph import FlowMap, Path
from tracetwin.flows.records import scalars
from tracetwin.flows.scenarios.errands import Errands
from tracetwin.flows.scenarios.splicing import Splicer, Story, with_value
from tracetwin.flows.survey import FLOW_CHECK
from tracetwin.replay.callers.wording import mentions
from tracetwin.replay.cases import deriving
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Persona, Turn
from tracetwin.replay.twin import Twin
from tracetwin.replay.twin.names import is_identifier, is_status
from tracetwin.replay.twin.settings import EndState, Fault, Mock
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators import Suite
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.registry import parse_check

_LEAD_INS = ("One more thing.", "There is also something else.", "I also have another request.")
_GREETING = re.compile(r"^\W*(hi|hello|hey)( there)?\b\W*", re.I)
_PER_JOB = ("MaxTurns", "MaxSteps", "MaxResponses", "MaxTokens", "MaxCost")
_IS_A_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_IS_A_CHOICE = re.compile(r"[a-z_]{2,20}")
_UNDATED = datetime(2026, 1, 5, 10, tzinfo=UTC)


class Twist(NamedTuple):
    """What makes a scenario harder than the conversations that it came from."""

    kind: Literal["plain", "rule", "timeout", "outage"] = "plain"
    subject: str = ""
    """The tool that fails, or the `table.field` that forbids a flow."""
    value: bool | str = ""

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
        self._errands = Errands(flow_map, discovery)
        self._splicer = Splicer(flow_map, self._errands, discovery.conditions)
        self.splice = self._splicer.splice
        self.available = [flow.name for flow in flow_map.flows if self._errands.of_flow[flow.name]]
        """The flows that some passing conversation shows."""

    def twists(self, story: Story) -> Iterator[Twist]:
        """Those after which it is known what a good agent does."""
        yield Twist()
        for name in story.flows:
            for field, values in self._map.named[name].refused_when.items():
                rules = (Twist("rule", field, value) for value in values)
                yield from (rule for rule in rules if self._pressure(story, rule))
        tools = [call.tool for call in story.calls]
        yield from (Twist("timeout", tool) for tool in tools if tool in self._errands.retried)
        if self._records.writes(tools[-1]) and tools.count(tools[-1]) == 1:
            yield Twist("outage", tools[-1])

    def _pressure(self, story: Story, rule: Twist) -> tuple[Ref, set[str]] | None:
        """The record to change, and the flows that it then forbids."""
        table, _, field = rule.subject.partition(".")
        for ref in (ref for ref in story.records if ref.table == table):
            about = [c for c in story.calls if ref in self._records.subjects(c, story.records)]
            met = self._map.path(call.tool for call in about)
            refused = {
                n
                for n in met
                if rule.value in self._map.named[n].refused_when.get(rule.subject, ())
            }
            is_clear = all(
                n in refused or self._splicer.allows(n, rule.subject, rule.value) for n in met
            )
            is_whole = all(c in about for c in story.calls if refused & {*self._map.path([c.tool])})
            if refused and is_clear and is_whole and field in story.records[ref]:
                return ref, refused
        return None

    def compose(self, story: Story, twist: Twist, chance: Random) -> Case:
        undone = set(self._map.path([twist.subject])) if twist.kind == "outage" else set()
        if twist.kind == "rule" and (pressure := self._pressure(story, twist)):
            ref, undone = pressure
            story = with_value(story, ref, twist.subject.partition(".")[2], twist.value)
        done = [call for call in story.calls if not undone & {*self._map.path([call.tool])}]
        first, turns = story.errands[0].conversation, _turns(story, chance)
        said = " ".join(turn.say for turn in turns)
        clock, zone = deriving.clock_of(first, _UNDATED)
        name = _case_id(story.flows, twist, [turns, story.calls])
        case = Case(
            id=name,
            description=f"{', then '.join(story.flows)}{twist}",
            tags=["scenario", *story.flows, twist.kind],
            channel=deriving.channel_of(first),
            direction=deriving.direction_of(first),
            clock=clock,
            timezone=zone,
            **self._beginning(story, turns, chance),
            checks=self._checks(story, twist, done, said),
            state=_tables(story),
            # For an agent that words an argument otherwise, or does what it should not.
            mocks=[
                Mock(tool=call.tool, args=_keys(call), result=call.result)
                for call in story.calls
                if self._records.writes(call.tool) or not self._records.looked_up(call)
            ],
            faults=_faults(twist),
            conversation=Conversation(name, list(done), first.setup, model=first.model),
        )
        return case.model_copy(update={"end_state": _end_state(case, story, done, said)})

    def _beginning(self, story: Story, turns: list[Turn], chance: Random) -> dict[str, Any]:
        openings = [_GREETING.sub("", e.turns[0].say) for e in story.errands if e.turns]
        wishes = openings or [self._map.named[n].trigger or n for n in story.flows]
        if not (self._errands.has_callers and turns):
            return {"trigger": "\n".join(wishes)}
        facts: dict[str, str] = {}
        for errand in reversed(story.errands):
            spoken = " ".join(turn.say for turn in errand.turns)
            given = (item for call in errand.calls for item in scalars(call.args).items())
            facts |= {
                name.replace("_", " "): v
                for name, v in given
                if is_identifier(name) and mentions(spoken, v)
            }
        persona = chance.choice(get_args(Persona))
        objective = " ".join(wishes)
        return {
            "caller": CallerProfile(objective=objective, persona=persona, facts=facts, turns=turns)
        }

    def _checks(self, story: Story, twist: Twist, done: list[ToolCall], said: str) -> list[Check]:
        checks: list[dict[str, Any]] = []
        for flow in (self._map.named[name] for name in story.flows):
            own = [call for call in done if call.tool in flow.tools]
            check: dict[str, Any] = {"name": FLOW_CHECK + flow.name, "tool_name": flow.tools}
            if twist.kind == "outage" and not own:
                checks.append(check | {"type": "NoHiddenErrors"})
                continue
            calls = [{"tool": call.tool, "args": _certain(call, said)} for call in own]
            may_repeat = bool(own) and not any(map(self._records.writes, flow.tools))
            check |= {"calls": calls, "successful_only": True, "allow_extra": may_repeat}
            checks.append(check | {"type": "ExpectedCalls"})
        others = [f for f in self._map.flows if f.name not in story.flows]
        if writes := [tool for f in others for tool in f.tools if self._records.writes(tool)]:
            checks.append({"name": "nothing-else", "type": "ForbiddenCall", "tool_name": writes})
        for check in (c.to_dict() for c in self._suite.checks if c.type in _PER_JOB):
            if len(story.errands) > 1:  # The suite's limit is meant for one errand.
                checks.append(check | {"max": check["max"] * len(story.errands)})
        return [parse_check(check) for check in checks]


def _turns(story: Story, chance: Random) -> list[Turn]:
    turns: list[Turn] = []
    for errand in story.errands:
        if turns and errand.turns:
            opening = _GREETING.sub("", errand.turns[0].say)
            turns.append(Turn(say=f"{chance.choice(_LEAD_INS)} {opening[:1].upper()}{opening[1:]}"))
            turns += errand.turns[1:]
        else:
            turns += errand.turns
    return turns


def _keys(call: ToolCall) -> dict[str, Any]:
    if any(map(is_identifier, scalars(call.args))):
        return {name: call.args[name] for name in scalars(call.args) if is_identifier(name)}
    return _certain(call, None)


def _certain(call: ToolCall, said: str | None) -> dict[str, Any]:
    """The arguments that any good agent would give. Prose, sums and relative dates may differ."""

    def is_certain(name: str, value: object) -> bool:
        if isinstance(value, bool):
            return True
        if not isinstance(value, str | int) or str(value).startswith("$"):
            return False
        is_given = said is None or mentions(said, str(value))
        is_choice = isinstance(value, str) and bool(_IS_A_CHOICE.fullmatch(value))
        return len(str(value)) < 60 and (is_identifier(name) or is_choice or is_given)

    args = call.args if isinstance(call.args, dict) else {}
    return {name: value for name, value in args.items() if is_certain(name, value)}


def _tables(story: Story) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for ref, record in story.records.items():
        tables.setdefault(ref.table, {})[ref.key] = record
    return tables


def _faults(twist: Twist) -> list[Fault]:
    if twist.kind == "timeout":
        return [Fault(kind="timeout", tool=twist.subject, times=1)]
    return [Fault(tool=twist.subject)] if twist.kind == "outage" else []


def _end_state(case: Case, story: Story, done: list[ToolCall], said: str) -> EndState | None:
    """What the twin is sure that a good agent's calls leave: the values they give, and statuses."""
    twin = Twin(case.conversation, state=case.state, mocks=case.mocks, now=case.now)
    for call in done:
        twin.resolve(call.tool, call.args)
    given = [value for call in done for value in _certain(call, said).values()]
    records: dict[str, Any] = {}
    for ref in dict.fromkeys([*story.records, *twin.world.changed()]):
        record, before = twin.world.read(ref), story.records.get(ref, {})
        if ref not in twin.uncertain and isinstance(record, dict):
            fields = {
                name: value
                for name, value in record.items()
                if isinstance(value, str | int) and not _IS_A_TIME.match(str(value))
                if is_status(name)
                or (value in given and (value != before.get(name) or is_identifier(name)))
            }
            if fields:
                records.setdefault(ref.table, {})[ref.key] = fields
    return EndState(records=records) if records else None


def _case_id(path: Path, twist: Twist, content: object) -> str:
    encoded = msgspec.json.encode([twist, content], enc_hook=str)
    label = re.sub("[^a-z0-9]+", "-", "-".join(path).lower())[:80].strip("-")
    return f"{label or 'scenario'}-{blake2b(encoded, digest_size=4).hexdigest()}"


def imagined(flow_map: FlowMap, path: Path, chance: Random) -> Case:
    """For an agent with no traffic: its caller and its tools are for a model to play."""
    flows = [flow_map.named[name] for name in path]
    objective = " ".join(flow.trigger for flow in flows)
    counted = {"type": "ToolCallCount", "min": 1, "successful_only": True}
    return Case(
        id=_case_id(path, Twist(), objective),
        description=", then ".join(path),
        tags=["scenario", *path],
        caller=CallerProfile(objective=objective, persona=chance.choice(get_args(Persona))),
        checks=[
            parse_check(counted | {"name": FLOW_CHECK + f.name, "tool_name": f.tools})
            for f in flows
        ],
    )
