"""Records what a release stores, for every later one to open.

In a checkout of the release, put a config and a suite in `tests/releases/VERSION/files`, and run
`python -m tests.releases.record VERSION`. It uses the release as its users do.
"""

import gzip
import json
import shutil
import subprocess
import sys
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.cli import json_lines, tracetwin
from tests.support.databases import POSTGRES, postgres_server
from tests.support.releases import daemon, documented_imports, public_names, surroundings
from tests.support.servers import wait_for
from tracetwin.demo.agent import BAD, FIXED, GOOD
from tracetwin.demo.backend import sample_world
from tracetwin.demo.exporting import FileExporter, tracer_provider
from tracetwin.demo.traffic import Traffic

_CHECK = "lookup-before-claim"


def write_traffic(folder):
    """A bad release, a call that is under way with the rest of it, and the calls after a fix."""
    now, spacing = datetime.now(UTC), timedelta(minutes=2)
    provider = tracer_provider(FileExporter(spans := folder / "spans"), "claims")
    traffic = Traffic(provider.get_tracer("calls"))

    def lines(releases, start):
        for number, release in enumerate(releases):
            traffic.call(release, start + number * spacing)
        provider.force_flush()
        written = spans.read_text().splitlines(keepends=True)
        spans.unlink()
        return written

    history = lines([GOOD] * 60 + [BAD] * 25, now - 130 * spacing)
    [call] = map(json.loads, lines([GOOD], now - spacing))
    scope = call["resourceSpans"][0]["scopeSpans"][0]
    whole = json.dumps(call) + "\n"
    scope["spans"] = [s for s in scope["spans"] if s["traceId"] == scope["spans"][0]["traceId"]]
    files = {"history": history, "begun": [json.dumps(call), "\n"]}
    for name, text in (files | {"later": [whole, *lines([FIXED] * 80, now)]}).items():
        (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress("".join(text).encode()))


def use(release, folder, database_url):
    """Fills every table, and returns what the API then showed."""
    with surroundings(database_url) as (receiver, environment):

        def run(*words):
            result = tracetwin(*words, cwd=folder, env=environment)
            assert result.returncode in (0, 1), result.stderr
            return result

        def add_traces(name):
            text = gzip.decompress((release / f"{name}.jsonl.gz").read_bytes())
            (folder / "traces" / f"{name}.jsonl").write_bytes(text)

        shutil.copytree(release / "files", folder, dirs_exist_ok=True)
        (folder / "traces").mkdir()
        (folder / "records.json").write_text(json.dumps(sample_world()))
        add_traces("history")
        run("flows", "traces", "--suite", "suite.yaml", "--map", "flows.yaml")
        erased = json_lines(run("show", "traces", "--json"))[0]["id"]
        (folder / "traces" / "bad.jsonl").write_text("not JSON\n")
        receiver.broken = {"second"}
        tracetwin("run", "--once", cwd=folder, env=environment)
        run("erase", "--conversation", erased)
        run("cases", "export", "--no-refine")
        settings = folder / "dataset" / "dataset.yaml"
        settings.write_text(settings.read_text().replace(environment["MODEL_URL"], "${MODEL_URL}"))
        gate = {
            agent: {
                line["id"]: line["status"]
                for line in json_lines(run("gate", "dataset", "--agent", agent, "--json"))
            }
            for agent in ("production", "candidate")
        }
        add_traces("begun")
        with daemon(folder, environment) as (api, _):
            seen = _use_the_pages(api)
        # The daemon dies with a replay waiting.
        with daemon(folder, environment) as (api, process):
            case = seen["case"]
            waiting = api.post(f"cases/{case}/replays", json={"agent": "candidate"}).json()["id"]
            process.kill()
        facts = {"erased": erased, "gate": gate, "waiting_replay": waiting}
        return facts | seen | {"slack": receiver.messages}


def _use_the_pages(api):
    shown = {}

    def get(path):
        shown[path] = api.get(path).raise_for_status().json()
        return shown[path]

    def post(path, **order):
        return api.post(path, json=order).raise_for_status().json()

    def group():
        return api.get(f"incidents/{incident}").json()["groups"][0]

    wait_for(lambda: api.get("overview").json()["sources"][0]["flow"]["in_progress"])
    incident = api.get("incidents", params={"check": _CHECK}).json()["items"][0]["id"]
    example = group()["examples"][0]["id"]
    post(f"incidents/{incident}/acknowledge")
    post(f"incidents/{incident}/fixes", signature=group()["signature"])
    wait_for(lambda: group()["diagnosis"]["proposed"]["diff"], what="the fix")
    post(f"conversations/{example}/reviews", check=_CHECK, correct=True, note="No look-up.")
    case = post(f"conversations/{example}/case")["id"]
    for agent in ("production", "candidate"):
        replay = post(f"cases/{case}/replays", agent=agent)["id"]
        wait_for(lambda id=replay: get(f"replays/{id}")["replay"]["finished_at"], what="a replay")
    listed = get("conversations?limit=200")["items"]
    for each in listed[1::6]:
        get(f"conversations/{each['id']}")
    for kind in ("failing", "guard"):
        for each in get(f"cases?show={kind}&limit=200")["items"]:
            del each["latest_replays"]  # They change when the waiting one finishes.
    del get(f"conversations/{example}")["replays"]
    audit = api.get("audit", params={"limit": 200}).json()["items"]
    shown[f"incidents/{incident}"] = {"incident": get(f"incidents/{incident}")["incident"]}
    fix = group()["diagnosis"]["proposed"]
    return {"shown": shown, "audit": audit, "incident": incident, "fix": fix, "case": case}


def record(release):
    write_traffic(release)
    names = sorted(public_names() | documented_imports(Path()))
    (release / "names.txt").write_text("\n".join(names) + "\n")
    with postgres_server() as server:
        for kind, url in {
            "sqlite": "sqlite:///tracetwin.db",
            "postgresql": server.new_database(),
        }.items():
            with TemporaryDirectory() as name:
                folder = Path(name)
                (folder / "expected.json").write_text(json.dumps(use(release, folder, url)))
                if kind == "postgresql":
                    dump = [POSTGRES / "pg_dump", "--no-owner", "-f", folder / "dump.sql", url]
                    subprocess.run(dump, check=True)
                shutil.rmtree(folder / "traces")
                with tarfile.open(release / f"{kind}.tar.xz", "w:xz") as archive:
                    for path in sorted(folder.iterdir()):
                        if not (release / "files" / path.name).exists():
                            archive.add(path, path.name)


if __name__ == "__main__":
    record(Path(__file__).with_name(sys.argv[1]).absolute())
