"""Real LiveKit and Pipecat calls, through each vendor. `captures/voice/scripts` has the script."""

import random

import pytest
from msgspec.structs import replace

from tests.support.spans import CAPTURES, captured, outline
from tests.support.voice import STOPWATCH, VENDORS, heard, spans_of
from tracetwin_connectors import Draft, assemble
from tracetwin_connectors.voice.call import MAY_HIDE_A_CALL, NO_CALL, NO_CALLER
from tracetwin_evaluators import MaxLatency

COVER = "It covers fire and theft and storms and floods and falling trees and a good deal more."
FILED = "Your claim is filed under the number that I will now read out to you slowly."
GREETING = ("assistant", "This call is recorded.")
LOOKED_UP = [
    ("user", "My policy is A-1."),
    ("lookup_policy", {"number": "A-1"}, {"status": "active"}),
    ("assistant", "It is active."),
]
QUESTIONS = [
    ("user", "What does it cover?"),
    ("assistant", COVER),
    ("user", "And what about glass?"),
    ("assistant", "You are covered for glass."),
]
GOODBYE = [("user", "Thanks, bye."), ("assistant", "Goodbye.")]
CLAIM = [GREETING, *LOOKED_UP, *QUESTIONS, ("assistant", "Are you still there?"), *GOODBYE]
TRUE = {
    "claim": CLAIM,
    "deltas": CLAIM,
    "hesitant": [GREETING, *LOOKED_UP],
    "realtime": [*LOOKED_UP, *QUESTIONS, *GOODBYE],
    "impatient": [
        GREETING,
        ("user", "Please file my claim."),
        ("user", "Hello, are you there?"),
        ("file_claim", {}, {"claim": "C-77"}),
        ("assistant", "Let me file that."),
        ("assistant", FILED),
        ("user", "Never mind."),
    ],
    "transfer": [
        GREETING,
        ("user", "Get me a person."),
        ("assistant", "One moment."),
        ("transfer_to_human", {}, ""),
        ("assistant", "I am putting you through."),
    ],
}
FAST = MaxLatency(max="2s")
every_capture = pytest.mark.parametrize(
    ("call", "vendor"), [(call, vendor) for call in STOPWATCH for vendor in VENDORS]
)


def unrecorded(call, vendor):
    """The true steps that no span holds, and the gap that must say so."""
    if call == "pipecat_transfer":
        return [TRUE["transfer"][3]], MAY_HIDE_A_CALL
    if call == "pipecat_realtime":
        return [GOODBYE[0]], NO_CALLER
    if call == "livekit_realtime" and vendor != "langsmith":
        return [step for step in TRUE["realtime"] if step[0] == "user"], NO_CALLER
    return [], None


@every_capture
def test_every_step_is_read_once_or_a_gap_says_what_is_missing(call, vendor):
    conversation, (missing, gap) = heard(call, vendor), unrecorded(call, vendor)
    true = [step for step in TRUE[call.partition("_")[2]] if step not in missing]
    assert outline(conversation) == true
    assert conversation.spoken
    assert conversation.model.startswith("gpt-")
    if (call.split("_")[0], vendor) == ("pipecat", "langfuse sdk"):
        assert "a trace's root span is missing" in conversation.gaps
    else:
        assert conversation.gaps == [gap] * bool(gap)


@every_capture
def test_no_wait_disagrees_with_the_callers_stopwatch(call, vendor):
    replies = [said for _, said in heard(call, vendor).messages("assistant")]
    unprompted = ("This call", "Are you still", "I am putting", "Your claim")
    replies = [said for said in replies if not said.content.startswith(unprompted)]
    for said, true in zip(replies, STOPWATCH[call], strict=True):
        if "realtime" not in call and (call.split("_")[0], vendor) != ("pipecat", "langsmith"):
            assert said.wait.margin == 0
        if wait := said.wait:
            assert wait.seconds <= true + 0.05
            assert wait.margin is None or true - 0.05 <= wait.seconds + wait.margin


@every_capture
def test_only_a_barge_in_is_an_interruption(call, vendor):
    cut = [said.content for _, said in heard(call, vendor).messages() if said.interrupted]
    true = [step[1] for step in TRUE[call.partition("_")[2]] if step[1] in (COVER, FILED)]
    has_turns = (call.split("_")[0], vendor) != ("pipecat", "langfuse sdk")
    assert cut == true * has_turns


@pytest.mark.parametrize("framework", ["livekit", "pipecat"])
def test_a_slow_reply_has_its_stages_and_a_silence_its_length(framework):
    conversation = heard(f"{framework}_claim")
    looked_up, slow, prompt = (conversation.steps[index] for index in (3, 7, 8))
    assert looked_up.wait.tools == pytest.approx(0.4, abs=0.05)
    stages = {"transcription": 0.4, "end_of_turn": 0.5, "model": 0.3, "speech": 2.5}
    assert slow.wait.stages == pytest.approx(stages, abs=0.06)
    assert (prompt.wait, prompt.silence) == (None, pytest.approx(6, abs=0.1))
    assert FAST.run(conversation).step == 7


@pytest.mark.parametrize("framework", ["livekit", "pipecat"])
def test_a_caller_who_gets_no_reply_has_waited_too(framework):
    conversation = heard(f"{framework}_impatient")
    assert conversation.steps[2].wait.seconds == pytest.approx(3.5, abs=0.1)
    assert conversation.final_silence == pytest.approx(4, abs=0.1)
    assert "got no reply" in FAST.run(conversation).reason


@pytest.mark.parametrize("vendor", ["otlp", "phoenix", "langfuse", "langsmith"])
def test_livekit_says_how_a_call_ended(vendor):
    claim, transfer = heard("livekit_claim", vendor), heard("livekit_transfer", vendor)
    assert claim.end_reason == transfer.end_reason == "participant_disconnected"
    assert (claim.ending, transfer.ending) == ("hung_up", "transferred")


@pytest.mark.parametrize("vendor", VENDORS)
def test_tokens_count_once_even_if_nobody_heard_the_reply(vendor):
    calls = ("livekit_hesitant", "livekit_realtime", "pipecat_realtime")
    assert [heard(call, vendor).tokens for call in calls] == [174, 275, 275]


@every_capture
def test_order_split_and_repeats_change_nothing(call, vendor):
    spans, whole = spans_of(call, vendor), heard(call, vendor)
    arriving = random.Random(call).sample(spans * 2, 2 * len(spans))
    draft = Draft(whole.id)
    for start in range(0, len(arriving), 11):
        draft.add(arriving[start : start + 11])
        draft = Draft.load(draft.dump())
    assert draft.assemble() == whole


@pytest.mark.parametrize("call", [call for call in STOPWATCH if "realtime" not in call])
def test_without_the_latency_attributes_the_spans_times_give_the_waits(call):
    figures = ("lk.e2e_latency", "turn.user_bot_latency_seconds")
    spans = [
        replace(span, attributes={k: v for k, v in span.attributes.items() if k not in figures})
        for span in spans_of(call)
    ]
    waits = [said.wait.seconds for _, said in assemble(spans)[0].messages("assistant") if said.wait]
    assert waits == pytest.approx(STOPWATCH[call], abs=0.05)


@pytest.mark.parametrize("call", STOPWATCH)
def test_a_lost_span_never_turns_a_verdict_on_latency(call):
    spans = spans_of(call)
    true_waits = STOPWATCH[call] + [4] * ("impatient" in call)
    for lost in spans:
        [conversation] = assemble(span for span in spans if span is not lost)
        assert MaxLatency(max=f"{max(true_waits) + 0.2}s").run(conversation).outcome != "fail"
        if conversation.complete:
            strict = MaxLatency(max=f"{max(STOPWATCH[call]) - 0.1}s")
            assert strict.run(conversation).outcome != "pass", lost.name


def test_a_realtime_call_that_lost_its_tool_span_is_incomplete():
    spans = spans_of("livekit_realtime", "langsmith")
    assert assemble(span for span in spans if span.kind != "tool")[0].gaps == [NO_CALL]


def test_a_generation_whose_tool_span_is_lost_is_not_taken_as_thrown_away():
    [conversation] = assemble(span for span in spans_of("livekit_deltas") if span.kind != "tool")
    assert outline(conversation) == CLAIM


def test_a_wait_is_found_where_the_agents_sound_is_under_the_session():
    def waits(spans):
        [call] = assemble(spans)
        return [message.wait for _, message in call.messages("assistant")]

    spans = captured(CAPTURES / "voice" / "livekit_claim.otlp.json.gz")
    [root] = [span for span in spans if span.name == "agent_session"]
    for span in spans:
        span.attributes.pop("lk.e2e_latency", None)
    within_turns = waits(spans)
    for span in spans:
        span.parent_id = root.id if span.name == "agent_speaking" else span.parent_id
    assert waits(spans) == within_turns
    assert any(within_turns)


@pytest.mark.parametrize("vendor", ["otlp", "phoenix", "langsmith"])
def test_livekits_confidence_and_what_interrupted_are_kept(vendor):
    messages = [message for _, message in heard("livekit_claim", vendor).messages()]
    assert {each.confidence for each in messages if each.role == "user"} == {0.9}
    cut = [(each.content, each.interrupted_by) for each in messages if each.interrupted_by]
    assert cut == [(COVER, "audio_activity")]


@pytest.mark.parametrize(
    ("call", "stopwatch", "outcome"),
    [
        ("claim", [1.766, 1.013, 3.296, 1.008], "fail"),
        ("transfer", [1.058], "pass"),
        ("impatient", [0.999], "fail"),
    ],
)
def test_pipecat_as_openinference_observes_it(call, stopwatch, outcome):
    """`pipecat_call.py`, with openinference-instrumentation-pipecat 2.0.9 as its only tracing."""
    [conversation] = assemble(captured(CAPTURES / "openinference" / f"pipecat_{call}.json.gz"))
    assert conversation.gaps == []
    said = [(each.role, each.content) for _, each in conversation.messages()]
    assert said == [step for step in TRUE[call] if len(step) == 2]
    calls = [(each.tool, each.args) for _, each in conversation.calls()]
    assert calls == [step[:2] for step in TRUE[call] if len(step) == 3]
    waits = [each.wait.seconds for _, each in conversation.messages("assistant") if each.wait]
    assert waits == pytest.approx(stopwatch, abs=0.05)
    assert FAST.run(conversation).outcome == outcome
