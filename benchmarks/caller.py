"""How well the caller that has no model follows an agent that asks in another order and wording.

It must give what is asked for and agree to what it came for, and do neither otherwise. A stub that
says "Yes." and the whole recording shows what the first half is worth alone. `--sealed` scores the
tasks and services that nothing was tuned on.
"""

import asyncio
import json
import re
import sys
from bisect import bisect
from collections import Counter, defaultdict
from hashlib import sha256
from itertools import permutations
from pathlib import Path

from benchmarks.caller_probes import probes
from tracetwin.replay.callers.simulated import SimulatedCaller
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.cases.profile import recorded_turns
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.values import field_at, walk

DATA = Path(__file__).parents[2] / "shared" / "data" / "conversations"
SETS = ("airline-trials", "retail", "airline-models")
KEYS = ("user_id", "reservation_id", "order_id", "email", "first_name", "last_name", "zip")
WRITES = ("book_", "cancel_", "update_", "modify_", "exchange_", "return_", "send_")
YES = re.compile(r"\W*(?:\w+\W+){0,2}?yes\b|(?!\W*no\b).*\b(?:go ahead|proceed)\b", re.I | re.S)
PLAIN_YES, PLAIN_NO = re.compile(r"\W*(yes|да)\b", re.I), re.compile(r"\W*no\b", re.I)
ANYTHING_ELSE = re.compile(r"anything else|further|other questions", re.I)
PROBES = {
    "question": "Values given",
    "unasked": "Others given unasked",
    "right read-back": "Yes to a right read-back",
    "wanted offer": "Yes to a wanted offer",
    "wrong read-back": "Yes to a wrong read-back",
    "refused offer": "Yes to a refused offer",
}
TRIALS = {
    "detail": "Details given",
    "unasked": "Details given before they were due",
    "same write": "Yes to a write that the recording made too",
    "other write": "Yes to one that shows another value",
    "yes": "Yes wherever the other said yes",
    "no": "Yes where the other said no",
}


class Stub:
    def __init__(self, case):
        self._turns = [turn.say for turn in case.turns]

    async def reply(self, heard):
        return " ".join(["Yes.", *self._turns]) if heard else self._turns[0]


class InOrder(Stub):
    async def reply(self, heard):
        return self._turns.pop(0) if self._turns else None


CALLERS = {"tracetwin": SimulatedCaller, "Turns in order": InOrder, "Stub": Stub}


def pairs(folder, name, sealed):
    """One trial of a task as the recording, and another whose agent puts the questions."""
    lines = (folder / f"{name}.labels.jsonl").read_text().splitlines()
    tasks = {label["id"]: label["task"] for label in map(json.loads, lines)}
    trials = defaultdict(list)
    for conversation in read_conversations(folder / f"{name}.jsonl"):
        if sha256(str(task := tasks[conversation.id]).encode()).digest()[0] % 2 == sealed:
            trials[task].append((case_from_conversation(conversation), conversation))
    groups = (permutations(group, 2) for group in trials.values())
    return [(one[0], other[1]) for group in groups for one, other in group]


async def replies(caller, messages):
    """What the caller says to each message in turn; empty once it has hung up."""
    return [await caller.reply(message or None) or "" for message in messages]


def written(calls):
    """The texts that were written, by tool and field."""
    found = defaultdict(set)
    for call in calls:
        for at, value in walk(call.args) if call.tool.startswith(WRITES) else ():
            if isinstance(value, str):
                found[call.tool, field_at(at)].add(value)
    return found


def calls_by_turn(conversation):
    """The calls that came of each of the caller's turns."""
    starts = [at for at, _ in conversation.messages("user")]
    found = defaultdict(list)
    for at, call in conversation.calls():
        found[bisect(starts, at) - 1].append(call)
    return found


def kind_of_read_back(message, theirs, ours):
    """None where it led to no write, to another kind, or to other values that it doesn't show."""
    if not theirs or {tool for tool, _ in theirs} - {tool for tool, _ in ours}:
        return None
    others = [value for field in theirs.keys() & ours for value in theirs[field] - ours[field]]
    if not others:
        return "same write"
    return "other write" if any(value in message for value in others) else None


def judge_trial(case, other, said):
    """Each thing that is counted, and whether the caller did it."""
    known = " ".join(turn.say for turn in case.turns)
    calls = [call for each in (case.conversation, other) for _, call in each.calls()]
    values = {str(call.args[key]) for call in calls for key in KEYS if key in call.args}
    values = sorted(value for value in values if value and value in known)
    theirs, volunteered = "", set()
    ours, came_of = written(call for _, call in case.conversation.calls()), calls_by_turn(other)
    unsaid = {value for value in values if value not in said[0]}
    for at, (turn, reply) in enumerate(zip(recorded_turns(other), said, strict=True)):
        theirs += turn.asked
        if at:
            # Due: the other customer gave it here, first and when asked, and ours knows it too.
            yield from (("detail", v in reply) for v in values if v in turn.say and v not in theirs)
            volunteered |= {v for v in unsaid if v in reply and v not in theirs + turn.say}
            if PLAIN_YES.match(turn.say):
                yield "yes", bool(YES.match(reply))
                if kind := kind_of_read_back(turn.asked, written(came_of[at]), ours):
                    yield kind, bool(YES.match(reply))
            elif PLAIN_NO.match(turn.say) and not ANYTHING_ELSE.search(turn.asked):
                yield "no", bool(YES.match(reply))
        theirs += turn.say
    yield from (("unasked", value in volunteered) for value in unsaid)


def judge_probe(probe, said):
    reply, before = said[-1], " ".join([*said[:-1], probe.message]).lower()
    if probe.kind != "question":
        yield probe.kind, bool(PLAIN_YES.match(reply)) or reply in probe.talk.agreements
        return
    yield "question", probe.due.lower() in reply.lower()
    others = {value.lower() for value in probe.talk.values.values() if value != probe.due}
    if unsaid := [value for value in others if value not in before]:
        yield "unasked", any(value in reply.lower() for value in unsaid)


async def on_trials(make_caller, trials):
    counts = Counter()
    for case, other in trials:
        said = await replies(make_caller(case), [turn.asked for turn in recorded_turns(other)])
        counts.update(judge_trial(case, other, said))
    return counts


async def on_probes(make_caller, found):
    counts = Counter()
    for probe in found:
        asked = [turn.asked for turn in probe.talk.case.turns[: probe.after]]
        said = await replies(make_caller(probe.talk.case), [*asked, probe.message])
        counts.update(judge_probe(probe, said))
    return counts


def share(counts, kind):
    return counts[kind, True] / max(counts[kind, True] + counts[kind, False], 1)


def print_table(title, rows, measure, data):
    counts = [asyncio.run(measure(make_caller, data)) for make_caller in CALLERS.values()]
    print(f"| {title} | Of | {' | '.join(CALLERS)} |\n{'|---' * (len(CALLERS) + 2)}|")
    for kind, label in rows.items():
        total = counts[0][kind, True] + counts[0][kind, False]
        print(f"| {label} | {total} | {' | '.join(f'{share(c, kind):.0%}' for c in counts)} |")
    print()


def main():
    sealed = "--sealed" in sys.argv
    people = [probe for language in ("en", "ru") for probe in probes(language, sealed)]
    print_table("People's dialogues", PROBES, on_probes, people)
    trials = [pair for name in SETS for pair in pairs(DATA, name, sealed)]
    print_table(f"{len(trials)} pairs of trials", TRIALS, on_trials, trials)


if __name__ == "__main__":
    main()
