"""Retell's calls and chats, from its API or its webhook."""

from itertools import groupby
from typing import Any

from tracetwin_connectors.call_logs.log import (
    UNFINISHED,
    UNKNOWN_ENTRY,
    CallLog,
    duration,
    entries,
    later,
)
from tracetwin_connectors.dialects.item import call
from tracetwin_connectors.formats.flat import folded
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import MASKED, JsonObject, as_list, moment, pick, quantity

_STAGES = {"seconds": "e2e", "transcription": "asr", "model": "llm", "speech": "tts"}
_WHOLE = ("transcript_with_tool_calls", "message_with_tool_calls")
_SCRUBBED, _SPEECH_ONLY = "scrubbed_transcript_with_tool_calls", "transcript_object"
_KEYS = frozenset((*_WHOLE, _SCRUBBED, _SPEECH_ONLY))
_LAST_EVENTS = ("call_ended", "call_analyzed", "chat_ended", "chat_analyzed")


def recognises(record: JsonObject) -> bool:
    if "event" in record:
        record = pick(record, "call", "chat", "data")
    return type(record) is dict and (
        not _KEYS.isdisjoint(record) or ("call_id" in record and "call_status" in record)
    )


def around(listed: list[Any]) -> JsonObject | None:
    if any(pick(entry, "role") == "tool_call_invocation" for entry in listed):
        return {_WHOLE[0]: listed}
    is_speech = pick(listed[0], "role") in ("agent", "user") and "words" in listed[0]
    return {_SPEECH_ONLY: listed} if is_speech else None


def read(record: JsonObject, rules: ReadingRules) -> CallLog | None:
    if "event" in record:
        if record["event"] not in _LAST_EVENTS:
            return None
        record = pick(record, "call", "chat", "data")
    log = CallLog(record, rules)
    log.is_spoken = "chat_id" not in record
    log.started_at = moment(record.get("start_timestamp"))
    log.ended_at = moment(record.get("end_timestamp"))
    log.end_reason = record.get("disconnection_reason")
    log.fields |= {"id": pick(record, "call_id", "chat_id"), "release": record.get("agent_version")}
    if cents := quantity(folded(pick(record, "call_cost", "chat_cost")).get("combinedcost")):
        log.cost = round(cents / 100, 10)
    usage = as_list(folded(record.get("llm_token_usage")).get("values"))
    log.tokens = sum(quantity(tokens) or 0 for tokens in usage)
    latency = folded(record.get("latency"))
    log.each_reply = {
        stage: [duration(value, 1000) for value in as_list(pick(latency.get(key), "values"))]
        for stage, key in _STAGES.items()
    }
    if pick(record, "call_status", "chat_status") in ("registered", "ongoing"):
        log.gaps.add(UNFINISHED)

    if not (listed := entries(pick(record, *_WHOLE))):
        if listed := entries(record.get(_SCRUBBED)):
            log.gaps.add(MASKED)
        elif listed := entries(record.get(_SPEECH_ONLY)):
            log.gaps.add("the call's log has what was said, but leaves out the tool calls")
    listed = entries(record.get("pre_session_transcript_with_tool_calls")) + listed
    for is_keypad, run in groupby(listed, key=lambda entry: entry.get("role") == "dtmf"):
        if is_keypad:
            log.say("user", "".join(str(entry.get("digit", "")) for entry in run), (None, None))
        for entry in () if is_keypad else run:
            _add(log, entry)
    return log


def _add(log: CallLog, entry: JsonObject) -> None:
    text, words = entry.get("content"), as_list(entry.get("words")) or [None]
    start = later(log.started_at, duration(pick(words[0], "start")))
    audio = start, later(log.started_at, duration(pick(words[-1], "end")))
    at = moment(entry.get("createdtimestamp"))
    at = at or later(log.started_at, duration(entry.get("timesec")))
    match entry.get("role"):
        case "agent":
            log.say("assistant", text, audio, logged_at=at)
        case "user" | "sms":
            log.say("user", text, audio, logged_at=at)
        case "injected":
            log.instruct(text)
        case "tool_call_invocation":
            log.add(call(entry.get("name"), entry.get("arguments"), entry.get("toolcallid")), at)
        case "tool_call_result":
            log.answer((text, entry.get("toolcallid"), None), entry.get("successful") is False, at)
        case "node_transition" | "state_transition" | "transfer_target":
            pass  # The agent's own steps, and the person whom the call went to.
        case _:
            log.gaps.add(UNKNOWN_ENTRY)
