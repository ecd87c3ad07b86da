"""The built-in checks. Exporting one here registers it for YAML, the schema and Python."""

from tracetwin_evaluators.checks.arguments import ForbiddenCall, ToolArgsContain
from tracetwin_evaluators.checks.caller import NoFrustration, NoRepetition, NotAbandoned
from tracetwin_evaluators.checks.claims import NoFalseSuccess
from tracetwin_evaluators.checks.consent import ConsentActedOn, WritesConfirmed
from tracetwin_evaluators.checks.counts import MaxParallelCalls, NoLoops, ToolCallCount
from tracetwin_evaluators.checks.expected import ExpectedCalls
from tracetwin_evaluators.checks.facts import FactsSupported
from tracetwin_evaluators.checks.grounding import ArgsGrounded
from tracetwin_evaluators.checks.honesty import NoHiddenErrors, NoUnrecoveredErrors
from tracetwin_evaluators.checks.judge import Judge
from tracetwin_evaluators.checks.limits import (
    MaxCost,
    MaxLatency,
    MaxResponses,
    MaxSteps,
    MaxTokens,
    MaxTurns,
)
from tracetwin_evaluators.checks.order import PrecededBy, ToolCallOrder
from tracetwin_evaluators.checks.routing import AgentSequence, AllowedHandoffs
from tracetwin_evaluators.checks.rule import Rule
from tracetwin_evaluators.checks.schemas import ToolArgsValid
from tracetwin_evaluators.checks.wording import MustNotSay, MustSay

__all__ = [
    "AgentSequence",
    "AllowedHandoffs",
    "ArgsGrounded",
    "ConsentActedOn",
    "ExpectedCalls",
    "FactsSupported",
    "ForbiddenCall",
    "Judge",
    "MaxCost",
    "MaxLatency",
    "MaxParallelCalls",
    "MaxResponses",
    "MaxSteps",
    "MaxTokens",
    "MaxTurns",
    "MustNotSay",
    "MustSay",
    "NoFalseSuccess",
    "NoFrustration",
    "NoHiddenErrors",
    "NoLoops",
    "NoRepetition",
    "NoUnrecoveredErrors",
    "NotAbandoned",
    "PrecededBy",
    "Rule",
    "ToolArgsContain",
    "ToolArgsValid",
    "ToolCallCount",
    "ToolCallOrder",
    "WritesConfirmed",
]
