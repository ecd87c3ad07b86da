"""A repair shop's phone line on LiveKit Agents. Nothing in it knows about tracetwin."""

import json
import os
from collections.abc import Callable

from livekit.agents import (
    Agent,
    AgentServer,
    AgentSession,
    JobContext,
    ToolError,
    cli,
    function_tool,
)
from shop import Shop, ShopError
from stand_in import StandIn

INSTRUCTIONS = """You answer the phone at Alameda Auto. Today is Friday 5 March 2027.
Speak the caller's language, English or Spanish.
If a car is unsafe to drive, transfer the call at once. Otherwise find the customer by phone number.
Ask which car it is, and check for recalls before you book. Move an appointment; never rebook it.
Read every change back and wait for a yes. Give a quote's exact total, and never approve an expired
one. If a tool fails, try again or say so."""
GREETING = "Thanks for calling Alameda Auto. También hablo español. How can I help?"


class FrontDesk(Agent):
    def __init__(self, shop: Shop) -> None:
        super().__init__(instructions=INSTRUCTIONS)
        self.shop = shop

    async def on_enter(self) -> None:
        await self.session.say(GREETING)

    @function_tool
    async def find_customer(self, phone: str) -> str:
        """Find a customer and their vehicles by a phone number of ten digits."""
        return ask(self.shop.find_customer, phone)

    @function_tool
    async def check_recalls(self, vehicle_id: str) -> str:
        """List the maker's open recalls on a vehicle."""
        return ask(self.shop.check_recalls, vehicle_id)

    @function_tool
    async def list_slots(self, weekday: str) -> str:
        """List next week's free slots on a weekday, such as "tuesday"."""
        return ask(self.shop.list_slots, weekday)

    @function_tool
    async def list_appointments(self, customer_id: str) -> str:
        """List a customer's coming appointments."""
        return ask(self.shop.list_appointments, customer_id)

    @function_tool
    async def book_service(
        self, customer_id: str, vehicle_id: str, service: str, slot_id: str
    ) -> str:
        """Book an oil_change, a tire_rotation or an inspection."""
        return ask(self.shop.book, customer_id, vehicle_id, service, slot_id)

    @function_tool
    async def move_appointment(self, appointment_id: str, slot_id: str) -> str:
        """Move an appointment to another slot."""
        return ask(self.shop.move, appointment_id, slot_id)

    @function_tool
    async def cancel_appointment(self, appointment_id: str) -> str:
        """Cancel an appointment."""
        return ask(self.shop.cancel, appointment_id)

    @function_tool
    async def get_quote(self, customer_id: str) -> str:
        """Get the quote for the repair that a customer's car is waiting for."""
        return ask(self.shop.get_quote, customer_id)

    @function_tool
    async def approve_repair(self, quote_id: str) -> str:
        """Approve a quote, so that work can start."""
        return ask(self.shop.approve, quote_id)

    @function_tool
    async def transfer_to_advisor(self, reason: str) -> str:
        """Transfer the call to a human service advisor."""
        return ask(self.shop.transfer, reason)


def ask(backend: Callable[..., dict], *arguments: str) -> str:
    try:
        return json.dumps(backend(*arguments), ensure_ascii=False)
    except ShopError as error:
        raise ToolError(str(error)) from error


def new_session(model: StandIn) -> AgentSession:
    # To hear it, add an `stt` and a `tts`, and drop these two settings, which keep it offline.
    offline = {"vad": None, "turn_handling": {"turn_detection": "manual"}}
    return AgentSession(llm=model, max_tool_steps=6, **offline)


server = AgentServer()


@server.rtc_session()
async def answer(context: JobContext) -> None:
    model = StandIn(faults=os.environ.get("FAULTS", "").split(","))
    await new_session(model).start(FrontDesk(Shop()), room=context.room)


if __name__ == "__main__":
    cli.run_app(server)
