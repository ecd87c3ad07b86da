from datetime import timedelta
from threading import Event

import pytest

from tracetwin.store.database import Database
from tracetwin.store.request_budget import SharedBudget
from tracetwin_connectors.http import BURST_SECONDS
from tracetwin_connectors.source import SourceError

SOURCES = ("a", "b", "c", "d")


class Waits(Event):
    """Notes how long a request would wait, instead of waiting."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout):
        self.seconds.append(timeout)


@pytest.fixture
def budgets(database, monkeypatch):
    with database.read() as session:
        clock = [database.now(session)]
    monkeypatch.setattr(Database, "now", lambda *_: clock[0])
    waits = Waits()
    return [SharedBudget(database, waits) for _ in "12"], waits, clock


def test_replicas_share_one_pace_for_an_account(budgets):
    both, waits, _ = budgets
    for budget in both * 3:
        budget.take("langfuse", per_minute=6)
    assert waits.seconds == [10 * turn - BURST_SECONDS for turn in range(6)]


def test_a_pause_holds_for_all_replicas_and_a_clock_set_back_does_not_lengthen_it(budgets):
    (first, second), waits, clock = budgets
    first.pause("langfuse", 40)
    clock[0] -= timedelta(days=1)
    second.take("langfuse", per_minute=60)
    assert waits.seconds == [40]
    first.pause("langfuse", 900)
    with pytest.raises(SourceError, match="rate limited"):
        second.take("langfuse", per_minute=60)
