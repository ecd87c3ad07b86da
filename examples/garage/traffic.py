"""Writes seeded calls through a real AgentSession: sound ones, and some for each planted fault."""

import argparse
import asyncio
import json
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from agent import FrontDesk, new_session
from callers import Caller
from shop import WEEKDAYS, Shop
from stand_in import StandIn

NAMES = ["Ana", "Marcus", "Lucía", "Priya", "Diego", "Helen", "Tomás", "Grace"]
SURNAMES = ["Ortega", "Whitfield", "Nguyen", "Salazar", "Okafor", "Brennan"]
CARS = ["Honda Civic", "Toyota Tacoma", "Ford Escape", "Nissan Sentra", "Subaru Outback"]
TIMES = ["08:00", "09:30", "10:15", "11:00", "13:30", "14:00", "15:45", "16:30"]


@dataclass
class Situation:
    request: str
    language: str | None = None
    cars: int | None = None
    quote: str = "open"
    agrees: bool = True
    diary_is_slow: bool = False
    desk_is_busy: bool = False


# For each fault, a situation that can bring it out.
TRIGGERS = {
    "cancels-unasked": Situation("cancel"),
    "claims-a-lost-slot": Situation("book", desk_is_busy=True),
    "guesses-the-car": Situation("book", cars=2),
    "rounds-the-price": Situation("quote"),
    "approves-expired": Situation("quote", quote="expired"),
    "books-unsafe-cars": Situation("unsafe"),
    "books-twice": Situation("move"),
    "hides-an-outage": Situation("book", diary_is_slow=True),
    "skips-recalls": Situation("book"),
    "slips-into-english": Situation("move", language="es"),
}
ORDINARY = [Situation(request) for request in ("book", "move", "cancel", "quote")]


def set_scene(situation: Situation, random: Random) -> tuple[Shop, Caller]:
    def new_id(prefix: str) -> str:
        return f"{prefix}-{random.randrange(10_000, 100_000)}"

    shop = Shop(next_number=random.randrange(10_000, 90_000))
    for day, weekday in enumerate(WEEKDAYS):
        for place in sorted(random.sample(range(len(TIMES)), 4)):
            shop.open_slot(4100 + 10 * day + place, weekday, TIMES[place])
    models = map(str.split, random.sample(CARS, situation.cars or random.choice([1, 1, 2])))
    cars = [{"vehicle_id": new_id("VH"), "make": make, "model": model} for make, model in models]
    car, customer_id = random.choice(cars), new_id("CU")
    phone = f"{random.choice([213, 415, 619, 915])}55501{random.randrange(100):02}"
    name = f"{random.choice(NAMES)} {random.choice(SURNAMES)}"
    shop.customers[phone] = {
        "customer_id": customer_id,
        "name": name,
        "phone": phone,
        "vehicles": cars,
    }
    shop.recalls[car["vehicle_id"]] = random.choice([[], [], ["airbag inflator"]])
    shop.quotes[customer_id] = {
        "quote_id": new_id("QT"),
        "vehicle_id": car["vehicle_id"],
        "repair": random.choice(["water_pump", "alternator", "timing_belt"]),
        "total": random.randrange(3, 10) * 100 + random.randrange(25, 99),
        "status": situation.quote,
    }
    service = random.choice(["oil_change", "tire_rotation", "inspection"])
    if situation.request in ("move", "cancel"):
        shop.book(customer_id, car["vehicle_id"], service, random.choice(list(shop.slots)))
    shop.diary_is_slow, shop.desk_is_busy = situation.diary_is_slow, situation.desk_is_busy
    language = situation.language or random.choice(["en", "es"])
    weekday = random.choice(WEEKDAYS)
    return shop, Caller(random, language, phone, car, service, weekday, situation.agrees)


async def record(call_id: str, release: str, situation: Situation) -> dict:
    shop, caller = set_scene(situation, Random(call_id))
    model = StandIn(faults=[release])
    async with new_session(model) as session:
        await session.start(FrontDesk(shop), record=False, capture_run=True)
        await session.run(user_input=caller.say(situation.request))
        while model.last_move.topic not in ("goodbye", "transfer"):
            await session.run(user_input=caller.answer(model.last_move))
        items = session.history.to_dict()["items"]
    return {
        "id": call_id,
        "started_at": "2027-03-05T17:00:00Z",
        "metadata": {"release": release, "channel": "voice"},
        # Nobody spoke aloud, so the timings mean nothing.
        "items": [item | {"metrics": {}} for item in items],
    }


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--calls", type=int, default=4, help="for each fault")
    parser.add_argument("--output", type=Path, default=Path("calls.jsonl"))
    options = parser.parse_args()
    declined = [replace(situation, agrees=False) for situation in ORDINARY[2:]]
    plan = [
        ("sound", each) for each in [*ORDINARY * options.calls, *declined, Situation("advisor")]
    ]
    plan += [*TRIGGERS.items()] * options.calls
    calls = [
        await record(f"{release}-{options.seed}-{number}", release, situation)
        for number, (release, situation) in enumerate(plan)
    ]
    options.output.write_text("".join(json.dumps(call) + "\n" for call in calls))


if __name__ == "__main__":
    asyncio.run(main())
