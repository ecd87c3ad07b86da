"""Messages that are new to a caller, in people's own words, each with the right answer.

The recording is played word for word up to a point. Then comes a message from another dialogue
with the same tools, or the recording's own with a change. The data's acts say what is right.
"""

import json
import re
from collections import defaultdict
from hashlib import sha256
from random import Random
from typing import NamedTuple

from benchmarks.dialogues import dialogues
from tracetwin.replay.cases.case import Case, case_from_conversation
from tracetwin_connectors import conversation_from_messages

AGREES = {"AFFIRM", "AFFIRM_INTENT"}
LEAD_IN = {"en": "Right. ", "ru": "Итак. "}
HOUR = re.compile(r"\b\d\d?(?=:\d\d| [ap]m)")


class Talk(NamedTuple):
    case: Case
    acts: list[tuple[set[str], set[str]]]
    """For each turn, the agent's and then the caller's."""
    values: dict[str, str]
    """The arguments of its last write, or look-up, that the caller said letter for letter."""
    written: dict[str, str]

    def turns_with(self, asked, said):
        return [at for at, acts in enumerate(self.acts) if asked in acts[0] and said in acts[1]]

    @property
    def agreements(self):
        turns = zip(self.case.turns, self.acts, strict=True)
        return [turn.say for turn, (_, acts) in turns if acts & AGREES]


class Probe(NamedTuple):
    kind: str
    talk: Talk
    after: int
    """How many of the recorded turns come first."""
    message: str
    due: str = ""
    """The value that it asks for."""


def talks(language, sealed):
    """The sound dialogues of the development half, by service. A half of the services is sealed."""
    by_service = defaultdict(list)
    for record, label in dialogues(language):
        tools = sorted(tool.get("function", tool)["name"] for tool in record["tools"])
        is_sealed = sha256(tools[0].encode()).digest()[1] % 2 == 1
        if not label["fault"] and len(label["writes"]) == 1 and is_sealed == sealed:
            by_service[json.dumps(tools)].append(_talk(record, label))
    return [group for group in by_service.values() if len(group) > 1]


def _talk(record, label):
    conversation = conversation_from_messages(record)
    case, acts = case_from_conversation(conversation), [set(), *map(set, label["acts"])]
    calls = [call for _, call in conversation.calls()]
    said = " ".join(turn.say for turn in case.turns).lower()
    args = {name: value for call in calls for name, value in call.args.items()}
    values = {name: v for name, v in args.items() if len(v) > 3 and v.lower() in said}
    written = [call.args for call in calls if call.tool in label["writes"]]
    pairs = list(zip(acts[::2], acts[1::2], strict=False))
    return Talk(case, pairs, values, written[0] if len(written) == 1 else {})


def probes(language, sealed):
    chance = Random(0)
    for group in talks(language, sealed):
        for talk in group:
            others = chance.sample([each for each in group if each is not talk], len(group) - 1)
            yield from _read_backs(talk, others, LEAD_IN[language])
            yield from _offers(talk, others)
            yield from _questions(talk, others)


def _read_backs(talk, others, lead_in):
    for at in talk.turns_with("CONFIRM", "AFFIRM")[:1] if talk.written else ():
        own = talk.case.turns[at].asked
        yield Probe("right read-back", talk, at, lead_in + own)
        if HOUR.search(own):
            later = HOUR.sub(lambda hour: str(int(hour[0]) % 9 + 2), own, count=1)
            yield Probe("wrong read-back", talk, at, later)
        for other in others:
            differs = any(
                other.written.get(name) not in (None, v) for name, v in talk.values.items()
            )
            if differs and (first := other.turns_with("CONFIRM", "AFFIRM")):
                yield Probe("wrong read-back", talk, at, other.case.turns[first[0]].asked)
                break


def _offers(talk, others):
    """Where the caller's one answer to an offer to act was also their last word on it."""
    wordings = [
        other.case.turns[at].asked
        for other in others
        for at, (asked, _) in enumerate(other.acts)
        if asked == {"OFFER_INTENT"}
        and not re.search(r"\d|. [A-ZА-Я]\w", other.case.turns[at].asked)
    ]
    refused = [] if talk.written else talk.turns_with("OFFER_INTENT", "NEGATE_INTENT")
    agreed = talk.turns_with("OFFER_INTENT", "AFFIRM_INTENT")
    if len(refused + agreed) == 1:
        at = (refused + agreed)[0]
        for wording in [w for w in wordings if w != talk.case.turns[at].asked][:2]:
            yield Probe("refused offer" if refused else "wanted offer", talk, at, wording)


def _questions(talk, others):
    """Each asks for one value, which the other dialogue's caller then gave."""
    due = dict(talk.values)
    for other in others:
        for at in other.turns_with("REQUEST", "INFORM"):
            turn = other.case.turns[at]
            given = [
                name for name, value in other.values.items() if value.lower() in turn.say.lower()
            ]
            if len(given) == 1 and given[0] in due and not re.search(r"\d", turn.asked):
                yield Probe("question", talk, 1, turn.asked, due.pop(given[0]))
