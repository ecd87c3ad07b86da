import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from sqlmodel import select

from tests.support.cli import json_lines, tracetwin
from tests.support.monitoring import Monitored
from tests.support.slack_server import text_of
from tracetwin.store.database import Database
from tracetwin.store.tables.reviews import AuditRow
from tracetwin_evaluators.errors import InputError


@pytest.fixture
def claims(tmp_path):
    return Monitored(Database(f"sqlite:///{tmp_path}/tracetwin.db"), tmp_path)


@pytest.fixture
def pager():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_known = self.headers["Authorization"] == "Key k"
            server.events += [event] * is_known
            self.send_response(202 if is_known else 401)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.events = []
        url = f"http://127.0.0.1:{server.server_port}/url-secret"
        server.settings = {"url": url, "headers": {"Authorization": "Key k"}}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_webhook_hears_of_openings_and_resolutions_that_it_matches(claims, pager):
    claims.configure(webhooks=[pager.settings, pager.settings | {"severities": "critical"}])
    claims.calls(100).calls(20, "2", refund=1).calls(100, "3").deliver()
    opened, resolved = pager.events
    assert (opened["event"], resolved["event"], resolved["id"]) == ("opened", "resolved", 1)
    assert (opened["check"], opened["suspects"][0]["value"]) == ("no-refund", "2")
    assert opened["links"]["replay"].endswith("/incidents/1/replay")


def test_a_test_alert_reaches_every_destination_and_names_those_that_refuse(claims, slack, pager):
    routes = [{"severities": "critical", "channel": "#missing"}]
    webhooks = [pager.settings, {"url": pager.settings["url"]}]
    claims.configure(slack=slack.bot | {"routes": routes}, webhooks=webhooks)
    result = tracetwin("test-alert", cwd=claims.folder)
    assert result.returncode == 1
    assert result.stdout.splitlines() == [
        "slack: sent",
        "slack:critical: Slack answered channel_not_found",
        "webhook:1: sent",
        "webhook:2: 127.0.0.1 answered 401",
    ]
    assert "test alert" in text_of(slack.messages[0])
    assert pager.events[0]["event"] == "test"


def test_incidents_are_listed_and_accepted_from_the_command_line(claims):
    claims.calls(100).calls(20, "2", refund=1)
    config = claims.config.path
    assert "no-refund is failing more often (open)" in tracetwin("incidents", "-c", config).stdout
    assert tracetwin("incidents", "-c", config, "accept", 1).returncode == 0
    (line,) = json_lines(tracetwin("incidents", "-c", config, "--json"))
    assert (line["status"], line["after"]["hits"]) == ("accepted", 20)
    with Database(claims.config.database).read() as session:
        assert session.exec(select(AuditRow.action)).all() == ["accept"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a webhook_url"),
        ({"token": "t", "routes": [{"severities": "critical", "channel": None}]}, "needs quotes"),
        ({"channel": "#a"}, "needs a token"),
        ({"webhook_url": "hooks.slack.com/secret"}, "must be a URL"),
        ({"webhook_url": "http://hooks.slack.com/secret"}, "in the clear"),
        ({"token": "secret", "routes": [{"channel": "#a"}]}, "needs sources or severities"),
    ],
)
def test_bad_slack_settings_are_refused_without_showing_the_secret(claims, settings, cause):
    with pytest.raises(InputError, match=cause) as error:
        claims.configure(slack=settings)
    assert "/secret" not in str(error.value)
