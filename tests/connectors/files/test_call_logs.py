"""Call logs, written from each platform's published schema with made-up values."""

import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.connectors.files.test_mutations import mutate, read_safely, reusing_the_folder
from tests.connectors.files.test_reading import as_csv, as_lines
from tests.connectors.files.test_shapes import conversations
from tests.connectors.files.test_source import Follower
from tests.connectors.test_reports import EXPECTED, REPORTS
from tests.support.spans import outline
from tracetwin_connectors import read_conversations
from tracetwin_connectors.voice.call import NO_CALLER
from tracetwin_evaluators.conversation import Wait

START = 1_790_000_000
GREETING, QUESTION, REPLY, THANKS = "Hello.", "Is T-1 ready?", "It is, and", "Thanks."
ARGS, RESULT = '{"ticket": "T-1"}', '{"state": "ready"}'
# The caller stops at 6 s and is answered at 8.5 s, then cuts in at 9.5 s and hangs up at 14 s.
SPEECH = {GREETING: (1, 2), QUESTION: (4, 6), REPLY: (8.5, 10), THANKS: (9.5, 11)}
STEPS = [
    ("assistant", GREETING),
    ("user", QUESTION),
    ("get_repair", {"ticket": "T-1"}, {"state": "ready"}),
    ("assistant", REPLY),
    ("user", THANKS),
]


def ms(seconds):
    return (START + seconds) * 1000


def iso(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat()


def vapi(**outcome):
    def entry(role, start, **fields):
        return {"role": role, "time": ms(start), "secondsFromStart": start, **fields}

    def said(role, text):
        return entry(role, SPEECH[text][0], message=text, endTime=ms(SPEECH[text][1]))

    call = {"id": "c1", "type": "function", "function": {"name": "get_repair", "arguments": ARGS}}
    answer = {"name": "get_repair", "toolCallId": "c1"} | (outcome or {"result": RESULT})
    messages = [entry("system", 0, message="Be brief."), said("bot", GREETING)]
    messages += [said("user", QUESTION), entry("tool_calls", 7, message="", toolCalls=[call])]
    messages += [entry("tool_call_result", 7.5, **answer), said("bot", REPLY), said("user", THANKS)]
    turn = {"turnLatency": 2400, "modelLatency": 900, "voiceLatency": 200}
    return {
        "id": "call-1",
        "orgId": "o",
        "status": "ended",
        "assistantVersion": "v3",
        "startedAt": iso(0),
        "endedAt": iso(14),
        "endedReason": "customer-ended-call",
        "cost": 0.25,
        "costBreakdown": {"llmPromptTokens": 90, "llmCompletionTokens": 10},
        "artifact": {"messages": messages, "performanceMetrics": {"turnLatencies": [turn]}},
    }


def retell(**outcome):
    def said(role, text):
        start, end = SPEECH[text]
        words = [{"start": start, "end": start + 0.1}, {"start": end - 0.1, "end": end}]
        return {"role": role, "content": text, "words": words}

    asked = {"role": "tool_call_invocation", "name": "get_repair", "arguments": ARGS}
    answer = {"role": "tool_call_result", "content": RESULT, "successful": True} | outcome
    return {
        "call_id": "call-1",
        "call_status": "ended",
        "agent_version": "v3",
        "start_timestamp": ms(0),
        "end_timestamp": ms(14),
        "disconnection_reason": "user_hangup",
        "call_cost": {"combined_cost": 25},
        "llm_token_usage": {"values": [40, 60]},
        "latency": {"e2e": {"values": [2400]}, "llm": {"values": [900]}, "tts": {"values": [200]}},
        "transcript_with_tool_calls": [
            *(said("agent", GREETING), said("user", QUESTION), {"role": "node_transition"}),
            *(asked | {"tool_call_id": "c1"}, answer | {"tool_call_id": "c1"}),
            *(said("agent", REPLY), said("user", THANKS)),
        ],
    }


def elevenlabs(**outcome):
    def turn(role, at, text=None, measured=None, **fields):
        metrics = {f"convai_{k}": {"elapsed_time": v} for k, v in (measured or {}).items()}
        timing = {"time_in_call_secs": at, "conversation_turn_metrics": {"metrics": metrics}}
        return {"role": role, "message": text, **timing, **fields}

    tool = {"request_id": "c1", "tool_name": "get_repair", "tool_has_been_called": True}
    answer = tool | {"result_value": RESULT, "is_error": False, "tool_latency_secs": 0.5} | outcome
    usage = {"model_usage": {"m": {"input": {"tokens": 90}, "output_total": {"tokens": 10}}}}
    measured = {"ttf_audio_since_silence": 2.4, "llm_service_ttfb": 0.4, "tts_service_ttfb": 0.2}
    asked = tool | {"params_as_json": ARGS}
    return {
        "conversation_id": "call-1",
        "status": "done",
        "version_id": "v3",
        "metadata": {
            "start_time_unix_secs": START,
            "call_duration_secs": 14,
            "cost": 900,
            "cost_fiat": 0.25,
            "termination_reason": "Client disconnected: 1000",
        },
        "transcript": [
            *(turn("agent", 1, GREETING), turn("user", 3, "..."), turn("user", 4, QUESTION)),
            turn("agent", 7, None, {"llm_service_ttfb": 0.5}, tool_calls=[asked]),
            turn("agent", 7, tool_results=[answer]),
            turn("agent", 8, REPLY, measured, interrupted=True, llm_usage=usage),
            turn("user", 9, THANKS),
        ],
    }


def livekit(**outcome):
    def said(role, text, **measured):
        start, end = (START + at for at in SPEECH[text])
        metrics = {"started_speaking_at": start, "stopped_speaking_at": end, **measured}
        message = {"type": "message", "role": role, "content": [text], "created_at": end}
        return message | {"interrupted": text == REPLY, "metrics": metrics}

    tool = {"call_id": "c1", "name": "get_repair"}
    answer = tool | {"output": RESULT, "is_error": False, "created_at": START + 7.5} | outcome
    items = [
        {"type": "agent_handoff", "old_agent_id": None, "new_agent_id": "desk"},
        {"type": "agent_config_update", "instructions": "Be brief.", "tools_added": ["get_repair"]},
        *(said("assistant", GREETING), said("user", QUESTION)),
        {"type": "function_call", "arguments": ARGS, "created_at": START + 7, **tool},
        {"type": "function_call_output", **answer},
        said("assistant", REPLY, e2e_latency=2.4, llm_node_ttft=0.9, tts_node_ttfb=0.2),
        said("user", THANKS),
    ]
    return {
        "job_id": "call-1",
        "room": "r",
        "chat_history": {"items": items},
        "timestamp": START + 14,
        "duration_ms": 14_000,
        "close_reason": "CR_PARTICIPANT_DISCONNECTED",
        "usage": [{"type": "llm_usage", "model": "m", "input_tokens": 90, "output_tokens": 10}],
    }


PLATFORMS = [vapi, retell, elevenlabs, livekit]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_call_keeps_its_wait_its_interruption_and_its_end(tmp_path, platform):
    [call] = conversations(tmp_path, platform())
    assert (call.id, outline(call), call.gaps) == ("call-1", STEPS, [])
    messages = [message for _, message in call.messages()]
    tools = None if platform is retell else 0.5
    wait = Wait(2.4, model=0.9, speech=0.2, tools=tools)
    assert [message.wait for message in messages] == [None, None, wait, None]
    assert [message.interrupted for message in messages] == [False, False, True, False]
    assert (call.spoken, call.ending, call.tokens) == (True, "hung_up", 100)
    assert (call.started_at.isoformat(), call.ended_at.isoformat()) == (iso(0), iso(14))
    if platform is not livekit:
        assert (call.release, call.cost) == ("v3", 0.25)
    if platform is not elevenlabs:  # Its messages have no end.
        assert ([m.silence for m in messages], call.final_silence) == ([None, 2, 2.5, 0], 3)


@pytest.mark.parametrize(
    "record",
    [
        vapi(error="timed out"),
        vapi(result="No result returned."),
        retell(successful=False),
        elevenlabs(is_error=True),
        elevenlabs(is_blocked=True),
        livekit(is_error=True),
    ],
)
def test_a_failure_that_the_platform_flags(tmp_path, record):
    [(_, call)] = conversations(tmp_path, record)[0].calls()
    assert (call.answered, call.succeeded) == (True, False)


def test_latencies_that_do_not_match_the_replies_give_way_to_the_audio(tmp_path):
    [call] = conversations(tmp_path, retell() | {"latency": {"e2e": {"values": [100, 200]}}})
    assert call.steps[3].wait == Wait(2.5)


def test_no_wait_is_made_up_from_the_time_at_which_a_reply_was_logged(tmp_path):
    report = livekit()
    del report["chat_history"]["items"][-2]["metrics"]
    reply = conversations(tmp_path, report)[0].steps[3]
    assert (reply.wait, reply.silence, reply.started_at.isoformat()) == (None, None, iso(10))


def recased(value, spell):
    if type(value) is dict:
        return {spell(key): recased(part, spell) for key, part in value.items()}
    return [recased(part, spell) for part in value] if type(value) is list else value


def report_of(call):
    begun = {"id": call["id"], "status": "ringing", "orgId": "o"}
    rest = {key: value for key, value in call.items() if key not in begun}
    return {"message": {"type": "end-of-call-report", "call": begun, **rest}}


DELIVERED = {
    "Vapi's webhook": (
        vapi,
        lambda call: [{"message": {"type": "status-update", "call": call}}, report_of(call)],
    ),
    "Vapi's Python SDK": (
        vapi,
        lambda call: [recased(call, lambda key: re.sub("([A-Z])", r"_\1", key).lower())],
    ),
    "Vapi's webhook, logged with its request": (vapi, lambda call: [{"body": report_of(call)}]),
    "Retell's roles in capitals": (
        retell,
        lambda call: [json.loads(json.dumps(call).replace('"user"', '" USER"'))],
    ),
    "Vapi's page": (vapi, lambda call: [{"results": [call], "metadata": {}}]),
    "Retell's webhook": (
        retell,
        lambda call: [
            {"event": f"call_{e}", "call": call} for e in ("started", "ended", "analyzed")
        ],
    ),
    "ElevenLabs' webhook": (
        elevenlabs,
        lambda call: [
            {"type": "post_call_audio", "data": {"conversation_id": "call-1"}},
            {"type": "post_call_transcription", "data": call},
        ],
    ),
    "ElevenLabs' JavaScript SDK": (
        elevenlabs,
        lambda call: [recased(call, lambda key: re.sub("_(.)", lambda m: m[1].upper(), key))],
    ),
}


@pytest.mark.parametrize("way", DELIVERED)
def test_a_call_counts_once_however_it_was_delivered(tmp_path, way):
    platform, deliver = DELIVERED[way]
    expected = conversations(tmp_path, platform())
    assert conversations(tmp_path, as_lines(deliver(platform()))) == expected


@pytest.mark.parametrize("platform", [retell, elevenlabs])
def test_calls_in_a_table(tmp_path, platform):
    assert conversations(tmp_path, as_csv([platform()])) == conversations(tmp_path, platform())


@pytest.mark.parametrize(
    "transcript",
    [
        vapi()["artifact"]["messages"],
        retell()["transcript_with_tool_calls"],
        elevenlabs()["transcript"],
        livekit()["chat_history"]["items"],
    ],
)
def test_a_transcript_saved_alone(tmp_path, transcript):
    [call] = conversations(tmp_path, transcript)
    assert (outline(call), call.gaps) == (STEPS, [])


def retell_with(key):
    record = retell()
    return {key: record.pop("transcript_with_tool_calls")[:2], **record}


@pytest.mark.parametrize(
    ("record", "gap"),
    [
        (vapi() | {"status": "in-progress", "endedReason": None}, "had not ended"),
        (vapi() | {"artifact": {}}, "no transcript"),
        (retell() | {"call_status": "ongoing"}, "had not ended"),
        (retell() | {"transcript_with_tool_calls": None}, "no transcript"),
        (retell() | {"transcript_with_tool_calls": [{"role": "new"}]}, "unknown kind"),
        (retell_with("transcript_object"), "leaves out the tool calls"),
        (retell_with("scrubbed_transcript_with_tool_calls"), "masked"),
        (retell() | {"transcript_with_tool_calls": [{"role": "tool_call_invocation"}]}, "no name"),
        (elevenlabs() | {"transcript": []}, "no transcript"),
        (livekit() | {"chat_history": None}, "no transcript"),
    ],
)
def test_a_log_that_lacks_something_is_incomplete(tmp_path, record, gap):
    [call] = conversations(tmp_path, record)
    assert gap in " ".join(call.gaps)


def test_vapis_messages_in_openais_format_stand_in_for_its_own(tmp_path):
    artifact = {"messagesOpenAIFormatted": [{"role": "assistant", "content": GREETING}]}
    [call] = conversations(tmp_path, vapi() | {"artifact": artifact})
    assert (outline(call), call.gaps, call.ending) == (STEPS[:1], [], "hung_up")


def test_keypad_digits_are_one_message(tmp_path):
    record = retell()
    record["transcript_with_tool_calls"] += [{"role": "dtmf", "digit": key} for key in "42#"]
    assert outline(conversations(tmp_path, record)[0])[5:] == [("user", "42#")]


def test_a_change_of_agent_is_a_handoff(tmp_path):
    report = livekit()
    report["chat_history"]["items"] += [
        {"type": "function_call", "name": "transfer_to_bills", "call_id": "c2", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c2", "output": ""},
        {"type": "agent_handoff", "old_agent_id": "desk", "new_agent_id": "billing"},
    ]
    [call] = conversations(tmp_path, report)
    [handoff] = call.steps[5:]
    assert (handoff.from_agent, handoff.to_agent) == ("desk", "billing")


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_followed_file_gives_the_same_call(tmp_path, platform):
    expected = conversations(tmp_path, platform())
    reader = Follower(tmp_path / "export").reader
    assert [c for b in reader.read(None, datetime.now(UTC)) for c in b.conversations] == expected


DOCUMENTS = [json.dumps(platform()) for platform in PLATFORMS]
DOCUMENTS += [json.dumps(deliver(platform())) for platform, deliver in DELIVERED.values()]
for name in EXPECTED:
    if EXPECTED[name]["kind"] in ("format not read", "voice platform logs") and "json" in name:
        text = (REPORTS / name).read_text()
        DOCUMENTS.append(f"[{','.join(text.splitlines())}]" if name.endswith("l") else text)


@reusing_the_folder
@given(st.randoms(use_true_random=True))
def test_damaged_logs_and_spans_give_storable_conversations_or_a_reason(tmp_path, random):
    document = json.loads(random.choice(DOCUMENTS))
    for _ in range(random.randint(1, 6)):
        document = mutate(document, random, [])
    read_safely(tmp_path / "export", json.dumps(document).encode())


@pytest.mark.parametrize(("since_then", "complete"), [({}, False), ({"metrics": {}}, True)])
def test_an_early_livekit_history_cannot_show_tool_calls(tmp_path, since_then, complete):
    item = {"type": "message", "role": "user", "content": ["Hi"], "interrupted": False}
    (tmp_path / "history.json").write_text(json.dumps({"items": [item | since_then]}))
    [call] = read_conversations(tmp_path / "history.json")
    assert call.complete is complete


@pytest.mark.parametrize("content", [None, [{"type": "audio_content", "transcript": None}]])
def test_a_livekit_report_without_the_callers_words_is_incomplete(tmp_path, content):
    record = livekit()
    items = record["chat_history"]["items"]
    items[:] = [i | {"content": content} if i.get("role") == "user" else i for i in items]
    items[:] = [item for item in items if item.get("content", "") is not None]
    (path := tmp_path / "call.json").write_text(json.dumps(record))
    assert read_conversations(path)[0].gaps == [NO_CALLER]


def test_vapis_older_function_calls_and_a_result_that_is_still_pending(tmp_path):
    pending = "Tool Result Still Pending But Proceed Further If Possible."
    messages = [
        {"role": "user", "message": "Move it", "secondsFromStart": 0},
        {"role": "function_call", "name": "move", "args": '{"n": 1}'},
        {"role": "function_result", "name": "move", "result": pending},
    ]
    (path := tmp_path / "call.json").write_text(json.dumps({"messages": messages}))
    [(_, call)] = read_conversations(path)[0].calls()
    assert (call.tool, call.args, call.answered) == ("move", {"n": 1}, False)


def test_a_transcribers_interim_lines_are_no_messages(tmp_path):
    lines = [{"role": "user", "content": "Is it"[:n], "is_final": n == 5} for n in (2, 5)]
    (path := tmp_path / "call.jsonl").write_text("\n".join(map(json.dumps, lines)))
    [conversation] = read_conversations(path)
    assert (outline(conversation), conversation.gaps) == ([("user", "Is it")], [])
