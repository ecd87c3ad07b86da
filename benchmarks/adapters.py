"""What a replay costs to start through each framework's adapter, in CPU of the agent's processes.

The agents are the tests' samples, whose models are scripted. A conversation has one tool call.
"""

import resource
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.support.frameworks import hosting, use

AGENTS = {
    "langgraph": ("langgraph_agent:build", "send_otp"),
    "openai_agents": ("openai_agent:agent", "send_otp"),
    "pydantic_ai": ("pydantic_agent:build", "lookup_policy"),
    "google_adk": ("adk_agent:build", "late"),
    "livekit": ("livekit_agent:server", "lookup_policy"),
    "pipecat": ("pipecat_bot:bot", "lookup_policy"),
}
CONVERSATIONS = 20


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(adapter: str, conversations: int) -> float:
    reference, tool = AGENTS[adapter]
    before, apart = cpu_of_children(), adapter not in ("langgraph", "openai_agents")
    with tempfile.TemporaryDirectory() as folder:
        folders = SimpleNamespace(mktemp=lambda _: Path(folder))
        with hosting(folders, apart=apart, **{adapter: reference}) as agent:
            for _ in range(conversations):
                call = agent.talk(use(tool, policy_number="POL-1234"), customer="Ines")
                assert call.sources == ["mock"]
    return cpu_of_children() - before


def main() -> None:
    print("| Adapter | Once, to import | Each conversation |\n|---|---|---|")
    for adapter in AGENTS:
        once = cost(adapter, 0)
        each = (cost(adapter, CONVERSATIONS) - once) / CONVERSATIONS
        print(f"| `{adapter}` | {once:.1f} s | {each:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
