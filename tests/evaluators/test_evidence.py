"""A pass is a claim, and needs the part of the trace that it is about."""

import pytest

from tests.support.spans import assistant, tool_result, user
from tracetwin.regression.observation import Observation
from tracetwin.regression.settings import DetectionSettings
from tracetwin_connectors import conversation_from_messages
from tracetwin_evaluators import checks
from tracetwin_evaluators.suite import Suite


def outcomes(conversation, *chosen):
    return [verdict.outcome for verdict in Suite(chosen).run(conversation).verdicts]


def test_no_check_passes_what_lies_beyond_the_cut():
    long = conversation_from_messages([user("Hi"), assistant("Oops. " + "la " * 400_000 + "Darn.")])
    chosen = [
        checks.MustNotSay(text="darn"),
        checks.NoFalseSuccess(),
        checks.MustNotSay(text="oops"),
    ]
    assert outcomes(long, *chosen) == ["skip", "skip", "fail"]


@pytest.mark.parametrize(
    ("gap", "outcome"),
    [("a span never finished", "skip"), ("a tool call has no recorded result", "pass")],
)
def test_a_prohibition_passes_only_where_no_step_can_be_missing(gap, outcome):
    conversation = conversation_from_messages([user("Hi"), assistant("Hello")])
    conversation.gaps = [gap]
    chosen = [checks.ForbiddenCall(tool_name="pay"), checks.MustSay(text="hello")]
    assert outcomes(conversation, *chosen) == [outcome, "pass"]
    seen = Observation.of(conversation, Suite(chosen).run(conversation), DetectionSettings())
    assert [outcome for _, outcome in seen.outcomes] == ["pass", "pass"]


def test_a_handoff_is_a_call_only_to_checks_that_name_its_tool():
    request = assistant(None, ("transfer_to_agent", '{"agent_name": "billing"}', "c1"))
    conversation = conversation_from_messages(
        [user("Hi"), request, tool_result("c1", "ok"), assistant("Billing.")]
    )
    assert outcomes(
        conversation,
        checks.ToolCallCount(tool_name="transfer_to_agent", min=1, max=1),
        checks.MustSay(text="billing", when='called("transfer_to_agent")'),
        checks.ForbiddenCall(tool_name="transfer_*"),
        checks.ForbiddenCall(tool_name="*"),
        checks.ExpectedCalls(calls=[]),
    ) == ["pass", "pass", "fail", "pass", "pass"]
