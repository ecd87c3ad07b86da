"""Where an alert goes that was waiting while the config was edited."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext

from tests.support.monitoring import Monitored
from tests.support.pager_server import KEY, Pager
from tests.support.slack_server import Slack, slack_server, text_of
from tracetwin.services.outgoing.outbox import alert_channels
from tracetwin.store.database import Database
from tracetwin.store.migrations.versions import v0008_destinations
from tracetwin.store.outbox import backlog, count_given_up, prune

HOUR = timedelta(hours=1)


class Teams:
    """Each team has a path on one server, so that only the secret part of a URL tells them apart.

    A team is written "a", or "a:critical" if it takes that severity, or "ops=a" if its entry has a
    name. "typo" is a path that the server doesn't know.
    """

    def __init__(self, claims, server, kind):
        self.claims, self.server, self.kind = claims, server, kind

    def url(self, team):
        folder = "gone" if team.startswith("typo") else "services"
        return f"{self.server.url}/{folder}/secret-{team}"

    def configure(self, teams):
        entries = []
        for team, _, severity in (each.partition(":") for each in teams.split()):
            name, _, path = team.rpartition("=")
            url = self.url(path)
            where = (
                {"url": url, "headers": KEY} if self.kind == "webhooks" else {"webhook_url": url}
            )
            entries.append(where | {"severities": severity or "warning", "name": name or None})
        if self.kind == "webhooks":
            self.claims.configure(webhooks=entries)
        else:
            self.claims.configure(slack={"webhook_url": self.url("default"), "routes": entries})
        return self

    def alert_during_an_outage(self):
        self.server.down = True
        assert self.claims.calls(100).calls(20, refund=1).deliver() == 0
        self.server.down = False
        return self

    def reached(self):
        self.claims.deliver(HOUR)
        return sorted(message["path"].rpartition("-")[2] for message in self.server.messages)


@pytest.fixture
def claims(tmp_path):
    return Monitored(Database(f"sqlite:///{tmp_path}/tracetwin.db"), tmp_path)


@pytest.fixture(params=["webhooks", "slack routes"])
def teams(request, claims):
    with slack_server(Pager if request.param == "webhooks" else Slack) as server:
        yield Teams(claims, server, request.param)


@pytest.mark.parametrize(
    ("before", "after", "reached"),
    [
        pytest.param("a", "b a", ["a"], id="inserted"),
        pytest.param("a", "b:critical a", ["a"], id="inserted for other incidents"),
        pytest.param("a b:critical", "b:critical a", ["a"], id="reordered"),
        pytest.param("a b:critical", "b a:critical", ["a"], id="duties swapped"),
        pytest.param("a b:critical", "b:critical", [], id="removed"),
        pytest.param("a b:critical", "b", [], id="removed, and another takes its duty"),
        pytest.param("a", "b:critical", [], id="replaced by one for other incidents"),
        pytest.param("typo", "a", ["a"], id="corrected"),
        pytest.param("typo", "b:critical a", ["a"], id="corrected and moved"),
        pytest.param("typo typo2:info", "b:info a", ["a"], id="two corrected"),
        pytest.param("typo", "b a", [], id="corrected, but to which"),
        pytest.param("ops=typo", "b ops=a", ["a"], id="named, corrected and moved"),
        pytest.param("a", "b ops=a", ["a"], id="given a name"),
        pytest.param("ops=a", "b a", ["a"], id="stripped of its name"),
        pytest.param("a", "ops=b", [], id="handed over under a new name"),
    ],
)
def test_a_waiting_alert_goes_only_to_whom_it_was_for(teams, before, after, reached):
    assert teams.configure(before).alert_during_an_outage().configure(after).reached() == reached


def test_an_alert_for_a_removed_destination_waits_for_it_and_for_no_later_one(teams):
    teams.configure("a").alert_during_an_outage()
    assert teams.configure("").reached() == []
    assert teams.configure("b").reached() == []
    assert teams.configure("b a").reached() == ["a"]


def test_no_queue_is_named_for_a_secret(teams):
    teams.configure("a").alert_during_an_outage()
    with teams.claims.database.read() as session:
        (name,) = backlog(session)
    assert name in ("webhook:1", "slack:warning")


def test_alerts_for_a_removed_destination_are_given_up_after_a_week(teams):
    claims = teams.configure("a").alert_during_an_outage().configure("b:info").claims
    claims.deliver()
    for days, waiting, given_up in ((6, 1, 0), (8, 0, 1)):
        with claims.database.write() as session:
            prune(session, claims.now, claims.now + timedelta(days))
            assert (len(backlog(session)), count_given_up(session)) == (waiting, given_up)


def test_teams_that_share_a_url_are_told_apart_by_their_keys(claims):
    with slack_server(Pager) as pager:
        ours, theirs = ({"url": pager.webhook_url, "headers": key} for key in ({"X": "y"}, KEY))
        claims.configure(webhooks=[ours])
        claims.calls(100).calls(20, refund=1).deliver()
        claims.configure(webhooks=[theirs, ours])
        assert claims.deliver(HOUR) == 0
        claims.configure(webhooks=[theirs, ours | {"headers": KEY | {"X": "y"}}])
        assert claims.deliver(HOUR) == len(pager.messages) == 1


def upgrade_from_schema_6(database):
    """It had the same outbox, and nothing but a channel's name to say whose a queue was."""
    with database.engine.begin() as connection:
        connection.exec_driver_sql("DROP TABLE destination")
        with Operations.context(MigrationContext.configure(connection)):
            v0008_destinations.upgrade()


@pytest.mark.parametrize("at_first_start", ["b:info a", "b:info ops=a"])
def test_an_alert_from_before_the_upgrade_keeps_its_destination(teams, at_first_start):
    teams.configure("b:info a").alert_during_an_outage()
    upgrade_from_schema_6(teams.claims.database)
    teams.configure(at_first_start).claims.deliver()
    assert teams.configure("c d a b:info").reached() == ["a"]


def test_a_queue_that_was_nobodys_at_the_upgrade_goes_to_no_later_destination(teams):
    teams.configure("a").alert_during_an_outage()
    upgrade_from_schema_6(teams.claims.database)
    assert teams.configure("").reached() == []
    assert teams.configure("b").reached() == []


def test_a_thread_from_before_the_upgrade_goes_on(database, tmp_path, slack):
    routes = [{"sources": "claims", "channel": "#pager"}]
    claims = Monitored(database, tmp_path, slack=slack.bot | {"routes": routes})
    claims.calls(100).calls(20, refund=1).deliver()
    upgrade_from_schema_6(database)
    claims.calls(200).deliver()
    parent, reply = slack.messages
    assert (reply["channel"], reply["thread_ts"]) == ("C002", parent["ts"])
    assert text_of(parent).startswith("Resolved")


def test_replicas_that_start_together_agree_on_the_channels(database, tmp_path):
    config = Monitored(database, tmp_path, webhooks=[{"url": "http://127.0.0.1:1"}]).config
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: list(alert_channels(database, config)), range(4)))
    assert found == [["webhook:1"]] * 4
