import pytest

from tests.support.monitoring import Monitored
from tests.support.pager_server import Pager, PagerDuty
from tests.support.slack_server import slack_server


@pytest.fixture
def slack():
    with slack_server() as server:
        yield server


@pytest.fixture
def pager():
    with slack_server(Pager) as server:
        yield server


@pytest.fixture
def pagerduty():
    with slack_server(PagerDuty) as server:
        yield server


@pytest.fixture
def claims(database, tmp_path, slack):
    """A source with a healthy history, that posts as a bot."""
    return Monitored(database, tmp_path, slack=slack.bot).calls(100, refund=0.05, lookup=1)
