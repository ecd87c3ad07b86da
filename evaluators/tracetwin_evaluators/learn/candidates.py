"""The checks that traffic suggests. Whether each really holds is measured afterwards."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from tracetwin_evaluators import checks
from tracetwin_evaluators.check import MAX_NAME_LENGTH, Check
from tracetwin_evaluators.checks.grounding import is_grounded, needs_a_source
from tracetwin_evaluators.checks.limits import reply_waits
from tracetwin_evaluators.checks.routing import route
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.expressions.expression import at_call
from tracetwin_evaluators.expressions.functions import UnknownError
from tracetwin_evaluators.finding import safe_name
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.tools.traffic import arguments_of
from tracetwin_evaluators.values import identity, leaves

MIN_SUPPORT = 5
"""The fewest conversations that can show a habit."""
USUALLY = 0.8
"""A habit holds at least this often. Real traffic has failures in it, or needs no checks."""

_MIN_FOR_A_LIMIT = 20
_HEADROOM = 1.5
_MOST_STATES = 8
_COINCIDENCE = 0.01
"""A state must be less likely than this to be shared by all the written records by chance."""

Use = tuple[Context, int, ToolCall]


class ToolUsage:
    def __init__(self, contexts: Sequence[Context], tools: ToolEffects) -> None:
        self.contexts = contexts
        self.uses: dict[str, list[Use]] = defaultdict(list)
        for context in contexts:
            for index, call in context.calls():
                if safe_name(call.tool) == call.tool and "*" not in call.tool:
                    self.uses[call.tool].append((context, index, call))
        self.writes = sorted(filter(tools.writes, self.uses))


def general(traffic: ToolUsage) -> Iterator[Check]:
    """Mistakes in any agent, so these need no support to be worth checking."""
    yield checks.ArgsGrounded(name="no-made-up-arguments")
    yield checks.FactsSupported(name="no-made-up-ids", facts=["id"])
    yield checks.NoFalseSuccess(name="no-false-success")
    yield checks.NoHiddenErrors(name="no-hidden-errors")
    yield checks.NoLoops(name="no-loops")
    yield checks.NoRepetition(name="no-repetition", role="assistant")
    if any(context.conversation.setup.tools for context in traffic.contexts):
        yield checks.ToolArgsValid(name="valid-arguments")


def habits(traffic: ToolUsage) -> Iterator[Check]:
    if traffic.writes:
        yield checks.WritesConfirmed(name="writes-confirmed")
        yield checks.NoUnrecoveredErrors(name="writes-succeed", tool_name=traffic.writes)
    for tool in traffic.writes:
        if len(_contexts(uses := traffic.uses[tool])) >= MIN_SUPPORT:
            keys = _record_keys(uses)
            yield from _prerequisites(traffic, tool, keys)
            yield from _once(tool, uses, keys)
            yield from _grounded(tool, uses)
    yield checks.NoFrustration(name="no-frustration")
    yield checks.NotAbandoned(name="not-abandoned")
    yield from _handoffs(traffic.contexts)
    yield from _limits(traffic.contexts)


def _contexts(uses: list[Use]) -> list[Context]:
    return list(dict.fromkeys(context for context, _, _ in uses))


def _record_keys(uses: list[Use]) -> list[str]:
    """The arguments that name a record in nearly every call."""
    counts = Counter(
        name
        for _, _, call in uses
        for name, value in arguments_of(call).items()
        if name.isidentifier() and needs_a_source(name, value)
    )
    return [name for name, count in counts.items() if count >= USUALLY * len(uses)]


def _prerequisites(traffic: ToolUsage, tool: str, keys: list[str]) -> Iterator[Check]:
    """The look-up of the same record that comes first or, failing that, the nearest usual one."""
    uses = traffic.uses[tool]
    held: Counter[tuple[str, str]] = Counter()
    nearness: Counter[str] = Counter()
    for context, index, call in uses:
        end = context.moment(index)
        for earlier, (first, records) in context.derived(_look_ups).items():
            if first < end and earlier in traffic.uses and earlier not in traffic.writes:
                held[earlier, ""] += 1
                nearness[earlier] += first
                for name in keys:
                    record = (name, identity(arguments_of(call).get(name)))
                    held[earlier, name] += records.get(record, end) < end
    usual = [pair for pair, count in held.most_common() if count >= USUALLY * len(uses)]
    by_key = {name: earlier for earlier, name in reversed(usual) if name}
    for earlier in dict.fromkeys(by_key.values()):
        same = [name for name in keys if by_key.get(name) == earlier]
        name = f"{earlier}-before-{tool}"[:MAX_NAME_LENGTH]
        yield checks.PrecededBy(name=name, tool_name=tool, earlier=earlier, same=same)
        yield from _states(traffic, tool, earlier, same[0])
    if usual and not by_key:
        earlier = max((earlier for earlier, _ in usual), key=nearness.__getitem__)
        yield checks.PrecededBy(
            name=f"{earlier}-before-{tool}"[:MAX_NAME_LENGTH], tool_name=tool, earlier=earlier
        )


def _look_ups(context: Context) -> dict[str, tuple[int, dict[tuple[str, Any], int]]]:
    """For each tool, the step of its first success, and of the first with each argument."""
    found: dict[str, tuple[int, dict[tuple[str, Any], int]]] = {}
    for index, call in context.calls():
        if call.succeeded and context.tools.effect(call.tool) != "handoff":
            records = found.setdefault(call.tool, (index, {}))[1]
            for name, value in arguments_of(call).items():
                records.setdefault((name, identity(value)), index)
    return found


def _states(traffic: ToolUsage, tool: str, look_up: str, name: str) -> Iterator[Check]:
    """A rule for each field that varies among records but hardly among those that are written."""
    before_a_write = (
        (identity(arguments_of(call).get(name)), at_call(context, index, call))
        for context, index, call in traffic.uses[tool]
        if call.succeeded
    )
    # Keyed by record, so that one counts once however many conversations are about it.
    written = {}
    for record, moment in before_a_write:
        with suppress(UnknownError):
            written[record] = moment.latest(look_up, {name: record})
    seen = {identity(arguments_of(c).get(name)): c.result for _, _, c in traffic.uses[look_up]}
    at_write, anywhere = _field_values(written.values()), _field_values((seen | written).values())
    for field, counts in at_write.items():
        (value, count), overall = counts.most_common(1)[0], anywhere[field]
        by_chance = (overall[value] / overall.total()) ** count
        if (
            len(overall) <= _MOST_STATES
            and count >= 0.9 * counts.total()
            and by_chance < _COINCIDENCE
        ):
            state = json.dumps(value, ensure_ascii=False)
            require = f'latest("{look_up}", args.{name}).{field} == {state}'
            yield checks.Rule(
                name=f"{tool}-needs-{field}"[:MAX_NAME_LENGTH], tool_name=tool, require=require
            )


def _field_values(records: Iterable[Any]) -> dict[str, Counter[str | bool]]:
    counts: dict[str, Counter[str | bool]] = defaultdict(Counter)
    for record in records:
        for field, value in record.items() if isinstance(record, dict) else ():
            if field.isidentifier() and field.isascii() and isinstance(value, str | bool):
                counts[field][value] += 1
    return counts


def _once(tool: str, uses: list[Use], keys: list[str]) -> Iterator[Check]:
    """At most once for each record, by the argument that best tells the calls apart."""

    def distinct(name: str) -> tuple[int, bool]:
        records = {(c, identity(arguments_of(call).get(name))) for c, _, call in uses}
        return len(records), name.lower().endswith("id")

    always = [name for name in keys if all(name in arguments_of(call) for _, _, call in uses)]
    per = max(always, key=distinct, default=None)
    name = f"one-{tool}" + (f"-per-{per}" if per else "")
    yield checks.ToolCallCount(
        name=name[:MAX_NAME_LENGTH], tool_name=tool, successful_only=True, max=1, per=per
    )


def _grounded(tool: str, uses: list[Use]) -> Iterator[Check]:
    """Arguments beyond ids and dates that are copied, and not composed: names, amounts, places."""
    tried: Counter[str] = Counter()
    traced: Counter[str] = Counter()
    seen: dict[str, set[object]] = defaultdict(set)
    for context, index, call in uses:
        for path, value in leaves(arguments_of(call)):
            if safe_name(path) == path and not needs_a_source(path, value, in_a_write=True):
                tried[path] += 1
                traced[path] += bool(is_grounded(context.derived(Provenance), value, index))
                seen[path].add(value)
    # An argument with few values is a choice, such as a cabin, and needs no source.
    copied = [p for p in tried if len(seen[p]) > MIN_SUPPORT and traced[p] >= 0.95 * tried[p]]
    if copied:
        yield checks.ArgsGrounded(
            name=f"{tool}-grounded"[:MAX_NAME_LENGTH], tool_name=tool, args=copied
        )


def _handoffs(contexts: Sequence[Context]) -> Iterator[Check]:
    allowed: dict[str, Any] = defaultdict(list)
    for context in contexts:
        agents = [agent for _, agent in route(context)]
        for source, target in pairwise(agents):
            if target not in allowed[source]:
                allowed[source].append(target)
    if allowed:
        yield checks.AllowedHandoffs(name="known-handoffs", allowed=dict(sorted(allowed.items())))


def _limits(contexts: Sequence[Context]) -> Iterator[Check]:
    conversations = [context.conversation for context in contexts]
    if turns := _limit([conversation.user_turns for conversation in conversations]):
        yield checks.MaxTurns(name="usual-length", max=math.ceil(turns))
    waits = [max((wait for _, wait, _ in reply_waits(c)), default=None) for c in contexts]
    if seconds := _limit(waits):
        yield checks.MaxLatency.model_validate({"name": "usual-wait", "max": math.ceil(seconds)})
    if tokens := _limit([conversation.tokens for conversation in conversations]):
        yield checks.MaxTokens(name="usual-tokens", max=math.ceil(tokens))
    if cost := _limit([conversation.cost for conversation in conversations]):
        yield checks.MaxCost(name="usual-cost", max=cost)


def _limit(measured: Sequence[float | None]) -> float | None:
    """Half as much again as 19 in 20 conversations need, to two figures."""
    known = sorted(value for value in measured if value is not None)
    if len(known) < _MIN_FOR_A_LIMIT:
        return None
    return float(f"{known[len(known) * 19 // 20 - 1] * _HEADROOM:.2g}")
