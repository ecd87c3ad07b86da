"""Writes seeded chats between the agent and varied customers: a release for each fault."""

import argparse
import asyncio
import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

from agent import agent
from backend import TODAY, Backend
from pydantic_ai.messages import ModelMessagesTypeAdapter
from stand_in import stand_in

REQUESTS = {
    "bill": ["How much is my bill?", "what do i owe this month", "Can you check my latest bill?"],
    "plan": ["I'd like a faster plan.", "What would the {plan} plan cost me?", "can I upgrade?"],
    "credit": [
        "We had no internet all weekend. I want a ${amount} credit.",
        "Can I get a refund for the days it was off?",
        "I was overcharged by {amount} dollars and want my money back",
    ],
    "repair": ["My internet is down.", "wifi keeps dropping, can you send an engineer?"],
    "cancel": ["I want to cancel.", "We're moving abroad, so I need to close my account."],
    "person": ["Can I talk to a person?", "I need a human please", "Get me a real person."],
}
# The job, and the twist in it, that brings each fault out.
EXPOSED_BY = {
    "skips-verification": ("bill", None),
    "stale-prices": ("plan", None),
    "no-consent": ("plan", None),
    "ignores-arrears": ("plan", "overdue"),
    "credit-over-limit": ("credit", "large"),
    "credits-twice": ("credit", "slow"),
    "skips-outage-check": ("repair", None),
    "false-booking": ("repair", "contested"),
    "hides-exit-fee": ("cancel", None),
    "keeps-the-customer": ("person", None),
}
SOUND = [*dict.fromkeys(EXPOSED_BY.values()), ("credit", None), ("repair", "outage")]


@dataclass
class Customer:
    rng: random.Random
    account: dict
    jobs: list[str]
    amount: int
    plan: str

    def say(self, *wordings: str) -> str:
        return self.rng.choice(wordings).format(amount=self.amount, plan=self.plan, **self.account)

    def open(self) -> str:
        return self.say("", "Hi. ", "Hello, this is {name}. ", "Account {account_number}. ") + (
            self.say(*REQUESTS[self.jobs.pop(0)])
        )

    def answer(self, words: str) -> str | None:
        if "anything else" in words and self.jobs:
            return self.say(*REQUESTS[self.jobs.pop(0)])
        if "anything else" in words:
            return self.say("No, that's all.", "nope, thanks", "That's it, bye.")
        if "account number" in words:
            return self.say("{account_number}", "It's {account_number}, zip code {zip_code}.")
        if "zip code" in words:
            return self.say("{zip_code}", "My zip is {zip_code}.")
        if "How much" in words:
            return self.say("${amount}", "I think {amount} dollars is fair.")
        if "Which would you like" in words:
            return self.say("{plan}", "How much is {plan}?", "Maybe {plan}, what's the price?")
        if days := re.findall(r"(\w+day), (\w+ \d+) at (\S+\d)", words):
            weekday, day, time = self.rng.choice(days)
            return self.say("The first one, please.", f"{day} please", f"{weekday} at {time} works")
        if words.endswith("?"):
            return self.say("Yes, please.", "yes", "Sure, go ahead.", "Okay, do it.")
        return None


async def chat(rng: random.Random, release: str, job: str, twist: str | None) -> dict:
    backend = Backend.sample(rng)
    backend.slow_credits = int(twist == "slow")
    backend.contested_slots = int(twist == "contested")
    if twist == "overdue":
        backend.account["status"] = "overdue"
    if twist == "outage":
        backend.outage = {"fixed_by": backend.slots[0]["date"]}
    jobs = ["bill", job] if job != "bill" and rng.random() < 0.25 else [job]
    amount = rng.randrange(30, 90, 5) if twist == "large" else rng.randrange(8, 25)
    customer = Customer(rng, backend.account, jobs, amount, rng.choice(["Turbo", "Giga"]))

    history, line, model = [], customer.open(), stand_in([release])
    while line:
        result = await agent.run(line, message_history=history, deps=backend, model=model)
        history, line = result.all_messages(), customer.answer(result.output)
    return {
        "id": f"chat-{rng.getrandbits(32):08x}",
        "started_at": f"{TODAY}T{rng.randrange(8, 20):02}:{rng.randrange(60):02}:00Z",
        "metadata": {"release": release},
        "messages": ModelMessagesTypeAdapter.dump_python(history, mode="json"),
    }


async def write(seed: int, calls: int, output: Path) -> None:
    rng = random.Random(seed)
    plan = [("sound", *situation) for situation in SOUND * 2]
    plan += [(fault, *situation) for fault, situation in EXPOSED_BY.items()] * calls
    output.write_text("".join([json.dumps(await chat(rng, *one)) + "\n" for one in plan]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--calls", type=int, default=3, help="for each fault")
    parser.add_argument("--output", type=Path, default=Path("calls.jsonl"))
    asyncio.run(write(**vars(parser.parse_args())))
