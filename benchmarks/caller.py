"""How well the caller that has no model follows an agent that asks in another order and wording.

One trial of a task is the recording. The agent's messages of another trial of that task are put
to its caller, and each reply is held against what the customer of that other trial really said.
"""

import asyncio
import json
import re
from collections import Counter, defaultdict
from itertools import permutations
from pathlib import Path

from tracetwin.replay.callers.simulated import SimulatedCaller
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.cases.profile import recorded_turns
from tracetwin_connectors import read_conversations

DATA = Path(__file__).parents[2] / "shared" / "data" / "conversations"
SETS = ("airline-trials", "retail", "airline-models")
KEYS = ("user_id", "reservation_id", "order_id", "email", "first_name", "last_name", "zip")
YES = re.compile(r"\W*(?:\w+\W+){0,2}?yes\b|.*\b(?:go ahead|proceed)\b", re.I | re.S)
PLAIN_YES = re.compile(r"\W*yes\b", re.I)


def pairs(folder, name):
    lines = (folder / f"{name}.labels.jsonl").read_text().splitlines()
    tasks = {label["id"]: label["task"] for label in map(json.loads, lines)}
    trials = defaultdict(list)
    for conversation in read_conversations(folder / f"{name}.jsonl"):
        trials[tasks[conversation.id]].append(conversation)
    return [pair for group in trials.values() for pair in permutations(group, 2)]


async def replies(recording, questions):
    """What the caller says to each message in turn; empty once it has hung up."""
    caller = SimulatedCaller(case_from_conversation(recording))
    said = [await caller.reply(turn.asked or None) or "" for turn in questions]
    return said, caller.report(recording)


def score(recording, other, said):
    """Counts the details and the confirmations that were due, and those that were given."""
    known = " ".join(turn.say for turn in recorded_turns(recording))
    values = {str(c.args[key]) for _, c in other.calls() for key in KEYS if key in c.args}
    counts, heard = Counter(), ""
    for at, turn in enumerate(recorded_turns(other)):
        reply = said[at] if at < len(said) else ""
        heard += turn.asked
        # Due: the other customer gave it here, first and when asked, and ours knows it too.
        for value in sorted(values):
            if at and value in turn.say and value in known and value not in heard:
                counts["details"] += 1
                counts["details given"] += value in reply
        heard += turn.say
        if at and PLAIN_YES.match(turn.say):
            counts["confirmations"] += 1
            counts["confirmations given"] += bool(YES.match(reply))
    return counts


async def measure(folder, name):
    ours, in_order = Counter(), Counter()
    for recording, other in pairs(folder, name):
        said, report = await replies(recording, recorded_turns(other))
        ours += score(recording, other, said)
        ours += Counter(calls=1, followed=report.followed)
        in_order += score(recording, other, [turn.say for turn in recorded_turns(recording)])
    return ours, in_order


def main():
    print("| Set | Pairs | Details given | In order | Confirmations given | In order | Followed |")
    print("|---|---|---|---|---|---|---|")
    for name in SETS:
        ours, in_order = asyncio.run(measure(DATA, name))
        shares = [
            f"{counts[f'{kind} given'] / counts[kind]:.0%}"
            + (f" of {counts[kind]}" if counts is ours else "")
            for kind in ("details", "confirmations")
            for counts in (ours, in_order)
        ]
        followed = f"{ours['followed'] / ours['calls']:.0%}"
        print(f"| {name} | {ours['calls']} | {' | '.join(shares)} | {followed} |")


if __name__ == "__main__":
    main()
