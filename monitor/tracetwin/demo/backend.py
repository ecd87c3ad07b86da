"""The insurer's systems: invented records, and the tools that read and change them."""

import random
from typing import Any

from tracetwin.replay import ToolError, tool

BackendRecord = dict[str, Any]

FIRST_NAMES = ("Amara", "Bao", "Carmen", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Ines", "Zoë")
LAST_NAMES = ("Abara", "Brandt", "Costa", "Duval", "Eklund", "Fontaine", "Gupta", "Holloway")
STREETS = ("Alder Street", "Quarry Road", "Juniper Avenue", "Mill Road")
_VEHICLES = ("hatchback", "sedan", "pickup", "minivan", "coupe")


def sample_world(policies: int = 400) -> dict[str, dict[str, BackendRecord]]:
    """The same tables every time."""
    chance = random.Random(0)
    world: dict[str, dict[str, BackendRecord]] = {"policies": {}, "claims": {}}
    for number in chance.sample(range(100_000, 1_000_000), policies):
        policy_number = f"POL-{number}"
        world["policies"][policy_number] = {
            "policy_number": policy_number,
            "holder": f"{chance.choice(FIRST_NAMES)} {chance.choice(LAST_NAMES)}",
            "vehicle": chance.choice(_VEHICLES),
            "status": "lapsed" if chance.random() < 0.06 else "active",
            "roadside": chance.random() < 0.7,
            "deductible": chance.choice((250, 500, 1000)),
        }
        if chance.random() < 0.4:
            claim_id = f"CLM-{40_000 + len(world['claims'])}"
            world["claims"][claim_id] = {
                "claim_id": claim_id,
                "policy_number": policy_number,
                "loss_type": chance.choice(("collision", "glass", "weather")),
                "status": chance.choice(("open", "in review", "approved")),
            }
    for policy in world["policies"].values():
        policy["rental"] = chance.random() < 0.7
        policy["address"] = f"{chance.randint(2, 900)} {chance.choice(STREETS)}"
    return world


class Backend:
    """In a replay, `@tool` sends each call to the twin, and none of this runs."""

    def __init__(self, timeout_rate: float = 0.0, seed: int = 0) -> None:
        self.world = sample_world()
        self._timeout_rate, self._chance = timeout_rate, random.Random(seed)

    @tool
    def lookup_policy(self, policy_number: str) -> BackendRecord:
        """Find a policy, with its holder, status and cover."""
        if self._chance.random() < self._timeout_rate:
            raise ToolError("the policy service timed out")
        return self._find("policies", policy_number)

    @tool
    def file_fnol_claim(
        self, policy_number: str, loss_type: str, loss_date: str, injuries: bool
    ) -> BackendRecord:
        """File a first notice of loss."""
        self._find("policies", policy_number)
        claim_id = f"CLM-{40_000 + len(self.world['claims'])}"
        self.world["claims"][claim_id] = {
            "claim_id": claim_id,
            "policy_number": policy_number,
            "loss_type": loss_type,
            "loss_date": loss_date,
            "injuries": injuries,
            "status": "open",
        }
        return self._find("claims", claim_id)

    @tool
    def get_claim(self, claim_id: str) -> BackendRecord:
        """Find a claim, with its status."""
        return self._find("claims", claim_id)

    @tool
    def dispatch_tow(self, policy_number: str, location: str) -> BackendRecord:
        """Send a tow truck."""
        self._find("policies", policy_number)
        return {"policy_number": policy_number, "location": location, "status": "dispatched"}

    @tool
    def book_rental(self, policy_number: str, days: int) -> BackendRecord:
        """Book a rental car."""
        self._find("policies", policy_number)
        return {"policy_number": policy_number, "days": days, "status": "booked"}

    @tool
    def update_address(self, policy_number: str, address: str) -> BackendRecord:
        """Change the address on a policy."""
        return self._change(policy_number, address=address)

    @tool
    def add_driver(self, policy_number: str, name: str) -> BackendRecord:
        """Name a second driver on a policy."""
        return self._change(policy_number, second_driver_name=name)

    @tool
    def pay_premium(self, policy_number: str, amount: int) -> BackendRecord:
        """Charge the card on file."""
        self._find("policies", policy_number)
        return {"policy_number": policy_number, "amount": amount, "status": "paid"}

    @tool
    def cancel_policy(self, policy_number: str) -> BackendRecord:
        """End a policy."""
        return self._change(policy_number, status="cancelled")

    @tool
    def transfer_to_human(self) -> BackendRecord:
        """Put the caller through to a person."""
        return {"status": "transferred"}

    def _change(self, policy_number: str, **fields: str) -> BackendRecord:
        self.world["policies"][policy_number] = self._find("policies", policy_number) | fields
        return self._find("policies", policy_number)

    def _find(self, table: str, key: str) -> BackendRecord:
        if key not in self.world[table]:
            raise ToolError("not found")
        return dict(self.world[table][key])


TOOLS = tuple(name for name in vars(Backend) if not name.startswith("_"))
