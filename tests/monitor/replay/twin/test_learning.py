"""What the twin learns from other customers' traffic, held against the real backend."""

import copy
import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.shop import CITIES, Shop, recorded, shop_tables, traffic
from tracetwin.replay import Library, Twin
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin_evaluators.conversation import Conversation, ToolCall

exact_twin = partial(Twin, settings=TwinSettings(assume=False))
LIBRARY, TABLES = Library(traffic()), shop_tables()
CUSTOMER, ORDER = {"customer_id": "C-120"}, {"order_id": "O-520"}


@pytest.fixture
def twin():
    return exact_twin(library=LIBRARY, state=TABLES)


def talk(*calls, name="talk"):
    return Conversation(name, [ToolCall(*call) for call in calls])


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("get_order", ORDER),
        ("get_customer", CUSTOMER),
        ("get_order_status", {"order_id": "O-523"}),
        ("find_customer", {"email": "buyer30@example.com"}),
        ("list_orders", CUSTOMER),
        ("search_products", {"category": "rug", "max_price": 75}),
        ("search_products", {"category": "sofa", "max_price": 75}),
        ("get_order", {"order_id": "O-1"}),
        ("find_customer", {"email": "nobody@example.com"}),
        ("cancel_order", {"order_id": "O-521", "reason": "too dear"}),
        ("cancel_order", {"order_id": "O-523", "reason": "late"}),
        ("cancel_order", {"order_id": "O-1", "reason": "late"}),
        ("redeem_credit", CUSTOMER | {"amount": 70}),
    ],
)
def test_it_answers_as_the_backend_would(twin, tool, args):
    real, answer = Shop().call(tool, **args), twin.resolve(tool, args)
    assert (answer.result, answer.error, answer.source) == (real.result, real.error, "state")


_customers = st.sampled_from(["C-120", "C-121"])
_orders = st.sampled_from(["O-520", "O-521", "O-523"])
_CALLS = {
    "get_customer": {"customer_id": _customers},
    "list_orders": {"customer_id": _customers},
    "get_order": {"order_id": _orders},
    "get_order_status": {"order_id": _orders},
    "cancel_order": {"order_id": _orders, "reason": st.sampled_from(["late", "other"])},
    "redeem_credit": {"customer_id": _customers, "amount": st.integers(1, 3)},
    "remove_tag": {"customer_id": _customers, "tag": st.sampled_from(["beta", "newsletter"])},
    "update_address": {
        "customer_id": _customers,
        "street": st.just("1 Dock Road"),
        "city": st.sampled_from(CITIES),
    },
}
paths = st.lists(
    st.one_of(st.tuples(st.just(tool), st.fixed_dictionaries(a)) for tool, a in _CALLS.items()),
    max_size=12,
)


@given(paths, paths)
def test_any_path_agrees_with_the_backend_whatever_was_recorded(recording, path):
    shop, twin = Shop(), exact_twin(recorded(*recording), LIBRARY, TABLES)
    for tool, args in path:
        assert twin.resolve(tool, args).result == shop.call(tool, **args).result
    assert shop_tables() == TABLES


@given(paths, paths)
def test_with_nothing_but_a_recording_what_is_labelled_recorded_is_right(recording, path):
    shop, twin = Shop(), exact_twin(recorded(*recording))
    for tool, args in path:
        answer, real = twin.resolve(tool, args), shop.call(tool, **args)
        assert answer.source != "recorded" or answer.result == real.result


@given(paths)
def test_the_recorded_path_is_served_as_recorded(path):
    recording = recorded(*path)
    twin = exact_twin(recording, LIBRARY, TABLES)
    for call in recording.steps:
        answer = twin.resolve(call.tool, call.args)
        assert (answer.result, answer.source) == (call.result, "recorded")


def test_a_created_record_gets_a_new_id_and_can_be_read_and_changed(twin):
    first = twin.resolve("place_order", CUSTOMER | {"product_id": "P-930"}).result["order_id"]
    second = twin.resolve("place_order", CUSTOMER | {"product_id": "P-931"}).result["order_id"]
    assert twin.resolve("get_order", {"order_id": first}).result == {
        "order_id": first,
        "customer_id": "C-120",
        "product_id": "P-930",
        "status": "pending",
        "payments": [{"amount": TABLES["products"]["P-930"]["price"]}],
    }
    orders = twin.resolve("get_customer", CUSTOMER).result["customer"]["orders"]
    assert orders == ["O-520", first, second]
    assert len(set(orders)) == 3
    twin.resolve("cancel_order", {"order_id": second, "reason": "late"})
    assert twin.resolve("get_order_status", {"order_id": second}).result == "cancelled"


def test_a_write_that_cannot_be_computed_has_no_answer_but_shows_in_a_read(twin):
    assert twin.resolve("expedite", ORDER | {"speed": "fast"}).source == "unresolved"
    read = twin.resolve("get_order", ORDER)
    assert read.result == TABLES["orders"]["O-520"] | {"speed": "fast"}
    assert (read.partial, read.note) == (True, "it is not known what expedite left in fee")


def test_what_follows_no_rule_comes_from_the_library_or_not_at_all(twin):
    answer = twin.resolve("get_weather", {"city": "Lima"})
    assert (answer.result, answer.source) == (Shop().get_weather("Lima"), "library")
    assert twin.resolve("get_weather", {"city": "Bern"}).source == "unresolved"


@pytest.mark.parametrize(
    "args", [ORDER | {"expand": True}, {}, ["O-520"], "O-520", {"order_id": None}, {"order_id": []}]
)
def test_arguments_unlike_any_recorded_get_no_answer(twin, args):
    assert twin.resolve("get_order", args).source == "unresolved"


def test_without_a_snapshot_an_unseen_record_is_not_called_missing():
    assert exact_twin(library=LIBRARY).resolve("get_order", ORDER).source == "unresolved"


def test_a_record_that_the_state_lacks_comes_from_the_library():
    twin = exact_twin(library=LIBRARY, state={"orders": {"O-520": TABLES["orders"]["O-520"]}})
    assert twin.resolve("get_order", {"order_id": "O-501"}).source == "library"
    twin.resolve("cancel_order", {"order_id": "O-501", "reason": "other"})
    assert twin.resolve("get_order", {"order_id": "O-501"}).result["reason"] == "other"


def test_a_snapshot_of_another_day_is_believed_over_the_library():
    later = copy.deepcopy(TABLES)
    for order in later["orders"].values():
        order["status"] = "delivered"
    answer = exact_twin(library=LIBRARY, state=later).resolve("get_order", {"order_id": "O-501"})
    assert (answer.result["status"], answer.source) == ("delivered", "state")


def test_a_constant_is_not_believed_on_two_examples():
    calls = [("check_fraud", {"name": name}, {"risky": False}) for name in ("Ada", "Bo")]
    assert exact_twin(talk(*calls)).resolve("check_fraud", {"name": "Cy"}).source == "unresolved"


def test_a_write_that_fails_for_no_known_reason_is_not_answered():
    calls = [("send_offer", {"name": f"n{n}"}, "sent") for n in range(6)]
    calls += [("send_offer", {"name": f"m{n}"}, None, "not eligible") for n in range(3)]
    assert exact_twin(talk(*calls[:6])).resolve("send_offer", {"name": "x"}).result == "sent"
    assert exact_twin(talk(*calls)).resolve("send_offer", {"name": "x"}).source == "unresolved"


def test_outages_in_the_library_are_neither_served_nor_learned():
    outage = talk(*[("get_order", ORDER, None, "HTTP 503 from upstream")] * 9)
    library = Library([outage, *traffic()])
    assert exact_twin(library=library).resolve("get_order", ORDER).source == "unresolved"
    assert exact_twin(library=library, state=TABLES).resolve("get_order", ORDER).error is None


def test_tables_that_share_keys_are_not_confused():
    state = {"users": {1: {"name": "Ada"}}, "tickets": [{"id": 1, "title": "Leak"}]}
    twin = exact_twin(state=state)
    assert twin.resolve("getUser", {"id": 1}).result == {"name": "Ada"}
    assert twin.resolve("get_ticket_by_id", {"ticketId": "1"}).result["title"] == "Leak"
    assert twin.resolve("get_invoice", {"invoice_id": 1}).source == "unresolved"


def test_it_says_which_tools_read_and_write_which_records():
    access = LIBRARY.access(TABLES)
    assert access["search_products"] == ({"products"}, set())
    assert access["list_orders"].reads == {"customers", "orders"}
    assert access["place_order"].writes == {"orders"}
    assert access["expedite"] == ({"orders"}, {"orders"})
    assert LIBRARY.access()["redeem_credit"].writes == {"customers"}


def test_it_gives_the_records_as_they_were_before_any_write():
    orders = LIBRARY.tables()["orders"]
    assert orders == {key: TABLES["orders"][key] for key in list(TABLES["orders"])[:12]}


_names = st.sampled_from(["order_id", "id", "status", "items", "amount", "max_amount", "O-100"])
_json = st.recursive(
    st.sampled_from([None, True, 0, 7, 2.5, "", "O-100", "O-200", "open", "not found"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_names, inner, max_size=4),
    max_leaves=6,
)
_objects = st.dictionaries(_names, _json, max_size=4)
_odd_calls = st.builds(
    ToolCall,
    st.sampled_from(["get_order", "find_orders", "update_order", "create_order", "zap", ""]),
    st.just({"order_id": "O-100"}) | _objects | _json,
    _objects | _json,
    st.sampled_from([None, None, None, "not found", "no"]),
)


@given(
    st.lists(_odd_calls, max_size=15),
    st.lists(_odd_calls, max_size=5),
    st.dictionaries(st.sampled_from(["O-100", "O-200"]), _objects | _json),
)
def test_traffic_of_any_shape_gets_answers_that_are_json(recording, others, orders):
    state = {"orders": orders}
    untouched = copy.deepcopy(state)
    twin = exact_twin(Conversation("odd", recording), state=state)
    for call in (*others, *reversed(recording)):
        json.dumps(twin.resolve(call.tool, call.args).result)
    assert state == untouched
    assert Library([Conversation("odd", recording)]).access(state).keys() == {
        call.tool for call in recording
    }


def test_of_two_records_that_a_write_names_it_learns_which_one_changes():
    state = {
        "customers": {f"C{n}00": {"name": f"n{n}", "plan": "basic"} for n in range(4)},
        "lines": {f"L{n}00": {"phone": f"55{n}", "roaming": False} for n in range(4)},
    }

    def enabling(n):
        customer, line = state["customers"][f"C{n}00"], state["lines"][f"L{n}00"]
        read_customer = ("get_details", {"id": f"C{n}00"}, customer)
        return talk(
            read_customer,
            ("get_details", {"id": f"L{n}00"}, line),
            ("enable_roaming", {"customer_id": f"C{n}00", "line_id": f"L{n}00"}, "Enabled"),
            ("get_details", {"id": f"L{n}00"}, line | {"roaming": True}),
            name=str(n),
        )

    twin = exact_twin(library=Library(map(enabling, range(3))), state=state)
    assert twin.resolve("enable_roaming", {"customer_id": "C300", "line_id": "L300"}).error is None
    assert twin.resolve("get_details", {"id": "L300"}).result["roaming"] is True


def test_the_other_side_of_a_transfer_is_not_served_as_it_was():
    read = ("get_account", {"account_id": "A-200"}, {"account_id": "A-200", "balance": 5})
    twin = exact_twin(talk(read))
    twin.resolve("send_money", {"from_account_id": "A-100", "to_account_id": "A-200", "amount": 1})
    assert twin.resolve(*read[:2]).source == "unresolved"


def test_a_write_that_refers_to_a_missing_record_is_not_said_to_succeed(twin):
    assert twin.resolve("place_order", CUSTOMER | {"product_id": "P-1"}).source == "unresolved"
    assert twin.state.changes() == {}


def test_a_record_may_come_as_a_list_of_one_and_an_id_may_be_derived():
    def found(key):
        return {"found": True, "orders": [TABLES["orders"][key]]}

    calls = []
    for amount, key in enumerate(["O-500", "O-501", "O-502"], start=5):
        receipt = {"receipt_id": f"refund-{key}", "amount": str(amount)}
        calls.append(("lookup_order", {"order_id": key}, found(key)))
        calls.append(("issue_refund", {"order_id": key, "amount": amount}, receipt))
    twin = exact_twin(talk(*calls), state=TABLES)
    assert twin.resolve("lookup_order", ORDER).result == found("O-520")
    refund = twin.resolve("issue_refund", ORDER | {"amount": 30})
    assert refund.result == {"receipt_id": "refund-O-520", "amount": "30"}
    assert twin.state["orders"]["O-500"] == TABLES["orders"]["O-500"]
