"""How many tool calls the twin gets right when an agent takes another path than its recording.

One trial of a task is the recording, and is asked for the calls of another trial of the same
task, in order. The library holds the other tasks only.
"""

import json
import time
from collections import Counter, defaultdict
from functools import cache
from itertools import permutations
from pathlib import Path

from tracetwin.replay import Library, Twin
from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.end_state import check_end_state
from tracetwin.replay.twin.settings import EndState, TwinSettings
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.values import same
from tracetwin_evaluators.yaml_file import YamlFile

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
TRIALS = {"airline": "airline-trials", "retail": "retail"}
NOT_BACKEND_TOOLS = {"think", "calculate", "transfer_to_human_agents"}
LOOKUPS = {
    "reservation_id": "get_reservation_details",
    "order_id": "get_order_details",
    "user_id": "get_user_details",
}
STEP_LIMIT = 62


class PlainReplay:
    """Serves the recorded call with the same tool and arguments, or else any of the same tool."""

    def __init__(self, recording, any_arguments=False):
        self.calls, self.any_arguments = backend_calls(recording), any_arguments

    def resolve(self, tool, args):
        of_tool = [call for call in self.calls if call.tool == tool]
        found = [call for call in of_tool if same(call.args, args)]
        if found := found or (of_tool if self.any_arguments else []):
            return Answer(found[0].result, "recorded", found[0].error)
        return Answer(None, "unresolved")


def backend_calls(conversation):
    calls = (call for _, call in conversation.calls())
    return [call for call in calls if call.answered and call.tool not in NOT_BACKEND_TOOLS]


def lines(name):
    with (DATA / "conversations" / name).open() as file:
        return {record["id"]: record for record in map(json.loads, file)}


@cache
def labels(domain):
    return lines(f"{TRIALS[domain]}.labels.jsonl")


@cache
def trials_by_task(domain):
    trials = defaultdict(list)
    for conversation in read_conversations(DATA / "conversations" / f"{TRIALS[domain]}.jsonl"):
        trials[labels(domain)[conversation.id]["task"]].append(conversation)
    return trials


@cache
def database(domain):
    files = (DATA / "domains" / domain).glob("*.json")
    return {file.stem: json.loads(file.read_bytes()) for file in files if file.stem != "tools"}


@cache
def library_without(domain, task):
    others = (trials for other, trials in trials_by_task(domain).items() if other != task)
    return Library(trial for trials in others for trial in trials)


@cache
def declared_airline():
    return YamlFile.read(ROOT / "examples" / "airline" / "twin.yaml").validate(TwinSettings)


POLICIES = {
    "Same tool and arguments": lambda recording, **_: PlainReplay(recording),
    "Else a recording of the same tool": lambda recording, **_: PlainReplay(recording, True),
    "Twin: recording only": lambda recording, **_: Twin(recording),
    "Twin: library": lambda recording, library, **_: Twin(recording, library),
    "Twin: state": lambda recording, state, **_: Twin(recording, state=state),
    "Twin: library and state": lambda recording, library, state: Twin(recording, library, state),
}


def declared(recording, state, **_):
    return Twin(recording, state=state, settings=declared_airline())


def score(domain, policy):
    """Shares of all calls: right, wrong, wrong and labelled recorded, and unanswered."""
    tally = Counter()
    for task, trials in trials_by_task(domain).items():
        for recording, other in permutations(trials, 2):
            twin = policy(recording, library=library_without(domain, task), state=database(domain))
            for call in backend_calls(other):
                answer = twin.resolve(call.tool, call.args)
                tally["calls"] += 1
                if answer.source == "unresolved":
                    tally["unanswered"] += 1
                elif same(answer.result, call.result):
                    tally["right"] += 1
                else:
                    tally["wrong"] += 1
                    tally["wrong as recorded"] += answer.source == "recorded"
    kinds = ("right", "wrong", "wrong as recorded", "unanswered")
    return {kind: tally[kind] / tally["calls"] for kind in kinds}


def read_backs(domain):
    """Of the writes that changed a record: how many a lookup then shows, wholly or in part."""
    tally = Counter()
    for task, trials in trials_by_task(domain).items():
        for recording, other in permutations(trials, 2):
            twin = Twin(recording, library_without(domain, task), database(domain))
            for call in backend_calls(other):
                if not (
                    ToolEffects().writes(call.tool)
                    and call.succeeded
                    and isinstance(call.result, dict)
                ):
                    twin.resolve(call.tool, call.args)
                    continue
                keys = call.args | call.result
                name = next(name for name in LOOKUPS if name in keys)
                before = twin.resolve(LOOKUPS[name], {name: keys[name]}).result
                twin.resolve(call.tool, call.args)
                after = twin.resolve(LOOKUPS[name], {name: keys[name]}).result
                if not same(before, call.result):
                    tally[how_shown(before or {}, after, call.result)] += 1
    return tally


def how_shown(before, after, real):
    if not isinstance(after, dict):
        return "no answer"
    if any(before.get(name, ...) == value != real.get(name) for name, value in after.items()):
        return "stale"
    return "exactly" if same(after, real) else "in part"


def end_state_agreement():
    """Over the airline trials whose label the database alone decides: agreed, and in all."""
    messages = lines("airline-trials.jsonl")
    agreed = []
    for trial in (trial for trials in trials_by_task("airline").values() for trial in trials):
        label = labels("airline")[trial.id]
        was_cut_off = len(messages[trial.id]["messages"]) == STEP_LIMIT
        if not label["passed"] and (label["expected_outputs"] or was_cut_off):
            continue
        twin = declared(None, database("airline"))
        for call in backend_calls(trial):
            twin.resolve(call.tool, call.args)
        calls = [{"tool": call["name"], "args": call["args"]} for call in label["expected_calls"]]
        expected = EndState(calls=[call for call in calls if ToolEffects().writes(call["tool"])])
        outcome = check_end_state(expected, twin).outcome
        agreed.append(outcome == ("pass" if label["passed"] else "fail"))
    return sum(agreed), len(agreed)


def milliseconds(work, repeats):
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) * 1000 / repeats


def costs():
    trials = [trial for trials in trials_by_task("airline").values() for trial in trials]
    state, library = database("airline"), Library(trials)

    def replay_all():
        for recording, other in zip(trials, reversed(trials), strict=True):
            twin = Twin(recording, library, state)
            for call in backend_calls(other):
                twin.resolve(call.tool, call.args)

    first, calls = milliseconds(replay_all, 1), sum(len(backend_calls(t)) for t in trials)
    later = milliseconds(replay_all, 3)
    return {
        f"Build a library of {len(trials)} conversations": milliseconds(
            lambda: Library(trials), 20
        ),
        "Learn all its tools, once": first - later,
        "Build a twin": milliseconds(lambda: Twin(trials[0], library, state), 200),
        "Answer a call of another conversation": later / calls,
    }


def main():
    print("| Domain | Policy | Right | Wrong | Wrong, labelled recorded | No answer |")
    print("|---|---|--:|--:|--:|--:|")
    for domain in TRIALS:
        extra = {"Twin: state and declared tools": declared} if domain == "airline" else {}
        for name, policy in (POLICIES | extra).items():
            shares = " | ".join(f"{share:.1%}" for share in score(domain, policy).values())
            print(f"| {domain} | {name} | {shares} |")

    print("\n| Domain | Writes read back exactly | In part | No answer | Stale |")
    print("|---|--:|--:|--:|--:|")
    for domain in TRIALS:
        tally = read_backs(domain)
        counts = (str(tally[kind]) for kind in ("exactly", "in part", "no answer", "stale"))
        print(f"| {domain} | {' | '.join(counts)} |")

    print("\nThe end-state check agrees with {} of {} labels.".format(*end_state_agreement()))
    print("\n| Work | CPU ms |\n|---|--:|")
    for name, cost in costs().items():
        print(f"| {name} | {cost:.2f} |")


if __name__ == "__main__":
    main()
