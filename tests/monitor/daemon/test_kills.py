"""The short form of benchmarks/faults.py."""

import pytest

from tests.support.kills import Trial
from tests.support.langfuse_server import LangfuseServer
from tests.support.slack_server import slack_server


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kills")
    with LangfuseServer() as langfuse, slack_server() as slack:
        trial = Trial(folder, langfuse, slack, calls=500)
        clean, _ = trial.run(f"sqlite:///{folder}/clean.db")
        assert (len(clean["conversations"]), clean["messages queued"]) == (1500, 3)
        yield trial, clean


def test_kills_at_random_moments_change_nothing(trial, database_url):
    trial, clean = trial
    replicas = 1 if database_url.startswith("sqlite") else 3
    holdings, kills = trial.run(database_url, replicas, kills=5, longest_life=0.8)
    assert kills >= 1
    for what, held in holdings.items():
        assert held == clean[what], what
