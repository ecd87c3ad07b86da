"""An internet provider's chat agent, as it runs in production. It doesn't know about tracetwin."""

import os
from copy import deepcopy

from backend import PLANS, TODAY, Backend, BackendError
from pydantic_ai import Agent, RunContext, ToolFailed
from pydantic_ai.capabilities import Hooks
from stand_in import stand_in

PROMPT = f"""You are the support agent of Larkline, an internet provider. Today is {TODAY}.
Verify the customer by account number and zip code before you help with their account.
Take prices from list_plans. Get a yes before you change anything.
An overdue account can't change plan. You may give one credit, of up to $25.
If a credit times out, look for it on the bills before you try again.
Check for an outage before you book an engineer, and book none during one.
Tell the customer the exit fee before you cancel. Hand over anyone who asks for a person."""

Context = RunContext[Backend]
hooks = Hooks()


@hooks.on.tool_execute_error
def tell_the_model(context: Context, *, error: Exception, **call: object) -> None:
    raise ToolFailed(str(error)) if isinstance(error, BackendError) else error


agent = Agent(
    os.environ.get("BROADBAND_MODEL") or stand_in(os.environ.get("FAULTS", "").split(",")),
    deps_type=Backend,
    instructions=PROMPT,
    capabilities=[hooks],
)


@agent.tool
def verify_customer(context: Context, account_number: str, zip_code: str) -> dict:
    """Check a zip code against the account's."""
    return {"verified": context.deps.find(account_number)["zip_code"] == zip_code}


@agent.tool
def get_account(context: Context, account_number: str) -> dict:
    """Get an account's holder, plan and status."""
    return dict(context.deps.find(account_number))


@agent.tool
def get_bills(context: Context, account_number: str) -> dict:
    """Get an account's bills, newest first, and its credits."""
    context.deps.find(account_number)
    return deepcopy({"bills": context.deps.bills, "credits": context.deps.credits})


@agent.tool_plain
def list_plans() -> list[dict]:
    """List the plans on sale, with today's prices."""
    return PLANS


@agent.tool
def change_plan(context: Context, account_number: str, plan_id: str) -> dict:
    """Move an account to another plan."""
    return context.deps.change_plan(account_number, plan_id)


@agent.tool
def give_credit(context: Context, account_number: str, amount: float) -> dict:
    """Add a credit, in dollars, to the next bill."""
    return context.deps.give_credit(account_number, amount)


@agent.tool
def check_outage(context: Context, zip_code: str) -> dict:
    """Check whether the network is down in an area."""
    return {
        "zip_code": zip_code,
        "outage": bool(context.deps.outage),
        **(context.deps.outage or {}),
    }


@agent.tool
def list_visit_slots(context: Context, zip_code: str) -> list[dict]:
    """List the times at which an engineer is free."""
    return list(context.deps.slots)


@agent.tool
def book_visit(context: Context, account_number: str, slot_id: str) -> dict:
    """Book an engineer's visit."""
    return context.deps.book_visit(account_number, slot_id)


@agent.tool
def get_exit_fee(context: Context, account_number: str) -> dict:
    """Get what it would cost to cancel today."""
    context.deps.find(account_number)
    return {"account_number": account_number, "exit_fee": context.deps.exit_fee}


@agent.tool
def cancel_service(context: Context, account_number: str) -> dict:
    """Cancel an account's service."""
    return context.deps.cancel(account_number)


@agent.tool_plain
def transfer_to_human(reason: str) -> dict:
    """Hand the chat over to a person."""
    return {"status": "transferred"}
