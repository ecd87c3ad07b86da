"""The exceptions by which frameworks steer or pause a run, which are no failures."""

import re
from typing import Any

STEERING = ("ParentCommand", "Command(")
PAUSE = re.compile(
    r"[(\[]?([\w.]+\.)?((Graph|Node)Interrupt|Interrupt\(|InterruptException|ApprovalRequired"
    r"|CallDeferred)"
)


def is_control_flow(exception: Any) -> bool:
    """Whether an exception's type or message is only how a framework steers or pauses."""
    text = str(exception)
    return bool(PAUSE.match(text)) or any(mark in text[:100] for mark in STEERING)
