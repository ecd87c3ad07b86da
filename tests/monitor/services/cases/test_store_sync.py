from datetime import UTC, datetime, timedelta
from random import Random
from types import SimpleNamespace

import pytest
from sqlmodel import delete

from tests.support.dialogue import caller, dialogue, tool
from tracetwin.replay.cases.settings import CaseSettings
from tracetwin.replay.cases.staleness import stale_against
from tracetwin.services.cases.store_sync import keep_cases
from tracetwin.store import cases
from tracetwin.store.settling import store_settled
from tracetwin.store.tables.conversations import ConversationRow
from tracetwin_evaluators.conversation import Setup, ToolSchema
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.verdict import Report, Verdict

NOW = datetime(2027, 1, 1, tzinfo=UTC)
LIMITS = CaseSettings(per_group=2, per_check=3, guards=1)


def judged(name, *failures, hours=0, using="lookup", **details):
    """Each failure is a check and a signature, as `check/signature`."""
    at = NOW + timedelta(hours=hours)
    call = dialogue(caller("Hi"), tool(using), id=str(name), ended_at=at, **details)
    pairs = [failure.split("/") for failure in failures]
    verdicts = [Verdict(check, "T", "1", "fail", signature=kind) for check, kind in pairs]
    return call, Report(verdicts or [Verdict("a", "T", "1", "pass")])


def settle(database, *batch, source="claims"):
    with database.write() as session:
        first, again = store_settled(session, database, source, batch, NOW)
        keep_cases(session, SimpleNamespace(name=source, cases=LIMITS), first, again, NOW)


def kept(database, source="claims", **filters):
    with database.read() as session:
        return [
            (session.get(ConversationRow, row.conversation_id).name, row.check, row.signature)
            for row in cases.list_cases(session, source, **filters)
        ]


def test_each_kind_of_failure_is_capped_and_guards_are_counted_apart(database):
    settle(database, *(judged(n, "a/x") for n in range(9)), judged(9, "a/x", "b/x"))
    settle(database, judged("gaps", gaps=["lost"]), judged("good"), judged("better"))
    assert kept(database) == [("0", "a", "x"), ("1", "a", "x"), ("9", "b", "x"), ("good", "", "")]
    with database.read() as session:
        assert cases.count_cases(session) == {"failing": 3, "guard": 1}


@pytest.mark.parametrize("news", [{"release": "v2"}, {"hours": 30}, {"using": "cancel"}])
def test_a_more_telling_conversation_takes_the_oldest_place(database, news):
    settle(database, judged(0, "a/x"), judged(1, "a/x", hours=1))
    settle(database, *(judged(n, "a/x", **{"hours": 2} | news) for n in (2, 3)))
    assert [name for name, *_ in kept(database)] == ["1", "2"]
    assert len(kept(database, retired=True)) == 3


def test_a_new_kind_finds_a_place_within_its_checks_cap(database):
    settle(database, *(judged(n, f"a/{kind}") for n, kind in enumerate("xxyzw")))
    assert [signature for *_, signature in kept(database)] == ["x", "y", "z"]


def test_batches_change_nothing(database):
    random = Random(0)
    stream = [
        judged(
            n,
            *random.sample([f"a/{random.choice('xyz')}", "b/x"], random.randint(0, 2)),
            hours=n,
            using=random.choice("pq"),
            release=f"v{n // 25}",
        )
        for n in range(80)
    ]
    for size in (80, 7, 1):
        for start in range(0, 80, size):
            settle(database, *stream[start : start + size], source=f"by-{size}")
    for retired in (False, True):
        whole, *others = (kept(database, f"by-{n}", retired=retired) for n in (80, 7, 1))
        assert others == [whole, whole]
    assert len(kept(database, "by-1")) == 6


def test_a_conversation_that_settles_again_takes_its_case_along(database):
    settle(database, judged(0, "a/x"), judged(1))
    settle(database, judged(0), judged(1, "b/y"))
    assert kept(database) == [("1", "b", "y")]
    settle(database, judged(0, "a/z"))
    assert kept(database) == [("0", "a", "z"), ("1", "b", "y")]
    with database.read() as session:
        assert [
            f.signature
            for f in cases.load_stored_case(session, cases.case_row(session, 1)).failures
        ] == ["z"]


def test_people_make_and_retire_cases_outside_the_caps(database):
    settle(database, *(judged(n, "a/x") for n in range(3)))
    with database.write() as session:
        assert cases.make_case(session, 3, NOW).id == cases.make_case(session, 3, NOW).id
        cases.retire_case(session, 1, "obsolete", NOW)
        with pytest.raises(InputError, match="no conversation 99"):
            cases.make_case(session, 99, NOW)
    settle(database, judged(0, "a/y"), judged(3, "a/x"))
    assert [name for name, *_ in kept(database)] == ["1", "2", "3"]


def test_a_case_outlasts_a_wrong_verdict_while_another_failure_stands(database):
    settle(database, judged(0, "a/x", "b/y"))
    for wrong, checks in [({"a"}, ["b"]), ({"a", "b"}, []), (set(), ["b"])]:
        with database.write() as session:
            cases.review_case(session, 1, wrong, NOW)
        assert [check for _, check, _ in kept(database)] == checks


def test_a_case_goes_with_its_conversation(database):
    settle(database, judged(0, "a/x"))
    with database.write() as session:
        session.exec(delete(ConversationRow))
    assert kept(database, retired=True) == []


def test_a_later_release_makes_a_case_stale(database):
    settle(database, judged(0, "a/x", release="v1", setup=Setup(tools=[ToolSchema("lookup")])))
    settle(database, judged(1, hours=1, release="v2", setup=Setup(tools=[ToolSchema("find")])))
    with database.read() as session:
        case = cases.load_stored_case(session, cases.case_row(session, 1))
        assert stale_against(case, cases.current_tools(session, case.source)) == [
            "lookup is no longer offered"
        ]
