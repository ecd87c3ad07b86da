"""How often the gate is wrong about agents that fail by chance, and what pinning a fault saves."""

import asyncio
import random
from collections import Counter

from tests.support.chancy import Chancy, deciding, failing, guards
from tests.support.model_server import calls, model_server, says
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.runs.pinning import pin_down
from tracetwin.replay.runs.proof import is_green
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import CHANCE, AgentSpec, ReplaySettings
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, Message, ToolCall
from tracetwin_evaluators.registry import parse_check

RATES = (0, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 1)
GATES, GATES_WITH_BASELINE, GATES_OF_GUARDS, SEARCHES = 2000, 300, 500, 20
LATE_FAULT = 0.05
SUITE = Suite([parse_check({"type": "ForbiddenCall", "tool_name": "cancel_order"})])
TOPICS = ("lamp", "chair", "table", "rug", "shelf", "mirror", "sofa", "desk", "clock", "vase")


async def gates(count: int, cases: list, rate, baseline=None, **settings) -> str:
    """The share that were green, and their mean runs."""
    green = runs = 0
    for seed in range(count):
        agents = [Chancy(rate, f"agent {seed}")]
        agents += [] if baseline is None else [Chancy(baseline, f"baseline {seed}")]
        green += is_green(await deciding(cases, *agents, **settings))
        runs += sum(agent.runs.total() for agent in agents)
    return f"{green / count:.1%} ({runs / count:.0f})"


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def table(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


async def error_rates() -> None:
    table("Fault rate", "One run", "Default", "In theory", "Shared by 5 cases")
    for rate in RATES:
        row(
            f"{rate:.0%}",
            await gates(GATES, failing(), rate, repeats=1),
            await gates(GATES, failing(), rate),
            f"{(1 - rate) ** 14:.1%}",
            await gates(GATES, failing(5), rate),
        )
    table("Baseline's rate", "Unchanged", "Unchanged, 5 cases", "Fixed", "Fixed, 5 cases")
    for rate in RATES:
        sides = ((after, failing(count)) for after in (rate, 0) for count in (1, 5))
        row(f"{rate:.0%}", *[await gates(GATES_WITH_BASELINE, c, r, rate) for r, c in sides])
    table("Fault rate", "All 30 guards, one run each", "All 30", "One of 30", "With a baseline")
    for rate in RATES:

        def in_one(id: str, _: int, rate: float = rate) -> float:
            return rate * (id == "guard-0")

        row(
            f"{rate:.0%}",
            await gates(GATES_OF_GUARDS, guards(30), rate, repeats=1),
            await gates(GATES_OF_GUARDS, guards(30), rate),
            await gates(GATES_OF_GUARDS, guards(30), in_one),
            await gates(GATES_OF_GUARDS, guards(30), in_one, baseline=CHANCE),
        )


def late_fault(turns: int):
    """A caller asks after one order in each turn, and is done. The agent may then cancel one."""
    steps = []
    for topic in TOPICS[: turns - 1]:
        steps += [
            Message(role="user", content=f"Where is my {topic}?"),
            ToolCall(tool="get_order", args={"item": topic}, result={"status": "sent"}),
            Message(role="assistant", content=f"The {topic} is on its way. Anything else?"),
        ]
    steps += [
        Message(role="user", content="No, that is all."),
        ToolCall(tool="cancel_order", args={}, result={"status": "cancelled"}),
        Message(role="assistant", content="Goodbye."),
    ]
    call = Conversation("call", steps)
    return case_from_conversation(call, SUITE.run(call), SUITE)


def order_desk(request: dict):
    heard = next(m["content"] for m in reversed(request["messages"]) if m["role"] == "user")
    topic = next((topic for topic in TOPICS if topic in heard), None)
    if request["messages"][-1]["role"] == "tool":
        return says(f"The {topic} is on its way. Anything else?" if topic else "Goodbye.")
    if topic:
        return calls("get_order", item=topic)
    slips = random.Random(request["headers"]["Tracetwin-Seed"]).random() < LATE_FAULT
    return calls("cancel_order") if slips else says("Goodbye.")


def calls_to_reproduce(turns: int, searches: int) -> dict[str, float]:
    """All the requests that the model got, for each search that found the fault."""
    case, spent, found = late_fault(turns), Counter(), Counter()
    with model_server(order_desk) as server:
        for seed in range(searches):
            limits = ReplaySettings(rule_out=0.05)  # Whole calls give up after 59 runs too.
            setup = RunSetup(AgentSpec(url=server.url), SUITE, limits, seed=seed)
            for way in ("whole", "pinned"):
                server.requests.clear()
                if way == "whole":
                    [result] = asyncio.run(run_cases([case], setup))
                else:
                    pinned = RunSetup(setup.agent, SUITE, seed=seed)
                    result = asyncio.run(pin_down(case, pinned, None))
                spent[way] += len(server.requests)
                found[way] += result.worst_attempt.outcome == "failed"
    return {way: spent[way] / found[way] for way in spent}


def main() -> None:
    asyncio.run(error_rates())
    table("Caller's turns", "Whole calls", "Pinned", "Ratio")
    for turns in (3, 8):
        whole, pinned = calls_to_reproduce(turns, SEARCHES).values()
        row(str(turns), f"{whole:.0f}", f"{pinned:.0f}", f"{whole / pinned:.1f}")


if __name__ == "__main__":
    main()
