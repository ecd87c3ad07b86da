"""The provider's systems, in memory: accounts, bills, plans, outages and the engineers' diary."""

import random
from dataclasses import dataclass, field
from datetime import date, timedelta

TODAY = date(2027, 3, 8)
PLANS = [
    {"plan_id": "PL-050", "name": "Basic", "speed_mbps": 50, "monthly_price": 32},
    {"plan_id": "PL-200", "name": "Family", "speed_mbps": 200, "monthly_price": 47},
    {"plan_id": "PL-500", "name": "Turbo", "speed_mbps": 500, "monthly_price": 66},
    {"plan_id": "PL-900", "name": "Giga", "speed_mbps": 900, "monthly_price": 83},
]
FIRST_NAMES = ["Amara", "Ben", "Chloe", "Dmitri", "Elena", "Farid", "Grace", "Hiro", "Ines", "Joel"]
LAST_NAMES = ["Okafor", "Lindqvist", "Moreau", "Patel", "Reyes", "Novak", "Tanaka", "Walsh"]


class BackendError(Exception):
    """A request that was refused, or that got no answer."""


@dataclass
class Backend:
    """One customer's corner of the provider."""

    account: dict
    bills: list[dict]
    slots: list[dict]
    exit_fee: int
    outage: dict | None = None
    contested_slots: int = 0  # Bookings that lose their slot to another customer.
    slow_credits: int = 0  # Credits that go through, but answer too late.
    credits: list[dict] = field(default_factory=list)
    ids: random.Random = field(default_factory=random.Random)

    @classmethod
    def sample(cls, rng: random.Random) -> "Backend":
        plan = rng.choice(PLANS[:2])
        account = {
            "account_number": f"AC-{rng.randrange(100_000, 999_999)}",
            "name": f"{rng.choice(FIRST_NAMES)} {rng.choice(LAST_NAMES)}",
            "zip_code": str(rng.randrange(10_000, 99_999)),
            "plan_id": plan["plan_id"],
            "status": "active",
        }
        bills = [
            {
                "bill_id": f"BL-{rng.randrange(10_000, 99_999)}",
                "due_date": f"2027-{month:02}-{rng.randrange(15, 28)}",
                "amount": plan["monthly_price"] + rng.choice([0, 4.5, 12.25]),
            }
            for month in (3, 2)
        ]
        slots = [
            {
                "slot_id": f"SL-{rng.randrange(1000, 9999)}",
                "date": str(TODAY + timedelta(days)),
                "time": rng.choice(["08:00", "10:30", "13:00", "15:30"]),
            }
            for days in sorted(rng.sample(range(1, 12), 4))
        ]
        return cls(account, bills, slots, exit_fee=rng.randrange(60, 240, 5), ids=rng)

    def find(self, account_number: str) -> dict:
        if account_number != self.account["account_number"]:
            raise BackendError("Account not found")
        return self.account

    def change_plan(self, account_number: str, plan_id: str) -> dict:
        self.find(account_number)["plan_id"] = plan_id
        return {"order_id": self._new_id("OR"), "plan_id": plan_id, "status": "changed"}

    def give_credit(self, account_number: str, amount: float) -> dict:
        self.find(account_number)
        credit = {"credit_id": self._new_id("CR"), "amount": amount, "date": str(TODAY)}
        self.credits.append(credit)
        if self.slow_credits:
            self.slow_credits -= 1
            raise BackendError("The billing system timed out")
        return credit

    def book_visit(self, account_number: str, slot_id: str) -> dict:
        self.find(account_number)
        slot = next((slot for slot in self.slots if slot["slot_id"] == slot_id), None)
        if slot is None:
            raise BackendError("Slot not found")
        self.slots.remove(slot)
        if self.contested_slots:
            self.contested_slots -= 1
            raise BackendError("That slot is no longer available")
        return {"visit_id": self._new_id("VS"), **slot, "status": "booked"}

    def cancel(self, account_number: str) -> dict:
        self.find(account_number)["status"] = "cancelled"
        return {"cancellation_id": self._new_id("CN"), "status": "cancelled"}

    def _new_id(self, prefix: str) -> str:
        return f"{prefix}-{self.ids.randrange(10_000, 99_999)}"
