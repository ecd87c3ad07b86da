"""How many tool calls the twin gets right when an agent takes another path than its recording.

One trial of a task is the recording, and is asked for the calls of another trial of the same
task, in order. The library holds the other tasks only.
"""

import json
import re
import tempfile
import time
from collections import Counter, defaultdict
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from zlib import crc32

from benchmarks import backends
from benchmarks.dialogues import dialogues
from tracetwin.replay import Library, Twin
from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.end_state import check_end_state
from tracetwin.replay.twin.samples import SampleCollector, as_traffic
from tracetwin.replay.twin.settings import EndState, TwinSettings
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.values import is_number, rewritten, same, walk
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


exact_twin = partial(Twin, settings=TwinSettings(assume=False))

POLICIES = {
    "Same tool and arguments": lambda recording, **_: PlainReplay(recording),
    "Else a recording of the same tool": lambda recording, **_: PlainReplay(recording, True),
    "Twin: recording only": lambda recording, **_: exact_twin(recording),
    "Twin: library": lambda recording, library, **_: exact_twin(recording, library),
    "Twin: state": lambda recording, state, **_: exact_twin(recording, state=state),
    "Twin: library and state": lambda recording, library, state: exact_twin(
        recording, library, state
    ),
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


def is_sealed(domain, task):
    """A third of the tasks, which the assumed layer was not developed on."""
    return crc32(f"{domain}{task}".encode()) % 3 == 0


def public_replays(domain, sealed):
    """Each recording with its library and another trial. A sealed task is in no open library."""
    tasks = {
        task: trials
        for task, trials in trials_by_task(domain).items()
        if sealed or not is_sealed(domain, task)
    }
    for task, trials in tasks.items():
        if is_sealed(domain, task) == sealed:
            others = [trial for other in tasks if other != task for trial in tasks[other]]
            library = Library(others)
            yield from ((one, library, other) for one, other in permutations(trials, 2))


def exported_replays(domain):
    """As above, with no library but the samples that an exported case would carry."""
    tasks = trials_by_task(domain)
    for task, trials in tasks.items():
        collector = SampleCollector({})
        for trial in (trial for other in tasks if other != task for trial in tasks[other]):
            collector.add(trial)
        for recording, other in permutations(trials, 2):
            samples = (found[0].sample for found in collector.lacking_in(recording) if found)
            yield recording, Library(as_traffic(samples)), other


def made_up_replays(backend):
    groups = backends.trials(backend)
    for recording, *others in groups:
        library = Library(group[0] for group in groups if group[0] is not recording)
        yield from ((recording, library, other) for other in others)


def dialogue_replays(sealed):
    """People's dialogues with no recording at all: every other one is the library."""
    sound = [each for each, label in dialogues("en", sealed) if not label["fault"]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dialogues.jsonl")
        path.write_text("\n".join(map(json.dumps, sound)))
        conversations = read_conversations(path)
    library = Library(conversations[::2])
    return [(None, library, each) for each in conversations[1::2]]


def is_shaped_like(one, other):
    """The same fields with the same types, all the way down. Keys that are ids may differ."""
    if isinstance(one, dict) and isinstance(other, dict):
        if any(re.search(r"\d{3}", name) for name in (*one, *other)):
            return all(isinstance(each, dict) for each in (*one.values(), *other.values()))
        return one.keys() == other.keys() and all(is_shaped_like(one[k], other[k]) for k in one)
    if isinstance(one, list) and isinstance(other, list):
        return not (one and other) or any(is_shaped_like(one[0], each) for each in other)
    return None in (one, other) or type(one) is type(other) or (is_number(one) and is_number(other))


def outcome(result, error):
    """Whether it failed, and of a small result what it says yes or no to and if it is empty."""
    is_small = isinstance(result, dict) and len(result) < 4
    parts = result.values() if is_small else [result]
    return error is None, [bool(part) for part in parts if isinstance(part, bool | list)]


def whole_replays(replays, note=lambda *_: None):
    """Counts over every call of each replay, with no snapshot, mock or model.

    `note` is told of each call, for finding out where the twin goes wrong.
    """
    tally = Counter()
    for recording, library, other in replays:
        twin, ids, sources = Twin(recording, library), {}, set()
        for call in (call for _, call in other.calls() if call.answered):
            args, real = rewritten([call.args, call.result], lambda _, v, ids=ids: ids.get(v, v))
            answer = twin.resolve(call.tool, args)
            if ToolEffects().writes(call.tool):
                ids |= new_ids(args, real, answer.result)
                real = rewritten(real, lambda _, leaf, ids=ids: renamed(leaf, ids))
            if answer.source == "unresolved" or answer.partial:
                kind, is_good = "unanswered", False
            elif answer.source == "assumed":
                kind = "assumed"
                is_good = outcome(answer.result, answer.error) == outcome(real, call.error)
                is_good = is_good and is_shaped_like(answer.result, real)
                if is_good:
                    stated = unflagged(answer, real)
                    tally.update({"stated": len(stated), "true": sum(stated.values())})
                    note("values", all(stated.values()), call, answer)
            else:
                kind, is_good = "exact", same(answer.result, real)
            tally.update({kind: 1, f"good {kind}": is_good})
            sources.add(kind)
            note(kind, is_good, call, answer)
        tally.update({"replays": 1, "whole": "unanswered" not in sources})
    return tally


def unflagged(answer, real):
    """For each value that is not said to be made up, whether it is the real one."""
    leaves, made_up = dict(walk(real)), set(map(tuple, answer.made_up))
    stated = (each for each in walk(answer.result) if each[0] not in made_up)
    return {at: leaf == leaves[at] for at, leaf in stated if at in leaves}


def new_ids(args, real, given):
    """The twin's id for each record that the backend created. No one could foresee those."""
    given = dict(walk(given))
    return {
        leaf: given[at]
        for at, leaf in walk(real)
        if at in given and re.fullmatch(r"APT-\d+|R\d{5}", str(leaf)) and leaf not in args.values()
    }


def renamed(leaf, ids):
    return (
        re.sub(r"[\w-]+", lambda word: ids.get(word[0], word[0]), leaf)
        if type(leaf) is str
        else leaf
    )


def whole_row(tally):
    calls = tally["exact"] + tally["assumed"] + tally["unanswered"]
    shares = (
        tally["whole"] / tally["replays"],
        tally["assumed"] / calls,
        tally["good assumed"] / max(1, tally["assumed"]),
        tally["true"] / max(1, tally["stated"]),
        1 - tally["good exact"] / tally["exact"] if tally["exact"] else 0,
    )
    return f"{tally['replays']} | {calls} | " + " | ".join(f"{share:.1%}" for share in shares)


def read_backs(domain):
    """Of the writes that changed a record: how many a lookup then shows, wholly or in part."""
    tally = Counter()
    for task, trials in trials_by_task(domain).items():
        for recording, other in permutations(trials, 2):
            twin = exact_twin(recording, library_without(domain, task), database(domain))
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
    print("| Set | Replays | Calls | Whole | Assumed | Fit | Values true | Exact, but wrong |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for domain in TRIALS:
        for part, sealed in (("open", False), ("sealed", True)):
            tally = whole_replays(public_replays(domain, sealed))
            print(f"| {domain}, {part} | {whole_row(tally)} |")
        print(f"| {domain}, samples only | {whole_row(whole_replays(exported_replays(domain)))} |")
    print(f"| dialogues, sealed | {whole_row(whole_replays(dialogue_replays(sealed=True)))} |")
    for backend in (backends.Clinic, backends.Restaurant):
        tally = whole_replays(made_up_replays(backend))
        print(f"| {backend.__name__.lower()} | {whole_row(tally)} |")

    print()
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
