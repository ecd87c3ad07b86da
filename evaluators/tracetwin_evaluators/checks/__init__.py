"""The built-in checks. Importing one here registers it for YAML, the schema and Python."""

from tracetwin_evaluators.checks.arguments import ForbiddenCall, ToolArgsContain
from tracetwin_evaluators.checks.counts import MaxParallelCalls, NoLoops, ToolCallCount
from tracetwin_evaluators.checks.limits import MaxCost, MaxLatency, MaxSteps, MaxTokens, MaxTurns
from tracetwin_evaluators.checks.order import PrecededBy, ToolCallOrder
from tracetwin_evaluators.checks.rule import Rule

__all__ = [
    "ForbiddenCall",
    "MaxCost",
    "MaxLatency",
    "MaxParallelCalls",
    "MaxSteps",
    "MaxTokens",
    "MaxTurns",
    "NoLoops",
    "PrecededBy",
    "Rule",
    "ToolArgsContain",
    "ToolCallCount",
    "ToolCallOrder",
]
