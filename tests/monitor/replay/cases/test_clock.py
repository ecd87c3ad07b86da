from datetime import UTC, datetime

import pytest

from tests.support.dialogue import agent, caller, dialogue, tool
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin_evaluators import ArgsGrounded, Suite
from tracetwin_evaluators.conversation import Prompt, Setup

STARTED = datetime(2027, 1, 2, 14, 30, tzinfo=UTC)


def call(prompt, *steps, **details):
    setup = Setup([Prompt(f"You book rooms.\n{prompt}\nBe brief.")])
    steps = steps or (caller("Hello."), agent("Hello."))
    return dialogue(*steps, setup=setup, **{"started_at": STARTED} | details)


def clock(prompt, **details):
    return case_from_conversation(call(prompt, **details)).now.isoformat()


@pytest.mark.parametrize(
    "prompt",
    [
        "Today is 15 May 2024.",
        "Today is 2024-05-15",
        "today is 2024/5/15",
        "Today is Wednesday, May 15th, 2024.",
        "Today is Wednesday the 15th of May, 2024.",
        "Today's date: Wed 15-May-2024",
        "Today\u2019s date is 15.05.2024.",
        "TODAY IS MAY 15, 2024",
        "**Current date:** 05/15/24",
        "The date is May fifteenth, twenty twenty four.",
        "It is currently 15 May 2024.",
        "<current_date>2024-05-15</current_date>",
        '{"today": "2024-05-15", "opens": "09:00"}',
        "Fares changed on 2023-11-01. Today is 15 May 2024, and the sale ends June 1, 2024.",
        "Today is 15 May 2024, and we close at 17:00.",
        "For example, if today is 2020-01-01, tomorrow is 2020-01-02. Today is 2024-05-15.",
        "Today is a holiday until 1 June 2024. The current date is 15 May 2024.",
    ],
)
def test_replays_and_checks_read_the_same_day_and_the_call_keeps_its_hour(prompt):
    assert clock(prompt) == "2024-05-15T14:30:00+00:00"
    for day, passes in (("2024-05-16", True), ("2027-01-03", False)):
        booking = call(prompt, caller("A room for tomorrow."), tool("book_room", date=day))
        assert Suite([ArgsGrounded()]).run(booking).passed == passes


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("Today is 2027-01-02", "2027-01-02T14:30:00+00:00"),
        ("Today is Friday, 03/05/2024.", "2024-05-03T14:30:00+00:00"),
        ("Today is 15 May 2024 (Europe/Paris).", "2024-05-15T15:30:00+02:00"),
        ("Today is May 15, 2024 at 3:05 p.m. Eastern.", "2024-05-15T15:05:00-04:00"),
        ("The current time is 12 AM PST on May 15, 2024.", "2024-05-15T00:00:00-07:00"),
        ("Today is 15 May 2024. The current time is 09:10 CEST.", "2024-05-15T09:10:00+02:00"),
        ("Current date and time: 2024-05-15T23:10:05.123Z", "2024-05-15T23:10:05+00:00"),
        ("Current time: 2024-05-15T23:10:00-07:00", "2024-05-15T23:10:00-07:00"),
        ("Current time: 2024-05-15 01:10 UTC+5:30", "2024-05-15T01:10:00+05:30"),
        ("Current time: Wed May 15 08:00:00 UTC 2024", "2024-05-15T08:00:00+00:00"),
        ("Today is 15 May 2024 at 25:61.", "2024-05-15T14:30:00+00:00"),
    ],
)
def test_a_prompt_s_time_and_zone_are_kept(prompt, expected):
    assert clock(prompt) == expected


@pytest.mark.parametrize(
    "prompt", ["Today is 03/05/2024.", "Today is 3 May.", "Today is 2024-02-30.", "Today is {day}."]
)
def test_an_uncertain_date_leaves_the_time_of_the_trace(prompt):
    assert clock(prompt) == STARTED.isoformat()


def test_the_hour_is_that_of_the_call_s_own_zone_or_else_noon():
    in_tokyo = {"timezone": "Asia/Tokyo"}
    assert clock("Today is 2027-01-02.", metadata=in_tokyo) == "2027-01-02T23:30:00+09:00"
    assert clock("Today is 2027-01-02.", started_at=None) == "2027-01-02T12:00:00+00:00"
