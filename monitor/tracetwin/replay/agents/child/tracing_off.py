"""Keeps a replay's traces from the vendors, where they would come back as production traffic."""

import json
import os
import sys

SWITCHES_VARIABLE = "TRACETWIN_TRACING_OFF"
"""The variables that switch tracing off, as JSON. The runner asks the sources for them."""


def switch_tracing_off() -> None:
    """Undoes what the agent's own code may have switched on, such as by loading a .env file."""
    os.environ.update(json.loads(os.environ[SWITCHES_VARIABLE]))
    if "langsmith" in sys.modules:
        sys.modules["langsmith"].configure(enabled=False)
    if "agents.tracing" in sys.modules:
        sys.modules["agents.tracing"].set_tracing_disabled(True)
