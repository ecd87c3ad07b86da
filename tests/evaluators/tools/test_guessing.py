"""Tools from domains that no example has. The expected effects are model-labelled."""

import pytest

from tracetwin_evaluators.conversation import ToolSchema
from tracetwin_evaluators.tools.effects import ToolEffects

NAMES = {
    "write": """
        execute_trade sellShares startReturn perform_withdrawal open_ticket order_pizza rebook_trip
        unfreezeCard check_in_guest top_up_wallet turn_off_lights transfer_to_checking
        crm.contacts.update find_and_replace get_or_create_cart order_cancel transfer_funds
        file_fnol_claim orders.cancelOrder end_subscription
        request_quote mcp__github__merge_pull_request schedule_status_update ReserveRestaurant
    """,
    "read": """
        get_refund refund_status policy_lookup transfer_status credit_score order_details run_query
        exchange_rate account_balance FindBus listOpenTickets get_handoff_history flight_search
        can_cancel_visit
        store_hours order_lookup get_transfer_to_savings_limit check_escalation get_human_resources
    """,
    "handoff": """
        transfer_to_human_agents transfer_to_billing transferCall handoff escalate_to_supervisor
        transfer_back_to_triage transfer_to_savings_agent connect_to_operator request_human
        warm_transfer route_to_support_team transfer_to_number connect_me_to_operator
    """,
    "hang_up": "end_call endCall hangup hang_up_call end_conversation terminate_call",
    "none": "think log_event final_answer confirm_identity send_dtmf",
    None: "OpenMeteoTool execute_sql roadside weather",
}
DESCRIBED = [
    ("get_ride", "Book a cab for any destination", "write"),
    ("get_ride", "Get the details of a ride that was booked.", "read"),
    ("get_ride", "Call a taxi to the station", "write"),
    ("get_rates", "Calls an external API for today's rates.", "read"),
    ("check_in_guest", "Checks the guest in.", "write"),
    ("ship_locator", "Track a vessel by its number.", "read"),
    ("get_nurse", "Connects the caller with the nurse on duty.", "handoff"),
    ("get_slot", "Finds a free slot and reserves it for the patient.", "write"),
    ("roadside", "Use this tool to dispatch a tow truck.", "write"),
    ("kb", "Searches the knowledge base, orders and returns.", "read"),
    ("weather", "Returns the forecast for a city.", "read"),
    ("get_quote", "Creates a price estimate for a move.", "read"),
    ("get_page", "Sends a request to fetch a page.", "read"),
    ("get_orders", "Order history of a customer.", "read"),
    ("refund_order", "Gets the caller their money back.", "write"),
    ("return_items", "Returns delivered items of an order.", "write"),
    ("upgrade_paths", "Lists the plans that a customer can move to.", "read"),
    ("run_sql", "Runs a statement. Read-only.", "read"),
    ("ring_desk", "Transfers the caller to the front desk.", "handoff"),
    ("payout", "Transfers money to the sales team.", "write"),
    ("transfer_to_brokerage", "Moves cash into the brokerage account.", "write"),
    ("transfer_to_claims", "Handoff to the claims agent to handle the request.", "handoff"),
    ("microchip", "This tool is used to register a microchip.", "write"),
    ("connect_nurse", "Puts the caller through to the duty nurse.", "handoff"),
    ("wrap_up", "Say goodbye and end the call.", "hang_up"),
]


@pytest.mark.parametrize("effect", NAMES)
def test_by_name(effect):
    guessed = {name: ToolEffects().effect(name) for name in NAMES[effect].split()}
    assert guessed == dict.fromkeys(guessed, effect)


@pytest.mark.parametrize(("name", "description", "effect"), DESCRIBED)
def test_by_description(name, description, effect):
    assert ToolEffects(schemas=[ToolSchema(name, description)]).effect(name) == effect


@pytest.mark.parametrize(
    ("arguments", "effect"),
    [(["sku", "quantity"], "write"), (["amount"], "write"), (["reason", "user_id"], "handoff")],
)
def test_arguments_tell_what_is_transferred(arguments, effect):
    schema = ToolSchema("transfer_to_depot", "", {"properties": dict.fromkeys(arguments, True)})
    assert ToolEffects(schemas=[schema]).effect(schema.name) == effect


def test_annotations_outweigh_a_name_unless_they_are_a_servers_defaults():
    def guess(name, **hints):
        return tuple(ToolEffects(schemas=[ToolSchema(name, annotations=hints)]).decide(name))

    assert guess("create_report", readOnlyHint=True) == ("read", "annotations")
    assert guess("get_ride", destructiveHint=True) == ("write", "annotations")
    assert guess("transfer_to_human", readOnlyHint=False) == ("handoff", "name")
    defaults = {"destructiveHint": True, "idempotentHint": False, "openWorldHint": True}
    assert guess("get_ride", readOnlyHint=False, **defaults) == ("read", "name")
