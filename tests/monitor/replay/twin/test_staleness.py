"""No layer answers with a value that a write has left behind."""

from functools import partial

import pytest

from tests.support.shop import shop_tables, traffic
from tracetwin.replay import Library, Twin
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin_evaluators.conversation import Conversation, ToolCall

exact_twin = partial(Twin, settings=TwinSettings(assume=False))
GUEST, BILL, CARD = {"guest_id": "G-1"}, {"bill_id": "B-1"}, {"voucher_id": "V-9"}
WALLET = {"GC-1": {"id": "GC-1", "amount": 80}, "GC-2": {"id": "GC-2", "amount": 5}}
STATE = {
    "guests": {"G-1": GUEST | {"visits": 3, "wallet": WALLET}},
    "bills": {"B-1": BILL | GUEST | {"status": "open", "table": 4, "payments": []}},
    "vouchers": {"V-9": CARD | {"balance": 50}},
}
READS = [
    ToolCall("get_guest", GUEST, STATE["guests"]["G-1"]),
    ToolCall("get_voucher", CARD, STATE["vouchers"]["V-9"]),
]


def after(tool, args, result, layer):
    """A twin that has the reads from one layer, and has made a write that a mock answered."""
    earlier = Conversation("earlier", READS)
    twin = exact_twin(
        earlier if layer == "recorded" else None,
        Library([earlier] * (layer == "library")),
        STATE if layer == "state" else {"bills": STATE["bills"]},
        mocks=[{"tool": tool, "result": result}],
    )
    assert twin.resolve(tool, args).source == "mock"
    return twin


@pytest.mark.parametrize("layer", ["recorded", "state", "library"])
@pytest.mark.parametrize("is_in_the_result", [False, True])
def test_a_balance_that_a_write_drew_on_is_not_served_as_it_was(layer, is_in_the_result):
    paid = {"payments": [{"method": "GC-1", "amount": 30}, {"method": "V-9", "amount": 10}]}
    bill = STATE["bills"]["B-1"] | {"status": "paid"} | paid
    twin = after("pay_bill", *((BILL, bill) if is_in_the_result else (BILL | paid, "ok")), layer)
    guest, voucher = twin.resolve("get_guest", GUEST), twin.resolve("get_voucher", CARD)
    if layer == "library":
        assert guest.source == voucher.source == "unresolved"
    else:
        assert guest.result["wallet"] == WALLET | {"GC-1": {"id": "GC-1"}}
        assert (guest.partial, voucher.partial, voucher.result) == (True, True, CARD)


def test_a_write_that_draws_on_nothing_leaves_balances_alone():
    twin = after("update_bill", BILL | {"table": 5}, STATE["bills"]["B-1"] | {"table": 5}, "state")
    for read in READS:
        assert twin.resolve(read.tool, read.args).result == read.result


def test_a_field_that_a_write_changes_by_no_known_rule_loses_its_old_value():
    tables, order = shop_tables(), {"order_id": "O-520"}
    tables["orders"]["O-520"] |= {"speed": "fast", "fee": 3}
    twin = exact_twin(
        None, Library(traffic()), tables, mocks=[{"tool": "expedite", "result": "ok"}]
    )
    twin.resolve("expedite", order | {"speed": "overnight"})
    read, status = twin.resolve("get_order", order), twin.resolve("get_order_status", order)
    assert (read.result["speed"], "fee" in read.result, read.partial) == ("overnight", False, True)
    assert (status.result, status.partial) == ("pending", False)
