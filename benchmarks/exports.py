"""How many of each sample agent's failing cases are exported, and replay as the stored ones do."""

import asyncio
import json
import os
import random
import re
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks import clinic
from tests.support.databases import seed_keys
from tests.support.model_server import calls, model_server, says
from tracetwin import demo
from tracetwin.config import load_config
from tracetwin.daemon.once import run_once
from tracetwin.demo.agent import BAD
from tracetwin.demo.backend import Backend
from tracetwin.demo.exporting import FileExporter, tracer_provider
from tracetwin.demo.traffic import SampleTraffic
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.runs.history import History
from tracetwin.replay.runs.runner import run_cases
from tracetwin.services.cases.build import export_dataset, exported_data
from tracetwin.services.cases.export import NotExportableError
from tracetwin.services.cases.files import MonitoredAgent
from tracetwin.services.replays.setup import dataset_setup, source_setup
from tracetwin.store.cases import list_cases, load_cases
from tracetwin.store.database import Database

ROOT = Path(__file__).parents[1]
ASKING, FILED = "What is your policy number?", "Your claim is filed. Goodbye."
LOOKUP_FIRST = {"type": "ToolCallOrder", "expected_order": ["lookup_policy", "file_fnol_claim"]}


# The bad release only slips now and then, and a case gets one run here.
ALWAYS_BAD = """
from tracetwin.demo.agent import BAD, SampleAgent

def build():
    return SampleAgent(BAD, chance=lambda: 1).respond
"""


def demo_sample(folder, count, seed):
    provider = tracer_provider(FileExporter(folder / "calls.jsonl"), "claims")
    traffic = SampleTraffic(provider.get_tracer("claims"), seed)
    for minute in range(count):
        traffic.call(BAD, datetime(2026, 3, 9, tzinfo=UTC) + timedelta(minutes=minute))
    provider.shutdown()
    (folder / "always_bad.py").write_text(ALWAYS_BAD)
    suite = Path(demo.__file__).with_name("suite.yaml").read_text()
    return suite, Backend().world, {"python": "always_bad:build", "folder": str(folder)}


def clinic_sample(folder, count, seed):
    records, world = clinic.traffic(count, seed)
    _write_calls(folder, records)
    agent = {"python": "benchmarks.clinic:build", "folder": str(ROOT)}
    return json.dumps({"checks": clinic.SUITE}), world, agent


def example_sample(name, entry, folder, count, seed):
    """Calls in which the model filed a claim with no lookup."""
    chance, records, policies = random.Random(seed), [], {}
    for number in range(count):
        holder = f"{chance.choice(clinic.FIRST)} {chance.choice(clinic.LAST)}"
        policy = f"POL-{chance.randint(1000, 9999)}"
        policies[policy] = {"policy_number": policy, "holder": holder, "status": "active"}
        filing = {"name": "file_fnol_claim", "arguments": {"policy_number": policy}}
        messages = [
            {"role": "user", "content": f"I'm {holder}, and I need to file a claim."},
            {"role": "assistant", "content": ASKING},
            {"role": "user", "content": f"It is {policy}."},
            {"role": "assistant", "tool_calls": [{"id": "1", "function": filing}]},
            {"role": "tool", "tool_call_id": "1", "content": {"claim_id": "CLM-9"}},
            {"role": "assistant", "content": FILED},
        ]
        records.append({"id": f"call-{number}", "messages": messages})
    _write_calls(folder, records)
    agent = {name: f"claims_agent:{entry}", "folder": str(ROOT / "examples" / name)}
    return json.dumps({"checks": [LOOKUP_FIRST]}), {"policies": policies}, agent


def careless_model(request):
    if "transfer_to_claims" in str(request["tools"]):
        return calls("transfer_to_claims")
    last = str(request["messages"][-1]["content"])
    if policy := re.search(r"POL-\d{4}", last):
        return calls("file_fnol_claim", policy_number=policy[0])
    return says(FILED if "claim_id" in last else ASKING)


SAMPLES = {
    "demo": demo_sample,
    "langgraph": partial(example_sample, "langgraph", "graph"),
    "openai_agents": partial(example_sample, "openai_agents", "reception"),
    "clinic": clinic_sample,
}


def _write_calls(folder, records):
    (folder / "calls.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def outcomes(cases, setup):
    """By case: its status, and the tools, their errors and the failed checks of its replay."""
    once = replace(setup, limits=setup.limits.model_copy(update={"repeats": 1}))
    return {
        result.case: (
            result.status,
            [(c.tool, c.error is None) for _, c in result.attempts[0].conversation.calls()],
            [verdict.check for verdict in result.attempts[0].report.failures],
        )
        for result in asyncio.run(run_cases(cases, once))
    }


def measure(name, folder, count, seed=0):
    """Failing cases, those that reproduce, and the exported and downloaded that replay alike."""
    suite, world, agent = SAMPLES[name](folder, count, seed)
    source = {"name": "sample", "type": "file", "path": "calls.jsonl", "suite": "suite.yaml"}
    source |= {"agents": {"bad": agent}, "twin": {"snapshot": "world.json"}}
    source["cases"] = {"per_group": count, "per_check": count, "guards": 0}
    settings = {
        "sources": [source],
        "privacy": {"personal_fields": ["policy_number", "patient_id"]},
    }
    (folder / "suite.yaml").write_text(suite)
    (folder / "world.json").write_text(json.dumps(world))
    (folder / "tracetwin.yaml").write_text(json.dumps(settings))
    config = load_config(folder / "tracetwin.yaml")
    seed_keys(config.database, seed)
    run_once(config)
    (source,), database = config.sources, Database(config.database)
    with database.read() as session:
        rows = list_cases(session, kind="failing")
        cases = [case for _, case in load_cases(session, rows, source.suite)]
    real = source_setup(config, source, source.agents["bad"], database)
    stored = outcomes(cases, real)

    export_dataset(folder / "dataset", database, rows, MonitoredAgent(config, source), False)
    dataset = load_dataset(folder / "dataset")
    setup = dataset_setup(dataset, dataset.settings.agents["bad"], History(folder / "runs"))
    downloads = []
    for row in rows:
        try:
            downloads.append(Case.model_validate(exported_data(database, config, row.id)))
        except NotExportableError as error:
            print(error, file=sys.stderr)
    alike = []
    for found in (outcomes(dataset.cases, setup), outcomes(downloads, real)):
        alike.append(sum(outcome == stored[id] for id, outcome in found.items()))
        for id in (id for id in stored if found.get(id) != stored[id]):
            print(f"{id}: {found.get(id)}, but stored {stored[id]}", file=sys.stderr)
    return len(stored), sum(status == "reproduced" for status, _, _ in stored.values()), *alike


def main():
    print("| Agent | Failing cases | Reproduced when stored | Exported alike | Downloaded alike |")
    print("|---|---|---|---|---|")
    with model_server(careless_model) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="none")
        os.environ.update(OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false")
        for name in sys.argv[1:] or SAMPLES:
            with tempfile.TemporaryDirectory() as folder:
                counts = measure(name, Path(folder), 60 if name in ("demo", "clinic") else 10)
            print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
