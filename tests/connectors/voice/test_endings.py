import pytest

from tracetwin_connectors.voice.endings import ending_for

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
