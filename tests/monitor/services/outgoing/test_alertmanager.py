"""Against the real Alertmanager, on loopback and with clustering off."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.monitoring import SAID, Monitored, forbids
from tests.support.servers import answers, free_port, running, wait_for
from tracetwin.services.incidents import actions
from tracetwin.store.database import Database
from tracetwin.store.outbox import backlog

MINUTE = timedelta(minutes=1)


class Alertmanager:
    """It passes every alert on to `receiver`."""

    def __init__(self, folder, receiver):
        self.folder, self.receiver, self.port = folder, receiver, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        key = {"authorization": {"type": "Key", "credentials": "k"}}
        hook = {"url": receiver.webhook_url, "http_config": key}
        route = {"receiver": "r", "group_by": ["..."], "group_wait": "0s", "group_interval": "50ms"}
        config = {"route": route, "receivers": [{"name": "r", "webhook_configs": [hook]}]}
        (folder / "alertmanager.yml").write_text(json.dumps(config))

    @contextmanager
    def running(self):
        command = [
            shutil.which("prometheus-alertmanager") or pytest.skip("Alertmanager is not installed"),
            f"--config.file={self.folder}/alertmanager.yml",
            f"--storage.path={self.folder}/alertmanager",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]
        with running(command, stderr=subprocess.DEVNULL):
            wait_for(lambda: answers(f"{self.url}/-/ready"), what="Alertmanager")
            yield

    @property
    def firing(self):
        return httpx.get(f"{self.url}/api/v2/alerts").json()

    def passed_on(self, status):
        return wait_for(lambda: [m for m in self.receiver.messages if m["status"] == status])


@pytest.fixture
def alertmanager(tmp_path, pager):
    return Alertmanager(tmp_path, pager)


@pytest.fixture
def claims(tmp_path, alertmanager):
    settings = {"url": alertmanager.url, "labels": {"team": "voice"}}
    database = Database(f"sqlite:///{tmp_path}/tracetwin.db")
    yield Monitored(database, tmp_path, alertmanager=settings).calls(100, lookup=1)
    database.close()


def lasts(alert):
    return datetime.fromisoformat(alert["endsAt"]) - datetime.now(UTC)


def test_a_cause_fires_once_outlives_a_restart_and_resolves(claims, alertmanager):
    with alertmanager.running():
        claims.calls(20, "<!here>", refund=1, delete=1, lookup=1).deliver()
        (alert,) = alertmanager.firing
        own = {"alertname": "TracetwinIncident", "source": "claims", "severity": "warning"}
        assert alert["labels"] == own | {"alert": "1", "team": "voice"}
        assert alert["annotations"]["summary"] == "no-refund is failing more often (and 1 more)"
        assert "release &lt;!here&gt;" in alert["annotations"]["description"]
        assert alert["generatorURL"].endswith("/incidents/1/replay")
        assert lasts(alert) > timedelta(days=1), "it must not expire between two daily runs"
        assert SAID not in json.dumps(alertmanager.passed_on("firing"))

    claims.act(actions.silence, until=claims.now + 600 * MINUTE)
    for _ in range(3):
        claims.wait(2 * MINUTE)
    with claims.database.read() as session:
        assert backlog(session)["alertmanager:1"][0] == 1

    with alertmanager.running():
        assert alertmanager.firing == []
        claims.configure(alertmanager={"url": f"{alertmanager.url}/api/v2/alerts"})
        claims.wait(2 * MINUTE).calls(200, "<!here>", delete=1, lookup=1).deliver()
        assert [each["labels"] for each in alertmanager.firing] == [alert["labels"]]
        claims.calls(200, "3", lookup=1).wait(2 * MINUTE)
        assert alertmanager.firing == []
        alertmanager.passed_on("resolved")


def test_what_is_over_when_it_is_found_fires_long_enough_to_be_passed_on(claims, alertmanager):
    with alertmanager.running():
        claims.review(progress=0, last_success_at=claims.now)
        claims.calls(20, refund=1, lookup=1).calls(200, lookup=1).review(progress=None).deliver()
        (destination,) = claims.config.destinations
        destination.send(destination.test_payload("https://tt.example"))
        firing = {alert["labels"]["alertname"]: alert for alert in alertmanager.firing}
        assert firing.keys() == {"TracetwinIncident", "TracetwinTest"}
        assert all(MINUTE < lasts(alert) < 10 * MINUTE for alert in firing.values())


def test_a_batch_of_critical_failures_fires_until_it_is_handled(claims, alertmanager):
    def names():
        return sorted(alert["labels"]["alertname"] for alert in alertmanager.firing)

    with alertmanager.running():
        claims.configure([forbids("delete", severity="critical")])
        claims.calls(1, delete=1).calls(1, delete=1).wait(2 * MINUTE)
        assert names() == ["TracetwinCriticalFailures", "TracetwinIncident"]
        with claims.database.write() as session:
            actions.handle_failure(session, 2, False, "sam", claims.now)
        claims.wait()
        assert names() == ["TracetwinIncident"]
