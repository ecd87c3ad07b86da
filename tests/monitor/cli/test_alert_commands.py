import json

import pytest
from sqlmodel import select

from tests.support.cli import json_lines, tracetwin
from tests.support.monitoring import Monitored
from tests.support.pager_server import KEY, Pager, PagerDuty
from tests.support.slack_server import slack_server, text_of
from tests.support.workspace import Workspace
from tracetwin.store.database import Database
from tracetwin.store.tables.reviews import AuditRow


@pytest.fixture
def claims(tmp_path):
    return Monitored(Database(f"sqlite:///{tmp_path}/tracetwin.db"), tmp_path)


@pytest.fixture
def slack():
    with slack_server() as server:
        yield server


@pytest.fixture
def pager():
    with slack_server(Pager) as server:
        yield server


def test_a_test_alert_reaches_every_destination_and_names_those_that_refuse(claims, slack, pager):
    routes = [{"severities": "critical", "channel": "#missing"}]
    webhooks = [
        {"url": pager.webhook_url, "headers": KEY, "name": "ops"},
        {"url": pager.webhook_url},
    ]
    claims.configure(slack=slack.bot | {"routes": routes}, webhooks=webhooks)
    result = tracetwin("test-alert", cwd=claims.folder)
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        "slack: sent",
        "slack:critical: Slack answered channel_not_found",
        "webhook/ops: sent",
        "webhook:2: 127.0.0.1 answered 401",
    ]
    assert "test alert" in text_of(slack.messages[0])
    assert pager.messages[0]["event"] == "test"


def test_incidents_are_listed_and_accepted_from_the_command_line(claims):
    claims.calls(100).calls(20, "2", refund=1)
    config = claims.config.path
    assert "no-refund is failing more often (open)" in tracetwin("incidents", "-c", config).stdout
    assert tracetwin("incidents", "-c", config, "accept", 1).returncode == 0
    (line,) = json_lines(tracetwin("incidents", "-c", config, "--json"))
    assert (line["status"], line["after"]["hits"]) == ("accepted", 20)
    with Database(claims.config.database).read() as session:
        assert session.exec(select(AuditRow.action)).all() == ["accept"]


def test_a_test_alert_leaves_nothing_open_in_pagerduty(claims, run):
    with slack_server(PagerDuty) as pagerduty:
        claims.configure(pagerduty=pagerduty.settings)
        assert run("test-alert") == "pagerduty:1: sent\n"
    assert (len(pagerduty.pages), pagerduty.firing) == (1, {})


def test_a_silenced_incident_says_so(claims, run):
    claims.calls(100).calls(20, "2", refund=1)
    run("incidents", "silence", 1)
    assert "silenced until" in " ".join(run("incidents").split())
    assert run("incidents", "--json")[0]["silenced_until"]


def test_each_run_tells_of_its_critical_failures_which_are_then_handled(tmp_path, pager, run):
    workspace = Workspace(tmp_path, webhooks=[{"url": pager.webhook_url, "headers": KEY}])
    check = {"name": "promise", "type": "MustNotSay", "text": "guarantee", "severity": "critical"}
    workspace.suite.write_text(json.dumps({"checks": [check]}))
    messages = [
        {"role": "user", "content": "Will it be paid?"},
        {"role": "assistant", "content": "I guarantee it."},
    ]
    for names in ("a", "bc", "d"):
        workspace.add([{"id": name, "messages": messages} for name in names])
        workspace.run_once()
    assert [each.get("counts") for each in pager.messages] == [None, {"promise": 2}, {"promise": 1}]
    assert "Unhandled critical failures: 4" in run("incidents")
    assert run("incidents", "handle", 1, 3) == "Marked as handled: 2.\n"
    assert [each["id"] for each in run("incidents", "failures", "--json")] == [4, 2]
    assert run("incidents", "failures", "--all").count("handled by") == 2
