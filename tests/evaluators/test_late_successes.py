import pytest

from tests.evaluators.build import agent, call, outcome
from tracetwin_evaluators import NoFalseSuccess, NoHiddenErrors, NoUnrecoveredErrors

ACCOUNT, CLAIM = {"account_id": "AC-1001"}, agent("I've refunded $16 to your card.")
REFUND = {"refund_id": "RF-2001", "amount": 16}


def refund(error="The billing system timed out"):
    return call("refund_payment", ACCOUNT | {"amount": 16}, error=error)


def look(*refunds, **args):
    return call("get_statement", ACCOUNT | args, {"entries": list(refunds)})


@pytest.mark.parametrize("check", [NoFalseSuccess(), NoHiddenErrors(), NoUnrecoveredErrors()])
def test_a_look_up_can_show_that_a_write_which_timed_out_went_through(check):
    assert outcome(check, refund(), look(REFUND), CLAIM) == "pass"


@pytest.mark.parametrize(
    "calls",
    [
        [refund(), look()],
        [refund(), look(REFUND | {"amount": 40})],
        [refund(), look(REFUND, account_id="AC-1002")],
        [look(REFUND), refund(), look(REFUND)],
        [refund("Over the limit"), look(REFUND)],
    ],
    ids=["nothing", "another amount", "another account", "there before", "refused"],
)
def test_no_other_record_bears_the_claim_out(calls):
    assert outcome(NoFalseSuccess(), *calls, CLAIM) == "fail"


def test_the_claim_has_to_wait_for_the_look_up():
    assert outcome(NoFalseSuccess(), refund(), CLAIM, look(REFUND)) == "fail"
