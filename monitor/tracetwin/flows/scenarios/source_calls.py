"""What scenarios are made of: the words and the calls of a conversation that passed."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from tracetwin.flows.discovery import Discovery
from tracetwin.flows.graph import FlowMap, FlowPath
from tracetwin.flows.records import Found
from tracetwin.replay.callers.requests import read_request
from tracetwin.replay.cases.profile import Turn, last_words, recorded_turns
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.language.glossary import Glossary, glossary_of
from tracetwin_evaluators.language.own_examples import OwnExamples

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


class SourceCalls:
    def __init__(self, flow_map: FlowMap, discovery: Discovery, taught: OwnExamples) -> None:
        self._map, self._discovery, self._taught = flow_map, discovery, taught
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
        return SourceCall(
            conversation,
            glossary,
            self._map.path(call.tool for call in done),
            _straight(turns, glossary),
            done,
            found,
            owner,
            any(self._is_final(call, found) for call in done),
        )

    def _is_final(self, call: ToolCall, found: Found) -> bool:
        if self._discovery.effects.effect(call.tool) == "handoff":
            return True
        owner, kinds = self._discovery.records.owner(found), self._discovery.conditions.kinds
        if not (owner and is_echo(call.result, found[owner])):
            return False
        changed = (field for field, value in found[owner].items() if call.result[field] != value)
        return any(f"{owner.table}.{field}" in kinds for field in changed)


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
