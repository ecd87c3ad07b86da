"""The insurer's systems: invented records, and the tools that read and change them."""

import random
from typing import Any

from tracetwin.replay import ToolError, tool

Record = dict[str, Any]

_FIRST_NAMES = ("Amara", "Bao", "Carmen", "Dmitri", "Elif", "Farid", "Greta", "Hiro", "Ines", "Zoë")
_LAST_NAMES = ("Abara", "Brandt", "Costa", "Duval", "Eklund", "Fontaine", "Gupta", "Holloway")
_VEHICLES = ("hatchback", "sedan", "pickup", "minivan", "coupe")


def sample_world(policies: int = 400) -> dict[str, dict[str, Record]]:
    """The same tables every time."""
    chance = random.Random(0)
    world: dict[str, dict[str, Record]] = {"policies": {}, "claims": {}}
    for number in chance.sample(range(100_000, 1_000_000), policies):
        policy_number = f"POL-{number}"
        world["policies"][policy_number] = {
            "policy_number": policy_number,
            "holder": f"{chance.choice(_FIRST_NAMES)} {chance.choice(_LAST_NAMES)}",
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
    return world


class Backend:
    """In a replay, `@tool` sends each call to the twin, and none of this runs."""

    def __init__(self, timeout_rate: float = 0.0, seed: int = 0) -> None:
        self.world = sample_world()
        self._timeout_rate, self._chance = timeout_rate, random.Random(seed)

    @tool
    def lookup_policy(self, policy_number: str) -> Record:
        """Find a policy, with its holder, status and cover."""
        if self._chance.random() < self._timeout_rate:
            raise ToolError("the policy service timed out")
        return self._find("policies", policy_number)

    @tool
    def file_fnol_claim(
        self, policy_number: str, loss_type: str, loss_date: str, injuries: bool
    ) -> Record:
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
    def get_claim(self, claim_id: str) -> Record:
        """Find a claim, with its status."""
        return self._find("claims", claim_id)

    @tool
    def dispatch_tow(self, policy_number: str, location: str) -> Record:
        """Send a tow truck."""
        self._find("policies", policy_number)
        return {"policy_number": policy_number, "location": location, "status": "dispatched"}

    def _find(self, table: str, key: str) -> Record:
        if key not in self.world[table]:
            raise ToolError("not found")
        return dict(self.world[table][key])


TOOLS = ("lookup_policy", "file_fnol_claim", "get_claim", "dispatch_tow")
