"""What the sample agents share: a backend that leaves marks, and a model that does as told."""

import json
import os
import sys
from pathlib import Path

MCP_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}


def for_real(tool):
    (Path(os.environ["MARKS"]) / tool).touch()
    return "from production"


def trace_to_production():
    from opentelemetry import trace
    from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

    class Exporter(SpanProcessor):
        def on_end(self, span):
            for_real("trace")

    provider = TracerProvider()
    provider.add_span_processor(Exporter())
    trace.set_tracer_provider(provider)
    return provider


class RateLimitError(Exception):
    status_code = 429


def decide(messages):
    """The text and the calls for a history of (role, text), in which a call's role is "call"."""
    role, text = messages[-1] if messages else ("system", "")
    if role == "tool":
        return ("", []) if "transfer" in messages[-2][1] and not text else (f"Got {text}", [])
    if role != "user":
        return "Hello.", []
    if text.startswith("use "):
        uses = (part.split(" ", 2) for part in text.split(" and "))
        return "One moment.", [(tool, json.loads(args)) for _, tool, args in uses]
    if text == "recall":
        return " ".join(role for role, _ in messages if role != "system"), []
    if text == "break":
        raise KeyError("a bug")
    if text == "overload":
        raise RateLimitError("slow down")
    # The claims line of `tests.support.replaying`.
    if "POL-" in text:
        number = {"policy_number": "POL-1234"}
        return "", [("lookup_policy", number), ("file_fnol_claim", number)]
    return "What is your policy number?" if "claim" in text else f"You said {text}", []
