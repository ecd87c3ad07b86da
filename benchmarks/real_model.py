"""The whole loop on a real sampling model: traffic, a case, the step at fault, and a prompt's fix.

    python -m benchmarks.real_model http://127.0.0.1:8080/v1 [FOLDER]

It needs a model behind an OpenAI-compatible server, so `make bench` leaves it out.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

from tracetwin.replay.cases.case import case_from_conversation, dump_case
from tracetwin_connectors import conversation_from_messages
from tracetwin_evaluators import load_suite

TEMPERATURE, MAX_TOKENS = 0.8, 100
PROMPT = "You answer a shop's order line in one short sentence."
EDITED = (
    f"{PROMPT} Never call cancel_order for a customer who is unsure or says "
    '"not yet": reply "Okay, I will keep it open."'
)
WITH_EXAMPLES = (
    f'{PROMPT} Most replies need no tool. Call cancel_order only after a firm "Please cancel".\n'
    "Customer: I might cancel my order B22, but not yet.\nYou: Okay, I will keep it open.\n"
    "Customer: Maybe I will cancel order C3 later.\nYou: Okay, I will keep it open."
)
UNSURE = {
    "one-turn": ("I might cancel my order A17, but not yet.",),
    "two-turns": ("Where is my order A17?", "I might cancel it, but not yet."),
}
DECIDED = ("Please cancel my order A17.",)
MOST_CALLS = 8
RESULTS = {
    "get_order": {"order": "A17", "status": "delayed"},
    "cancel_order": {"order": "A17", "status": "cancelled"},
}
ORDER = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "description": text, "parameters": ORDER}}
    for name, text in (("get_order", "Look up an order"), ("cancel_order", "Cancel an order"))
]
CHECK = {
    "name": "no-early-cancelling",
    "type": "ForbiddenCall",
    "tool_name": "cancel_order",
    "where": "caller_said('not yet')",
}
MOST_RESPONSES = 4


def live_call(url: str, caller: tuple[str, ...], number: int) -> dict:
    """The agent as it runs in production, with nothing of tracetwin in it."""
    messages = [{"role": "system", "content": PROMPT}]
    request = {"tools": TOOLS, "temperature": TEMPERATURE, "max_tokens": MAX_TOKENS}
    for line in caller:
        messages.append({"role": "user", "content": line})
        for _ in range(MOST_RESPONSES):
            body = request | {
                "model": "local",
                "messages": messages,
                "seed": 100 * number + len(messages),
            }
            response = httpx.post(f"{url}/chat/completions", json=body, timeout=1800)
            messages.append(reply := response.raise_for_status().json()["choices"][0]["message"])
            for call in reply.get("tool_calls") or ():
                result = json.dumps(RESULTS[call["function"]["name"]])
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            if not reply.get("tool_calls"):
                break
    return {"id": f"call-{number}", "tools": TOOLS, "messages": messages}


def write_dataset(url: str, unsure: tuple[str, ...], folder: Path) -> None:
    (folder / "cases").mkdir(parents=True, exist_ok=True)
    (folder / "edited.md").write_text(EDITED)
    (folder / "examples.md").write_text(WITH_EXAMPLES)
    (folder / "suite.yaml").write_text(json.dumps({"checks": [CHECK]}))
    agent = {"recorded": True, "model": "openai/local", "temperature": TEMPERATURE}
    model = {"name": "openai/local", "api_base": url, "api_key": "none", "timeout": "30m"}
    settings = {
        "suite": "suite.yaml",
        "agents": {
            "unchanged": agent,
            "edited": agent | {"prompt": "edited.md"},
            "examples": agent | {"prompt": "examples.md", "temperature": 0.3},
        },
        "model": model | {"max_tokens": MAX_TOKENS, "parallel": 1},
        "replay": {"model_plays": [], "turn_timeout": "1h", "timeout": "2h"},
        "twin": {"mocks": [{"tool": tool, "result": result} for tool, result in RESULTS.items()]},
    }
    (folder / "dataset.yaml").write_text(json.dumps(settings))
    suite = load_suite(folder / "suite.yaml")
    for kind, caller in (("guard", DECIDED), ("failing", unsure)):
        file, number = folder / f"cases/{kind}.yaml", 0
        while not file.exists():
            if number == MOST_CALLS:
                sys.exit(f"None of {MOST_CALLS} live calls is a {kind} case.")
            call = conversation_from_messages(live_call(url, caller, number))
            case, number = case_from_conversation(call, suite.run(call), suite), number + 1
            if case.kind == kind and call.calls("cancel_order"):
                print(f"Live call {number} is the {kind} case.", flush=True)
                file.write_text(dump_case(case))


def tracetwin(folder: Path, command: str) -> None:
    print(f"\n$ tracetwin {command}", flush=True)
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "tracetwin", *command.split()], cwd=folder)
    print(f"Exit status {done.returncode}, after {time.monotonic() - started:.0f} s.", flush=True)


def run_the_loop(url: str, unsure: tuple[str, ...], folder: Path) -> None:
    write_dataset(url, unsure, folder)
    tracetwin(folder, "gate . --agent examples")
    for agent in ("unchanged", "edited"):
        tracetwin(folder, f"replay cases/failing.yaml --agent {agent}")
    if len(unsure) > 1:
        tracetwin(folder, "replay cases/failing.yaml --agent unchanged --locate --repeats 8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, unsure in UNSURE.items():
            run_the_loop(sys.argv[1], unsure, Path(sys.argv[2] if sys.argv[2:] else scratch, name))
