"""Checks that the agent's arguments and statements come from somewhere."""

import re
from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field

from tracetwin_evaluators import paths, spoken
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.checks.selection import CallCheck
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.finding import Finding, passed, safe_name, skipped
from tracetwin_evaluators.knowledge import Knowledge
from tracetwin_evaluators.patterns import compile_pattern, search
from tracetwin_evaluators.spoken import Day
from tracetwin_evaluators.spoken.calendar import written_dates
from tracetwin_evaluators.values import is_number, leaves, shown
from tracetwin_evaluators.writes import is_write, words

_NO_CLOCK = "the caller gave a relative date, and the trace has no clock to count from"
_NO_OUTCOME = "an earlier call has no recorded outcome, and may have supplied it"

_ID_NAMES = {"id", "ids", "number", "numbers", "ref", "reference", "sku", "phone", "zip", "email"}
_MADE_UP_ON_PURPOSE = {"idempotency", "nonce", "request", "correlation", "trace", "expression"}
_ID_SHAPE = re.compile(r"(?=.*\d)(?=.*[A-Z]|.*[a-z][-_]\d)#?[A-Za-z0-9][\w-]{3,63}|\S+@\S+\.\w+")


@lru_cache(maxsize=4096)
def _named_as_an_id(path: str) -> bool | None:
    """None for an argument that the agent is meant to make up."""
    name = words(path.rpartition(".")[2])
    if _MADE_UP_ON_PURPOSE.intersection(name):
        return None
    return bool(name) and name[-1] in _ID_NAMES


def is_grounded(knowledge: Knowledge, value: Any, end: int) -> bool | None:
    """None if the trace can't say. True, false and null need no source."""
    if is_number(value):
        return (
            knowledge.has_number(value, end)
            or knowledge.has_text(str(value), end)
            or knowledge.was_agreed(value, end)
        )
    if not isinstance(value, str):
        return True
    if full := spoken.parse_date(value):
        known = knowledge.has_date(Day.of(full), end)
        return known or knowledge.was_agreed(Day.of(full), end) or known
    if knowledge.has_text(value, end):
        return True
    return bool(re.fullmatch(r"\d+(\.\d+)?", value)) and knowledge.has_number(float(value), end)


def needs_a_source(tool: str, path: str, value: Any) -> bool:
    """Ids always do. Dates do in a write, while an agent may try any in a search."""
    if (named := _named_as_an_id(path)) is None:
        return False
    if not isinstance(value, str):
        return named and is_number(value) and value >= 100
    if spoken.parse_date(value):
        return is_write(tool)
    return named or (len(value) <= 256 and _ID_SHAPE.fullmatch(value) is not None)


class ArgsGrounded(CallCheck):
    """Arguments come from the caller, a tool or the prompt, and are not made up."""

    args: list[paths.ArgumentPath] = Field(default_factory=list)
    """The arguments to trace back. Left out: every id, and the dates of writes."""
    ignore: list[paths.ArgumentPath] = Field(default_factory=list)
    """Arguments that the agent may make up."""

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        knowledge, traced = context.whole.derived(Knowledge), False
        for index, call in calls:
            end = context.moment(index)
            for path, value in self._values(call):
                traced = True
                if grounded := is_grounded(knowledge, value, end):
                    continue
                if grounded is None or knowledge.first_unanswered < end:
                    doubt = _NO_CLOCK if grounded is None else _NO_OUTCOME
                    continue
                reason = (
                    f"{call.tool}: {path} {shown(value)} came from neither the caller nor a tool"
                )
                name = safe_name(re.split(r"[.\[]", path)[0])
                return context.absent(reason, index, f"{safe_name(call.tool)}: made-up {name}")
        if not traced:
            return skipped(f"no call had {' or '.join(self.args) or 'an id or a date'} to trace")
        return skipped(doubt) if doubt else passed()

    def _values(self, call: ToolCall) -> Iterator[tuple[str, Any]]:
        args = paths.without(call.args, self.ignore)
        for path in self.args:
            for found in paths.find(args, path):
                yield from leaves(found, path)
        if not self.args and isinstance(args, dict):
            yield from (leaf for leaf in leaves(args) if needs_a_source(call.tool, *leaf))


Fact = Literal["id", "date", "amount"]

_STATED_ID = re.compile(
    r"(?<![\w@./-])(?:[A-Z0-9][A-Z0-9-]{4,}|[a-z]+(?:_[a-z]+)*_\d{3,})(?![\w@])"
)
_NOT_AN_ID = re.compile(
    r"\D+|[\d-]{,6}|\d+(-\d+)+|[\d-]+(T\d+|[AP]M.*|ST|ND|RD|TH|[KMGT]B|ML|MP|W|V|X|-[A-Z]+)|[A-Z]+-\d\d?"
)
_EXAMPLE = r"\b(e\.g\.|for example|for instance|such as|(looks?|something|formatted) like|format)"
_AMOUNT = r"[$€£] ?(\d[\d,]*(?:\.\d+)?)|(\d[\d,]*(?:\.\d+)?) ?(?:dollars|euros|pounds|USD|EUR|GBP)"
_AMOUNTS_IN_MIND = 32
_MULTIPLES = range(2, 10)


class FactsSupported(Check):
    """The ids, dates and amounts that the agent states come from a tool, the caller or the prompt."""

    facts: list[Fact] = Field(default=["id", "date", "amount"], min_length=1)
    """The kinds to check. An amount may also be a sum, difference or multiple of recent ones."""

    def evaluate(self, context: Context) -> Finding:
        knowledge, doubt, stated = context.whole.derived(Knowledge), "", False
        arithmetic = _Arithmetic()
        for index, message in context.messages():
            if message.role == "user":
                if "amount" in self.facts:
                    arithmetic.recent.extend(_amounts(message.content))
                continue
            for kind, fact, supported in self._facts(message.content, index, knowledge, arithmetic):
                stated = True
                if supported or search(_EXAMPLE, message.content, ignore_case=True):
                    continue
                if supported is None or knowledge.first_unanswered < index:
                    doubt = _NO_CLOCK if supported is None else _NO_OUTCOME
                    continue
                reason = f"the agent stated the {kind} {fact}, which no tool had returned"
                return context.absent(reason, index, f"unsupported {kind}")
        if not stated:
            return skipped(f"the agent stated no {' or '.join(self.facts)}")
        return skipped(doubt) if doubt else passed()

    def _facts(
        self, text: str, end: int, knowledge: Knowledge, arithmetic: "_Arithmetic"
    ) -> Iterator[tuple[Fact, str, bool | None]]:
        if "id" in self.facts:
            for found in dict.fromkeys(_STATED_ID.findall(text)):
                if not _NOT_AN_ID.fullmatch(found):
                    yield (
                        "id",
                        found,
                        knowledge.has_text(found, end)
                        or all(knowledge.has_text(part, end) for part in found.split("-")),
                    )
        if "date" in self.facts:
            for day in dict.fromkeys(written_dates(text)):
                written = f"{day.year or '-'}-{day.month:02}-{day.day:02}".removeprefix("--")
                yield "date", written, knowledge.has_date(day, end)
        if "amount" in self.facts:
            amounts = _amounts(text)
            # A total is often stated before the figures that it adds up.
            unknown = [amount for amount in amounts if not knowledge.has_number(amount, end)]
            arithmetic.read(amounts, unknown)
            for amount in amounts:
                yield (
                    "amount",
                    f"{amount:,.2f}",
                    amount not in unknown or amount in arithmetic.explained,
                )


def _amounts(text: str) -> list[float]:
    found = compile_pattern(_AMOUNT).findall(text.encode(errors="replace"))
    return [float((a or b).replace(b",", b"")) for a, b in found]


class _Arithmetic:
    """Follows an agent's sums. Only recent amounts count, which bounds the work for each."""

    def __init__(self) -> None:
        self.recent: deque[float] = deque(maxlen=_AMOUNTS_IN_MIND)
        self.explained = {0.0}

    def read(self, amounts: list[float], unknown: list[float]) -> None:
        pending, unsourced = [], set(unknown)
        for amount in amounts:
            if amount not in unsourced or amount in self.explained or self._follows(amount):
                self._keep(amount)
            else:
                pending.append(amount)
        for amount in reversed(pending):
            if self._follows(amount):
                self._keep(amount)

    def _keep(self, amount: float) -> None:
        self.explained.add(amount)
        self.recent.append(amount)

    def _follows(self, amount: float) -> bool:
        target, recent = round(amount * 100), [round(each * 100) for each in self.recent]
        known = set(recent)
        running, totals = 0, {0}
        for cents in recent:
            running += cents
            totals.add(running)
        results = [target, *(target // times for times in _MULTIPLES if target % times == 0)]
        return any(
            result in known
            or any(result - cents in known or result + cents in known for cents in known)
            or any(total - result in totals for total in totals)
            for result in results
        )
