"""What had been said and returned by each of the agent's messages."""

from collections.abc import Hashable, Iterable, Iterator
from datetime import date
from functools import lru_cache

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.facts.arithmetic import Sums
from tracetwin_evaluators.facts.records import Field, ToolRecord, ToolRecords, keys_of
from tracetwin_evaluators.facts.subjects import AgentReply, Clues
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.fields import holds_a_count, holds_money, is_a_length, values_of
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import walk


class KnownValues:
    """Ask for the agent's messages in order."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.provenance = context.derived(Provenance)
        self.records, self.sums = ToolRecords(), Sums()
        self.fresh: list[ToolRecord] = []
        """The results that have come since the caller last spoke."""
        self.heard = ""
        """What the caller last said."""
        self.has_just_failed = False
        self.spoken: set[Hashable] = set()
        """The values of the agent's earlier messages."""
        self._told: set[Hashable] = set()
        self._discussed: set[ToolRecord] = set()
        self._topic: Clues = {}
        self._last: AgentReply | None = None
        self._read_to = 0
        for prompt in context.conversation.setup.prompts:
            self._told |= _keys_in_a_prompt(prompt.text, self._today(0))

    def reply(self, step: int, text: str) -> AgentReply:
        if self._last:
            self.spoken.update(_keys(self._last.said))
            self._topic = self._last.topic()
        for index, each in enumerate(self.context.steps[self._read_to : step], self._read_to):
            if type(each) is ToolCall:
                self._note_call(index, each)
            elif type(each) is Message and each.role == "user":
                self._note_caller(index, each.content)
        self._read_to = step
        self._last = reply = self._read(text, self._today(step), self._topic)
        for rate in reply.percentages():
            self.sums.note_percentage(rate)
        self._discuss(reply.discussed())
        return reply

    def fresh_writes(self) -> list[ToolRecord]:
        return [result for result in self.fresh if self.context.tools.writes(result.tool)]

    def was_told(self, value: Mention) -> bool:
        """Whether the caller or the prompt gave it, or it has been settled on."""
        return not self._told.isdisjoint(keys_of(value))

    def settle_on(self, value: Mention) -> None:
        self._told.update(keys_of(value))

    def does(self, acts: Act, text: str) -> bool | None:
        return self.context.reader.read(text, "assistant", self.context.language).does(acts)

    def _today(self, step: int) -> date | None:
        return min(self.provenance.today(step), default=None)

    def _read(self, text: str, today: date | None, topic: Clues) -> AgentReply:
        language = self.context.language_of_values
        return AgentReply(text, read_values(text, today, language), self.records, language, topic)

    def _note_caller(self, step: int, text: str) -> None:
        self.fresh, self.heard, self.has_just_failed = [], text, False
        for today in self.provenance.today(step) or [None]:
            said = self._read(text, today, {})
            self._told.update(_keys(said.said))
        for amount in (each for each in said.said if each.kind == "amount"):
            self.sums.note_said(amount.readings[0])
        if self._topic and (said.speaks_of_others() or said.discussed()):
            self._topic = {}

    def _note_call(self, step: int, call: ToolCall) -> None:
        self._topic = {}
        if not call.succeeded:
            self.has_just_failed = True
            return
        asked = (part for _, value in walk(call.args) for part in values_of(value))
        self._told.update(_keys(part for part in asked if part.kind in ("date", "time")))
        self.fresh.append(root := self.records.add(step, call, self._today(step)))
        self.sums.note_returned(amount for each in root.family() for _, amount in _amounts(each))
        # A bare list is of alternatives, and the agent may never speak of most.
        if len(root.children) < 2 or any(each.is_prose for each in root.fields):
            self._discuss([root])

    def _discuss(self, records: Iterable[ToolRecord]) -> None:
        new = (each for each in records if each not in self._discussed)
        for record in (member for each in new for member in each.family()):
            if record not in self._discussed:
                self._discussed.add(record)
                for name, amount in _amounts(record):
                    self.sums.note_discussed(amount, (record.sort, name))


def _keys(mentions: Iterable[Mention]) -> Iterator[Hashable]:
    return (key for mention in mentions for key in keys_of(mention))


def _amounts(record: ToolRecord) -> list[tuple[str, float]]:
    return [
        (each.name, part.readings[0])
        for each in record.fields
        for part in each.parts
        if part.kind == "amount" or (part.kind == "number" and _is_money(each))
    ]


def _is_money(found: Field) -> bool:
    if found.is_prose or isinstance(found.value, list):
        return False
    # Digits in quotes are more often a code, such as a ZIP.
    return holds_money(found.name) or (type(found.value) is not str and _may_hold_money(found.name))


@lru_cache(maxsize=64)
def _keys_in_a_prompt(prompt: str, today: date | None) -> frozenset[Hashable]:
    """Not bare numbers, of which a long prompt has every small one."""
    return frozenset(_keys(each for each in read_values(prompt, today) if each.kind != "number"))


@lru_cache(maxsize=4096)
def _may_hold_money(field: str) -> bool:
    """As `copay` and `limit` may: no list has every trade's words for a sum."""
    return not (holds_a_count(field) or is_a_length(field) or may_name_an_id(field))
