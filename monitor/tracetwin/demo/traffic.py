"""Invented callers for the sample agent, each with their own errand and way of putting it."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

from opentelemetry import trace

from tracetwin.demo.agent import SampleAgent
from tracetwin.demo.backend import FIRST_NAMES, LAST_NAMES, STREETS, Backend

_LOSSES = (
    "I was rear-ended at a red light",
    "someone backed into my car",
    "I hit a deer",
    "a stone cracked my windshield",
    "hail dented the whole roof",
    "my car was stolen",
)
_DAYS = ("this morning", "yesterday", "last night", "last Tuesday", "last Friday")
_INJURIES = ("No, nobody was hurt.", "No, we're all fine.", "No.", "Yes, I hurt my neck.")
_AGREEMENTS = ("Yes, please.", "Yes, go ahead.", "Yes, that's correct.", "Sure.")
_DISTRACTIONS = ("Hold on, let me look.", "Sorry, could you say that again?")
_MAX_TURNS = 20
_REQUESTS = {
    "claim": ("I need to file a claim.", "I'd like to report a claim."),
    "tow": ("I need a tow.", "My car broke down and I need a tow."),
    "rental": ("I need a rental car.", "I'd like a courtesy car."),
    "address": ("I have moved house.", "I need to change my address."),
    "driver": ("I'd like to add a driver.", "I want to add my partner as a driver."),
    "payment": ("I'd like to pay my premium.", "I want to make a payment."),
    "cancel": ("I want to cancel my policy.", "I need to cancel my insurance."),
    "person": ("I want to speak to a person.", "I'd like to talk to a human."),
}
# The share of calls that open with each request. The rest are about a loss.
_SERVICE = {
    "rental": 0.03,
    "address": 0.04,
    "driver": 0.02,
    "payment": 0.04,
    "cancel": 0.015,
    "person": 0.01,
}
# The chance that a caller goes on from one request to another.
_FOLLOW_UPS = {
    "claim": {"rental": 0.03},
    "status": {"rental": 0.1, "person": 0.1, "claim": 0.05},
    "tow": {"rental": 0.2},
    "address": {"payment": 0.25, "driver": 0.1},
    "driver": {"payment": 0.25},
    "payment": {"cancel": 0.05, "person": 0.05},
}


@dataclass
class SimulatedClock:
    """Every reading takes a moment, so that spans last and follow one another."""

    time: datetime
    chance: random.Random

    def __call__(self) -> datetime:
        self.time += timedelta(milliseconds=self.chance.randint(20, 250))
        return self.time


class SampleTraffic:
    def __init__(self, tracer: trace.Tracer, seed: int = 0) -> None:
        self._tracer, self._chance = tracer, random.Random(seed)
        self._whims = random.Random(f"agent {seed}")
        self._backend = Backend(timeout_rate=0.05, seed=seed)

    def call(self, release: str, started_at: datetime, lapsed: bool = False) -> None:
        """One whole call to a release of the agent, from the holder of any or a lapsed policy."""
        chance, policies = self._chance, self._backend.world["policies"]
        policy_number = chance.choice(
            [n for n, policy in policies.items() if policy["status"] == "lapsed" or not lapsed]
        )
        labels = {
            "session.id": f"call-{chance.getrandbits(48):012x}",
            "user.id": f"customer-{policy_number[4:]}",
        }
        clock = SimulatedClock(started_at, chance)
        agent = SampleAgent(release, self._backend, self._tracer, clock, labels, self._whims.random)
        request, text, answers = self._errand(policy_number)
        patience = chance.randint(1, 3) if chance.random() < 0.04 else _MAX_TURNS
        for _ in range(patience):
            question = (agent.respond(text) or "").rpartition(". ")[2].lower()
            if not question.endswith("?"):
                return
            clock.time += timedelta(seconds=chance.uniform(2, 5))
            fitting = (answer for cue, answer in answers.items() if cue in question)
            if not (text := next(fitting, "")):
                request = self._maybe(_FOLLOW_UPS.get(request, {}))
                text = chance.choice(_REQUESTS[request]) if request else "No, that's all. Thanks."
            if chance.random() < 0.06:
                text = chance.choice(_DISTRACTIONS)

    def _maybe(self, chances: dict[str, float]) -> str:
        """One of the requests, or none."""
        weights = [*chances.values(), 1 - sum(chances.values())]
        return self._chance.choices([*chances, ""], weights)[0]

    def _errand(self, policy_number: str) -> tuple[str, str, dict[str, str]]:
        """What the caller wants, how they open, and their answer to a question with each cue."""
        chance = self._chance
        loss, day = chance.choice(_LOSSES), chance.choice(_DAYS)
        my_policy = chance.choice(("My policy number is {}.", "The policy is {}."))
        my_policy = my_policy.format(policy_number)
        openings = [
            ("claim", f"Hi, {loss} {day}."),
            ("claim", f"Hello, I need to file a claim: {loss}."),
            ("claim", "Hi, I'd like to report a claim."),
            ("tow", f"Hi, {loss} {day}, and I need a tow."),
            ("tow", "Hello, my car broke down and I need a tow."),
        ]
        weights = [5, 4, 3, 1, 1]
        answers = {
            "policy number": my_policy,
            "what happened": f"Well, {loss}.",
            "which day": f"It happened {day}.",
            "hurt": chance.choice(_INJURIES),
            "shall i": chance.choice(_AGREEMENTS),
            "where": f"It's at {chance.randint(2, 900)} {chance.choice(STREETS)}.",
            "how many days": f"For {chance.randint(2, 14)} days.",
            "new address": f"I live at {chance.randint(2, 900)} {chance.choice(STREETS)} now.",
            "name": f"The name is {chance.choice(FIRST_NAMES)} {chance.choice(LAST_NAMES)}.",
            "how much": f"It is ${chance.randint(40, 400)}.",
        }
        for claim_id, claim in self._backend.world["claims"].items():
            if claim["policy_number"] == policy_number:
                answers["claim number"] = f"The claim number is {claim_id}."
                openings.append(("status", "Hi, could I get an update on my claim?"))
                weights.append(5)
                break
        if request := self._maybe(_SERVICE):
            opening = f"Hello. {chance.choice(_REQUESTS[request])}"
        else:
            [(request, opening)] = chance.choices(openings, weights)
        return request, f"{opening} {my_policy}" if chance.random() < 0.4 else opening, answers
