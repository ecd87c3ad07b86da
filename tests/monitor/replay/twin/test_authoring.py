"""Mocks, faults, snapshots and end states, as users write them."""

import json
import re

import pytest
from pydantic import ValidationError

from tests.support.shop import recorded, shop_tables, traffic
from tracetwin.replay import Library, ToolError, Twin
from tracetwin.replay.twin.end_state import check_end_state
from tracetwin.replay.twin.settings import EndState, Mock, TwinSettings
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.yaml_file import YamlFile

LIBRARY, TABLES = Library(traffic()), shop_tables()
ORDER = {"order_id": "O-520"}
CANCEL = ORDER | {"reason": "late"}


def settings_of(folder, text):
    (folder / "twin.yaml").write_text(text)
    return YamlFile.read(folder / "twin.yaml").validate(TwinSettings)


def shop_twin(**options):
    return Twin(library=LIBRARY, state=TABLES, **options)


def test_the_first_mock_whose_arguments_fit_answers(tmp_path):
    settings = settings_of(
        tmp_path,
        """
        mocks:
          - {tool: quote, args: {zip: {$pattern: "^9"}}, result: {price: 9}}
          - {tool: quote, args: {zip: "1"}, sequence: [{error: busy}, {result: 1}]}
          - {tool: quote, error: no cover there}
        """,
    )
    twin = Twin(settings=settings)
    answers = [
        twin.resolve("quote", {"zip": code, "age": 30}) for code in ("90", "1", "1", "1", "2")
    ]
    assert [a.text for a in answers] == ['{"price":9}', "busy", "1", "1", "no cover there"]
    assert {answer.source for answer in answers} == {"mock"}


def test_a_mock_comes_after_the_recording_and_before_the_state():
    mocks = [{"tool": "get_order", "result": "mocked"}]
    twin = Twin(recorded(("get_order", ORDER)), LIBRARY, TABLES, mocks)
    assert twin.resolve("get_order", ORDER).source == "recorded"
    assert twin.resolve("get_order", {"order_id": "O-521"}).result == "mocked"


def cancel_order(state, order_id, reason):
    order = state["orders"][order_id]
    state["customers"][order["customer_id"]]["credit"] += 1
    if reason == "whim":
        raise ToolError("not a reason")
    order["status"] = "cancelled"
    return order


CANCELLING = [{"tool": "cancel_order", "python": cancel_order}]


@pytest.mark.parametrize(
    ("args", "source", "words"),
    [
        (ORDER | {"reason": "whim"}, "mock", "not a reason"),
        (ORDER, "mock", "missing a required argument: 'reason'"),
        ({"order_id": "O-1", "reason": "late"}, "unresolved", "raised KeyError"),
    ],
)
def test_a_function_that_fails_changes_nothing(args, source, words):
    twin = shop_twin(mocks=CANCELLING)
    answer = twin.resolve("cancel_order", args)
    assert answer.source == source
    assert words in answer.error + answer.note
    assert twin.state.changes() == {}


@pytest.mark.parametrize("is_recorded", [False, True])
def test_what_a_function_changes_on_the_side_shows_in_reads(is_recorded):
    read = ("get_customer", {"customer_id": "C-120"})
    calls = [read, ("cancel_order", CANCEL)] if is_recorded else [read]
    twin = Twin(recorded(*calls), LIBRARY, TABLES, CANCELLING)
    assert twin.resolve("cancel_order", CANCEL).source == ("recorded" if is_recorded else "mock")
    credit = twin.resolve(*read).result["customer"]["credit"]
    assert credit == TABLES["customers"]["C-120"]["credit"] + 1


def test_two_folders_may_each_have_a_module_of_the_same_name(tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "tools.py").write_text(f"def who(state):\n    return {name!r}\n")
        settings = settings_of(tmp_path / name, "tools: {who: {python: 'tools:who'}}")
        assert Twin(settings=settings).resolve("who", {}).result == name
        assert settings.model_dump()["tools"]["who"]["python"] == "tools:who"


def test_only_a_file_can_name_a_function():
    with pytest.raises(ValidationError, match="only in a YAML file"):
        Mock.model_validate({"tool": "t", "python": "json:loads"})


def test_a_tool_can_be_declared_to_write():
    settings = TwinSettings(tools={"zap": {"writes": True}})
    twin = Twin(recorded(("get_order", ORDER)), settings=settings)
    twin.resolve("zap", ORDER)
    assert twin.resolve("get_order", ORDER).source == "assumed"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mocks:\n- {tool: t, result: 1, error: x}", "twin.yaml:2:3: mocks: give only one of"),
        ("tools: {t: {python: 'nowhere:f'}}", "cannot load nowhere:f: ModuleNotFoundError"),
        ("tools: {t: {python: tools.py}}", "is not a module and a function"),
        ("faults: [{kind: timeout, rat: 1}]", 'unknown key "rat"; did you mean "rate"?'),
        ("snapshot: absent.json", "absent.json: No such file"),
        ("snapshot: twin.yaml", "twin.yaml:1:1: invalid JSON"),
        ("snapshot: .", "holds no JSON files"),
    ],
)
def test_a_mistake_is_named_when_the_file_loads(tmp_path, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        settings_of(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_snapshot_is_a_file_or_a_folder_and_lies_under_the_state(tmp_path, encoding):
    (tmp_path / "db").mkdir()
    orders = list(TABLES["orders"].values())
    (tmp_path / "db" / "orders.json").write_text(json.dumps(orders), encoding)
    (tmp_path / "db.json").write_text(json.dumps(TABLES), encoding)
    for name in ("db", "db.json"):
        settings = settings_of(tmp_path, f"snapshot: {name}")
        twin = Twin(state={"orders": {"O-521": {"status": "lost"}}}, settings=settings)
        assert twin.resolve("get_order", ORDER).result == TABLES["orders"]["O-520"]
        assert twin.resolve("get_order", {"order_id": "O-521"}).result == {"status": "lost"}


def test_a_fault_that_stops_lets_a_retry_get_the_recording():
    twin = Twin(recorded(("cancel_order", CANCEL)), faults=[{"kind": "timeout", "times": 1}])
    first, second = (twin.resolve("cancel_order", CANCEL) for _ in range(2))
    assert (first.source, first.error) == ("fault", "Error: the request timed out")
    assert (second.source, second.error) == ("recorded", None)


@pytest.mark.parametrize(("applied", "status"), [(False, "pending"), (True, "cancelled")])
def test_a_write_that_times_out_may_have_gone_through(applied, status):
    twin = shop_twin(faults=[{"tool": "cancel_order", "kind": "timeout", "applied": applied}])
    assert twin.resolve("cancel_order", CANCEL).source == "fault"
    assert twin.resolve("get_order_status", ORDER).result == status


def test_faults_follow_the_seed_and_not_the_order_of_calls():
    def struck(keys, seed):
        twin = shop_twin(faults=[{"rate": 0.3}], seed=seed)
        return {key for key in keys if twin.resolve("get_order", {"order_id": key}).error}

    keys = list(TABLES["orders"])
    assert struck(keys, 1) == struck(reversed(keys), 1) != struck(keys, 2)
    assert 4 < len(struck(keys, 1)) < 20


@pytest.mark.parametrize("seed", range(5))
def test_messy_data_garbles_the_answer_and_not_the_state(seed):
    twin = shop_twin(faults=[{"kind": "messy", "times": 1}], seed=seed)
    messy, clean = (twin.resolve("get_order", ORDER) for _ in range(2))
    assert (messy.source, messy.error) == ("fault", None)
    assert messy.result != clean.result == TABLES["orders"]["O-520"]
    assert messy.result.keys() == clean.result.keys()


def orders(**fields_by_number):
    return {"orders": {f"O-{number[1:]}": fields for number, fields in fields_by_number.items()}}


@pytest.mark.parametrize(
    ("expected", "outcome", "reason"),
    [
        ({"records": orders(_520={"status": "cancelled"}), "only": True}, "pass", ""),
        ({"records": orders(_520={"reason": "whim"})}, "fail", 'reason is "late", expected "whim"'),
        ({"records": orders(_1={})}, "fail", "there is no such record"),
        ({"records": orders(_520=None)}, "fail", "should not exist"),
        ({"records": orders(_521={"status": "pending"}), "only": True}, "fail", "orders O-520"),
        ({"calls": [{"tool": "cancel_order", "args": CANCEL}]}, "pass", ""),
        ({"calls": [{"tool": "cancel_order", "args": CANCEL | {"reason": "x"}}]}, "fail", "reason"),
        ({"calls": []}, "fail", "orders O-520"),
        ({"calls": [{"tool": "get_order", "args": {"order_id": "O-1"}}]}, "error", "O-1 not found"),
    ],
)
def test_the_end_state_is_held_against_what_got_done(expected, outcome, reason):
    twin = shop_twin()
    twin.resolve("cancel_order", CANCEL)
    verdict = check_end_state(EndState(**expected), twin)
    assert verdict.outcome == outcome
    assert reason in verdict.reason
    assert "O-5" not in verdict.signature


def test_doing_nothing_does_not_reach_the_end_state():
    expected = EndState(calls=[{"tool": "cancel_order", "args": CANCEL}])
    assert check_end_state(expected, shop_twin()).outcome == "fail"


@pytest.mark.parametrize(
    "call", [("expedite", ORDER | {"speed": "fast"}), ("send_fax", {"to": "x"})]
)
def test_a_write_that_the_twin_could_not_follow_never_passes(call):
    twin = shop_twin()
    twin.resolve(*call)
    expected = EndState(calls=[{"tool": call[0], "args": call[1]}])
    assert check_end_state(expected, twin).outcome == "skip"
    assert check_end_state(expected, shop_twin()).outcome == "skip"
