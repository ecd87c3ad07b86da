"""From traces to gate on example agents with planted faults, with no case edited.

An example's folder holds:

- `suite.yaml`, and `faults.yaml`, which names the check that catches each fault;
- `dataset.yaml`, which is all the set-up: one agent, whose faults the variable FAULTS switches on;
- `traffic.py --seed N --calls K --output FILE`, which writes K calls for each fault and some
  sound ones. A call's `metadata.release` is the name of its fault, or "sound".
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

EXAMPLES = Path(__file__).parent.parent / "examples"
TRACETWIN = Path(sys.executable).with_name("tracetwin")


def run(*command, folder, allowed=(0,)):
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode not in allowed:
        raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def read_set_up(example):
    """The example's dataset.yaml without its agent, and that agent as seen from any folder."""
    set_up = yaml.safe_load((example / "dataset.yaml").read_text())
    (agent,) = set_up.pop("agents").values()
    interpreter = example / agent.get("interpreter", sys.executable)
    return set_up, agent | {"folder": str(example), "interpreter": str(interpreter)}


def record_traffic(example, work, *, seed, calls):
    """Runs the example's traffic, unless `work` has it already, and gives its lines by release."""
    output = work / "calls.jsonl"
    if not output.exists():
        python = read_set_up(example)[1]["interpreter"]
        options = ["--seed", seed, "--calls", calls, "--output", output]
        run(python, "traffic.py", *options, folder=example)
    releases = {}
    for line in output.read_text().splitlines(keepends=True):
        releases.setdefault(json.loads(line)["metadata"]["release"], []).append(line)
    return releases


def make_dataset(example, work, fault, traffic, *, cases, guards):
    """What a user does once a release with `fault` has followed a sound one."""
    calls, dataset = work / f"{fault}.jsonl", work / fault
    calls.write_text("".join(traffic["sound"] + traffic[fault]))
    options = ["--suite", example / "suite.yaml", "--per-group", cases, "--guards", guards]
    run(TRACETWIN, "cases", "make", calls, *options, "--output", dataset, folder=work)
    set_up, agent = read_set_up(example)
    agents = {
        name: agent | {"env": agent.get("env", {}) | {"FAULTS": faults}}
        for name, faults in {"unfixed": fault, "fixed": ""}.items()
    }
    file = dataset / "dataset.yaml"
    made = yaml.safe_load(file.read_text()) or {}
    file.write_text(yaml.safe_dump(made | set_up | {"agents": agents}))
    return dataset


def gate(dataset, agent, *, repeats):
    """Whether the gate is green, and the results of its failing cases and of its guards."""
    options = ["--agent", agent, "--repeats", repeats, "--json"]
    done = run(TRACETWIN, "gate", dataset, *options, folder=dataset, allowed=(0, 1))
    (dataset / f"{agent}.jsonl").write_text(done.stdout)
    files = [yaml.safe_load(file.read_text()) for file in (dataset / "cases").glob("*.yaml")]
    failing = {case["id"] for case in files if case["kind"] == "failing"}
    results = [json.loads(line) for line in done.stdout.splitlines()]
    return (
        done.returncode == 0,
        [result for result in results if result["id"] in failing],
        [result for result in results if result["id"] not in failing],
    )


def measure(dataset, check, *, repeats):
    """Gates both agents, prints each result that is not as it should be, and counts them all."""
    wrongly_green, unfixed, _ = gate(dataset, "unfixed", repeats=repeats)
    green, fixed, guards = gate(dataset, "fixed", repeats=repeats)
    if not any(evidence["check"] == check for case in unfixed for evidence in case["evidence"]):
        print(f"  {dataset.name}: no case is about {check}")
    counts = Counter(faults=1, cases=len(fixed), guards=len(guards))
    counts.update(green=int(green), wrongly_green=int(wrongly_green))
    counts.update(wrongly_fixed=sum(case["status"] == "fixed" for case in unfixed))
    for wanted, results in {"reproduced": unfixed, "fixed": fixed, "passed": guards}.items():
        for case in results:
            counts[wanted] += case["status"] == wanted
            if case["status"] != wanted:
                print(f"  {case['id']}: {case['status']}, not {wanted}: {case['reason']}")
    return counts


def summary(counts):
    return (
        "of {cases} cases, {reproduced} reproduce, {fixed} accept the fix and {wrongly_fixed} the "
        "unfixed agent; {passed} of {guards} guards hold; of {faults} gates, {green} are green on "
        "the fix and {wrongly_green} on the unfixed agent"
    ).format_map(counts)


def benchmark(example, work, options):
    work.mkdir(parents=True, exist_ok=True)
    traffic = record_traffic(example, work, seed=options.seed, calls=options.calls)
    total = Counter()
    for fault, check in yaml.safe_load((example / "faults.yaml").read_text()).items():
        if options.fault and fault not in options.fault:
            continue
        dataset = make_dataset(
            example, work, fault, traffic, cases=options.cases, guards=options.guards
        )
        counts = measure(dataset, check, repeats=options.repeats)
        print(f"{fault}: {summary(counts)}", flush=True)
        total.update(counts)
    print(f"\n{example.name}: {summary(total)}\n")


def main():
    everything = sorted(file.parent for file in EXAMPLES.glob("*/faults.yaml"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("examples", nargs="*", type=Path, default=everything)
    parser.add_argument("--seed", type=int, default=1, help="of the traffic")
    parser.add_argument("--calls", type=int, default=4, help="for each fault")
    parser.add_argument("--cases", type=int, default=3, help="for each kind of failure")
    parser.add_argument("--guards", type=int, default=2, help="for each fault")
    parser.add_argument("--repeats", type=int, default=1, help="enough if nothing is sampled")
    parser.add_argument("--fault", action="append", help="measure only these")
    parser.add_argument("--keep", type=Path, help="a folder for the traffic, cases and results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for example in options.examples:
            work = (options.keep or Path(temporary)).resolve() / example.name
            benchmark(example.resolve(), work, options)


if __name__ == "__main__":
    main()
