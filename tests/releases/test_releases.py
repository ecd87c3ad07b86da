"""What users stored with each release opens, whole, and the daemon carries on from it."""

import gzip
import json
import os
import shutil
import subprocess
import tarfile
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from starlette.testclient import TestClient

from tests.support.cli import json_lines, tracetwin
from tests.support.databases import POSTGRES
from tests.support.releases import daemon, public_names, surroundings
from tests.support.servers import wait_for
from tracetwin.config import load_config
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
from tracetwin.web.app import create_app

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/names.txt"))
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def restore(release, folder, database_url):
    """Returns what the release itself showed of it."""
    kind = database_url.partition(":")[0]
    shutil.copytree(release / "files", folder, dirs_exist_ok=True)
    with tarfile.open(release / f"{kind}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    if kind == "postgresql":
        load = [POSTGRES / "psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", folder / "dump.sql"]
        subprocess.run([*load, database_url], check=True, stdout=subprocess.DEVNULL)
    (folder / "traces").mkdir()
    return json.loads((folder / "expected.json").read_text())


def add_traces(release, folder, *names):
    for name in names:
        text = gzip.decompress((release / f"{name}.jsonl.gz").read_bytes())
        (folder / "traces" / f"{name}.jsonl").write_bytes(text)


def lost(then, now, path=""):
    """The places where something that was shown is gone or different. New fields may appear."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from lost(value, now.get(key, "absent"), f"{path}/{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from lost(*pair, f"{path}/{index}")
    elif then != now:
        yield f"{path}: {then!r:.200} became {now!r:.200}"


@contextmanager
def pages_alone(folder, environment):
    """A client of the API, with no daemon that would meanwhile change what it shows."""
    with patch.dict(os.environ, environment):
        config = load_config(folder / "tracetwin.yaml")
    with closing(Database(config.database)) as database:
        yield TestClient(create_app(Runtime(config, database)), "http://127.0.0.1/api/v1/")


def items(api, path, **filters):
    return api.get(path, params={"limit": 200, **filters}).raise_for_status().json()["items"]


@every_release
def test_its_database_opens_whole_and_work_goes_on(release, database_url, tmp_path):
    expected = restore(release, tmp_path, database_url)
    with surroundings(database_url) as (receiver, environment):
        receiver.messages = expected["slack"]
        thread, posted = receiver.messages[0]["ts"], len(receiver.messages)
        with pages_alone(tmp_path, environment) as api:
            entries = items(api, "audit")[-len(expected["audit"]) :]
            assert list(lost(expected["audit"], entries)) == []
            assert {entry["source"] for entry in entries} == {"claims"}
            for path, then in expected["shown"].items():
                assert list(lost(then, api.get(path).raise_for_status().json(), path)) == []
            incident = expected["incident"]
            [group] = api.get(f"incidents/{incident}").json()["groups"]
            assert group["diagnosis"]["proposed"] == expected["fix"]
            before = {each["name"]: each for each in items(api, "conversations")}

        with daemon(tmp_path, environment) as (api, _):

            def waiting_replay():
                return api.get(f"replays/{expected['waiting_replay']}").json()["replay"]

            wait_for(lambda: waiting_replay()["finished_at"], 120, "the replay that was waiting")
            assert waiting_replay()["status"] == "fixed"
            english = partial(items, api, "conversations", language="en")
            wait_for(lambda: len(english()) >= len(before), 60, "their languages to be read")

        # Reading everything again adds the new calls alone, and ends the one that was under way.
        add_traces(release, tmp_path, "history", "later")
        result = tracetwin("run", "--once", cwd=tmp_path, env=environment)
        assert result.returncode in (0, 1), result.stderr
        traced = json_lines(tracetwin("show", "traces", "--json", cwd=tmp_path))
        with daemon(tmp_path, environment) as (api, _):
            stored = {each["name"]: each for each in items(api, "conversations")}
            assert stored.keys() == {each["id"] for each in traced} - {expected["erased"]}
            assert all(stored[name]["id"] == each["id"] for name, each in before.items())
            for each in traced:
                if row := stored.get(each["id"]):
                    kept = api.get(f"conversations/{row['id']}").json()["conversation"]
                    assert (len(kept["steps"]), row["complete"]) == (len(each["steps"]), True)
            assert api.get(f"incidents/{incident}").json()["incident"]["status"] == "resolved"

        told = [(hook, event) for hook, event, id in receiver.events if id == incident]
        assert [event for hook, event in told if hook == "first"] == ["resolved"]
        assert [event for hook, event in told if hook == "second"] == ["opened", "resolved"]
        assert thread in {message.get("thread_ts") for message in receiver.messages[posted:]}


@every_release
@pytest.mark.parametrize(
    ("agent", "status"), [("production", "reproduced"), ("candidate", "fixed")]
)
def test_its_dataset_gates_as_it_did(release, agent, status, tmp_path):
    then = restore(release, tmp_path, "sqlite:")["gate"][agent]
    # The sample agent's bad release now errs by chance, so each case is given several chances.
    repeats = ("--repeats", 5) if agent == "production" else ()
    with surroundings("") as (_, environment):
        result = tracetwin(
            "gate", "dataset", "--agent", agent, *repeats, "--json", cwd=tmp_path, env=environment
        )
    now = {line["id"]: line for line in json_lines(result)}
    assert now.keys() == then.keys(), result.stderr
    same = [now[case] for case in then if then[case] == status]
    assert {line["passed"] for line in same} == {status == "fixed"}
    assert {proof["status"] for line in same for proof in line["evidence"]} == {status}


@every_release
def test_its_commands_keys_and_imports_still_work(release):
    names = set((release / "names.txt").read_text().splitlines())
    imports = {name for name in names if name.startswith("from ")}
    assert names - imports - public_names() == set()
    for line in imports:
        exec(line, {})
