"""What scenarios are made of: the words and the calls of a conversation that passed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from tracetwin.flows.discovery import Discovery
from tracetwin.flows.graph import FlowMap, FlowPath
from tracetwin.flows.records import Found, scalars
from tracetwin.privacy.kinds import kind_of
from tracetwin.replay.callers.requests import read_request
from tracetwin.replay.cases.profile import Turn, last_words, recorded_turns
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.language.glossary import WORD, Glossary, glossary_of
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.values import leaves

_WHO = {"name", "birth", "phone", "email", "zip"}
_MOST_ASKED = 2
"""After asking one thing more often, the agent may have given that request up."""


@dataclass(frozen=True)
class SourceCall:
    conversation: Conversation
    glossary: Glossary
    flows: FlowPath
    turns: list[Turn]
    calls: list[ToolCall]
    records: Found
    owner: Ref | None
    is_final: bool
    """It passes the caller on or changes their standing, so nothing can follow it."""
    customer: dict[str, Any]
    """The caller's own record, whether it was found by its key or by who they said they are."""
    introduction: list[Turn]
    """The turns that say who they are."""
    setting: dict[str, Any]
    """What the agent or a check takes from around the call, and one call has only one of."""


class SourceCalls:
    def __init__(self, flow_map: FlowMap, discovery: Discovery, suite: Suite) -> None:
        self._map, self._discovery, self._taught = flow_map, discovery, suite.examples
        self._read_by_checks = set(WORD.findall(str([check.to_dict() for check in suite.checks])))
        self.of_flow: dict[str, list[SourceCall]] = defaultdict(list)
        self.retried: set[str] = set()
        """The tools that the agent has been seen to try again, unchanged and with success."""
        examples = discovery.survey.examples()
        self.has_callers = any(each.conversation.user_turns > 1 for each in examples)
        for conversation, failed in examples:
            if failed or not conversation.complete:
                continue
            for (at, one), (then, two) in pairwise(conversation.calls()):
                is_again = then == at + 1 and (one.tool, one.args) == (two.tool, two.args)
                if is_again and one.error is not None and two.succeeded:
                    self.retried.add(one.tool)
            if source := self._source(conversation):
                for name in source.flows:
                    self.of_flow[name].append(source)

    def _source(self, conversation: Conversation) -> SourceCall | None:
        """None if anything went wrong or was left open, as a good agent might then do otherwise."""
        records, calls = self._discovery.records, conversation.calls()
        end = max((at for at, call in calls if call.tool in self._map.named), default=None)
        if end is None or not all(call.succeeded for _, call in calls):
            return None
        found = records.found_in(conversation)
        owner = records.owner(found)
        glossary = glossary_of(conversation, self._taught)
        if (found and not owner) or read_request(last_words(conversation), glossary).seeks_a_fact:
            return None
        turns = recorded_turns(Conversation("", conversation.steps[:end]))
        requests = (read_request(turn.asked, glossary) for turn in turns)
        asked = Counter(each.text for each in requests if each.kind not in ("open", "nothing"))
        if max(asked.values(), default=0) > _MOST_ASKED:
            return None
        done = [call for at, call in calls if at <= end]
        step, customer = self._customer(conversation)
        turns = _straight(turns, glossary)
        before = recorded_turns(Conversation("", conversation.steps[:step]))
        return SourceCall(
            conversation,
            glossary,
            self._map.path(call.tool for call in done),
            turns,
            done,
            found,
            owner,
            any(self._is_final(call, found) for call in done),
            found[owner] if owner else customer,
            _introduction(turns, before, glossary),
            self._setting(conversation, glossary),
        )

    def _customer(self, conversation: Conversation) -> tuple[int, dict[str, Any]]:
        """The first look-up that shows a person, and its step."""
        for step, call in conversation.calls():
            is_read = isinstance(call.result, dict) and not self._discovery.records.writes(
                call.tool
            )
            if is_read and (
                any(map(kind_of, call.result)) and any(map(kind_of, scalars(call.args)))
            ):
                return step, call.result
        return 0, {}

    def _setting(self, conversation: Conversation, glossary: Glossary) -> dict[str, Any]:
        passed = {str(v) for _, call in conversation.calls() for _, v in leaves(call.args)}
        labels = conversation.metadata | dict.fromkeys(conversation.tags, True)
        return {"": glossary.language} | {
            name: value
            for name, value in labels.items()
            if self._read_by_checks.issuperset(WORD.findall(name)) or str(value) in passed
            if not is_personal(name)
        }

    def _is_final(self, call: ToolCall, found: Found) -> bool:
        if self._discovery.effects.effect(call.tool) == "handoff":
            return True
        owner, kinds = self._discovery.records.owner(found), self._discovery.conditions.kinds
        if not (owner and is_echo(call.result, found[owner])):
            return False
        changed = (field for field, value in found[owner].items() if call.result[field] != value)
        return any(f"{owner.table}.{field}" in kinds for field in changed)


def is_personal(field: str) -> bool:
    return bool(kind_of(field)) or may_name_an_id(field)


def _introduction(turns: list[Turn], before_look_up: list[Turn], glossary: Glossary) -> list[Turn]:
    """Those that give a name or the like, and any that go on with a date of birth."""
    found: list[Turn] = []
    is_about_birth = False
    for turn in (each for each in turns[1:] if each in before_look_up):
        asked = read_request(turn.asked, glossary).terms
        if asked & _WHO or (is_about_birth and read_values(turn.say, None, glossary.language)):
            found.append(turn)
        is_about_birth = "birth" in asked
    return found


def is_echo(result: object, record: dict[str, object]) -> bool:
    return isinstance(result, dict) and result.keys() >= record.keys()


def _straight(turns: list[Turn], glossary: Glossary) -> list[Turn]:
    """Without the answers that only made the agent ask again."""
    kept: list[Turn] = []
    for turn in turns:
        question = read_request(turn.asked, glossary)
        is_repeat = len(kept) > 1 and question.text == read_request(kept[-1].asked, glossary).text
        if is_repeat and question.kind not in ("open", "nothing"):
            turn = Turn(say=turn.say, asked=kept.pop().asked)
        kept.append(turn)
    return kept
