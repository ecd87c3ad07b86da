"""Deterministic checks for the conversations of tool-using agents.

Names are imported when first used, so that importing this package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracetwin_evaluators.check import Check as Check
    from tracetwin_evaluators.checks import *  # noqa: F403
    from tracetwin_evaluators.context import Context as Context
    from tracetwin_evaluators.context import TextModel as TextModel
    from tracetwin_evaluators.conversation import Conversation as Conversation
    from tracetwin_evaluators.conversation import Handoff as Handoff
    from tracetwin_evaluators.conversation import Message as Message
    from tracetwin_evaluators.conversation import ToolCall as ToolCall
    from tracetwin_evaluators.errors import InputError as InputError
    from tracetwin_evaluators.finding import Finding as Finding
    from tracetwin_evaluators.finding import failed as failed
    from tracetwin_evaluators.finding import passed as passed
    from tracetwin_evaluators.finding import skipped as skipped
    from tracetwin_evaluators.registry import parse_check as parse_check
    from tracetwin_evaluators.registry import register as register
    from tracetwin_evaluators.suite import Suite as Suite
    from tracetwin_evaluators.suite import load_suite as load_suite
    from tracetwin_evaluators.verdict import Report as Report
    from tracetwin_evaluators.verdict import Verdict as Verdict

_EXPORTS = {
    "check": ("Check",),
    "context": ("Context", "TextModel"),
    "conversation": ("Conversation", "Handoff", "Message", "ToolCall"),
    "errors": ("InputError",),
    "finding": ("Finding", "failed", "passed", "skipped"),
    "registry": ("parse_check", "register"),
    "suite": ("Suite", "load_suite"),
    "verdict": ("Report", "Verdict"),
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    if name[:1].isupper() and name in (checks := import_module(f"{__name__}.checks")).__all__:
        return getattr(checks, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
