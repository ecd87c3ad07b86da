"""Invented callers for the sample agent, each with their own errand and way of putting it."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

from opentelemetry import trace

from tracetwin.demo.agent import Agent
from tracetwin.demo.backend import Backend

_LOSSES = (
    "I was rear-ended at a red light",
    "someone backed into my car",
    "I hit a deer",
    "a stone cracked my windshield",
    "hail dented the whole roof",
    "my car was stolen",
)
_DAYS = ("this morning", "yesterday", "last night", "last Tuesday", "last Friday")
_STREETS = ("Alder Street", "Quarry Road", "Juniper Avenue", "Mill Road")
_INJURIES = ("No, nobody was hurt.", "No, we're all fine.", "No.", "Yes, I hurt my neck.")
_AGREEMENTS = ("Yes, please.", "Yes, go ahead.", "Yes, that's correct.", "Sure.")
_DISTRACTIONS = ("Hold on, let me look.", "Sorry, could you say that again?")
_MAX_TURNS = 20


@dataclass
class SimulatedClock:
    """Every reading takes a moment, so that spans last and follow one another."""

    time: datetime
    chance: random.Random

    def __call__(self) -> datetime:
        self.time += timedelta(milliseconds=self.chance.randint(20, 250))
        return self.time


class Traffic:
    def __init__(self, tracer: trace.Tracer, seed: int = 0) -> None:
        self._tracer, self._chance = tracer, random.Random(seed)
        self._backend = Backend(timeout_rate=0.05, seed=seed)

    def call(self, release: str, started_at: datetime) -> None:
        """One whole call to a release of the agent."""
        chance = self._chance
        policy_number = chance.choice(list(self._backend.world["policies"]))
        labels = {
            "session.id": f"call-{chance.getrandbits(48):012x}",
            "user.id": f"customer-{policy_number[4:]}",
        }
        clock = SimulatedClock(started_at, chance)
        agent = Agent(release, self._backend, self._tracer, clock, labels)
        text, answers = self._errand(policy_number)
        patience = chance.randint(1, 3) if chance.random() < 0.04 else _MAX_TURNS
        for _ in range(patience):
            question = (agent.respond(text) or "").rpartition(". ")[2].lower()
            if not question.endswith("?"):
                return
            clock.time += timedelta(seconds=chance.uniform(2, 5))
            fitting = (answer for cue, answer in answers.items() if cue in question)
            text = next(fitting, "No, that's all. Thanks.")
            if chance.random() < 0.06:
                text = chance.choice(_DISTRACTIONS)

    def _errand(self, policy_number: str) -> tuple[str, dict[str, str]]:
        """How the caller opens, and what they answer to a question that holds each cue."""
        chance = self._chance
        loss, day = chance.choice(_LOSSES), chance.choice(_DAYS)
        my_policy = chance.choice(("My policy number is {}.", "The policy is {}."))
        my_policy = my_policy.format(policy_number)
        openings = [
            f"Hi, {loss} {day}.",
            f"Hello, I need to file a claim: {loss}.",
            "Hi, I'd like to report a claim.",
            f"Hi, {loss} {day}, and I need a tow.",
            "Hello, my car broke down and I need a tow.",
        ]
        weights = [5, 4, 3, 1, 1]
        answers = {
            "policy number": my_policy,
            "what happened": f"Well, {loss}.",
            "which day": f"It happened {day}.",
            "hurt": chance.choice(_INJURIES),
            "shall i": chance.choice(_AGREEMENTS),
            "where": f"It's at {chance.randint(2, 900)} {chance.choice(_STREETS)}.",
        }
        for claim_id, claim in self._backend.world["claims"].items():
            if claim["policy_number"] == policy_number:
                answers["claim number"] = f"The claim number is {claim_id}."
                openings.append("Hi, could I get an update on my claim?")
                weights.append(5)
                break
        [opening] = chance.choices(openings, weights)
        return f"{opening} {my_policy}" if chance.random() < 0.4 else opening, answers
