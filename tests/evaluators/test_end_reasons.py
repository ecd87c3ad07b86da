import pytest

from tests.evaluators.build import call, talk
from tracetwin_evaluators import Rule, Suite
from tracetwin_evaluators.end_reasons import ending_for
from tracetwin_evaluators.tools.effects import ToolDeclaration

REASONS = {
    "hung_up": """participant_disconnected customer-ended-call user_hangup
        customer-ended-call-before-warm-transfer""",
    "completed": "user_initiated task_completed assistant-said-end-call-phrase agent_hangup",
    "transferred": "assistant-forwarded-call call_transfer transfer_bridged",
    "timed_out": "silence-timed-out exceeded-max-duration max_duration_reached inactivity",
    "failed": """error pipeline-error-openai-llm-failed call.in-progress.error-transfer-failed
        transfer_cancelled error_llm_websocket_open""",
    None: "job_shutdown voicemail default",
}


@pytest.mark.parametrize("ending", REASONS)
def test_each_platforms_reasons(ending):
    reasons = REASONS[ending].split()
    assert {reason: ending_for(reason, None) for reason in reasons} == dict.fromkeys(
        reasons, ending
    )


def test_the_last_call_overrules_only_a_reason_that_would_follow_it_too():
    assert ending_for("participant_disconnected", "transferred") == "transferred"
    assert ending_for("transfer_cancelled", "transferred") == "failed"
    assert ending_for("job_shutdown", "completed") == "completed"


@pytest.mark.parametrize(
    ("reason", "ending"), [("participant_disconnected", "transferred"), ("user_hangup", "hung_up")]
)
def test_so_does_a_tool_that_the_suite_declares_a_handoff(reason, ending):
    conversation = talk(call("dial_desk"), ending="hung_up", end_reason=reason)
    check = Rule(require=f'ending == "{ending}"')
    suite = Suite([check], tools={"dial_desk": ToolDeclaration(effect="handoff")})
    assert [verdict.outcome for verdict in suite.run(conversation).verdicts] == ["pass"]
