from msgspec.structs import replace

from tests.support.replaying import case_of, python_agent, recording, replay
from tracetwin_evaluators import MaxLatency, Suite
from tracetwin_evaluators.conversation import Wait


def test_a_replay_in_text_does_not_show_a_slow_voice_call_to_be_fixed(tmp_path):
    call, suite = replace(recording(looks_up=True), spoken=True), Suite([MaxLatency(max="60s")])
    call.steps[1].wait = Wait(90, speech=89)
    result = replay(python_agent(tmp_path), case_of(call, suite), suite=suite)
    assert not result.green
    assert [verdict.outcome for verdict in result.worst_attempt.report.verdicts] == ["skip"]
