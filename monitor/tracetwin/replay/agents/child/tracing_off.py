"""Keeps a replay's traces from the vendors, where they would come back as production traffic."""

import os
import sys

_TRACING_OFF = {
    "LANGCHAIN_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}
_WITHHELD = ("ARIZE_", "LANGCHAIN_", "LANGFUSE_", "LANGSMITH_", "OTEL_", "PHOENIX_", "SLACK_")


def without_vendors(environment: dict[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environment.items() if not name.startswith(_WITHHELD)}
    return kept | _TRACING_OFF


def switch_tracing_off() -> None:
    """Undoes what the agent's own code may have switched on, such as by loading a .env file."""
    os.environ.update(_TRACING_OFF)
    if "langsmith" in sys.modules:
        sys.modules["langsmith"].configure(enabled=False)
    if "agents.tracing" in sys.modules:
        sys.modules["agents.tracing"].set_tracing_disabled(True)
