"""Vapi's `Call`, and the end-of-call report that its webhook sends."""

from typing import Any

from tracetwin_connectors.call_logs.log import (
    UNFINISHED,
    UNKNOWN_ENTRY,
    CallLog,
    duration,
    entries,
    later,
)
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.formats.flat import folded
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import JsonObject, as_list, decoded, moment, pick, quantity

_STAGES = {
    "seconds": "turnlatency",
    "transcription": "transcriberlatency",
    "end_of_turn": "endpointinglatency",
    "model": "modellatency",
    "speech": "voicelatency",
}
# Vapi tells the model in these words that a tool's server failed.
_FAILURES = ("No result returned", "Your server rejected")
_LISTS = ("messages", "messagesopenaiformatted")


def recognises(record: JsonObject) -> bool:
    if messages := record.get("messages"):
        listed = messages if type(messages) is list else as_list(decoded(messages))
        if pick(listed[0] if listed else None, "message", "secondsFromStart") is None:
            return False
        return (
            "endedReason" in record
            or "secondsfromstart" in folded(listed[0])
            or any(pick(entry, "role") in ("tool_calls", "tool_call_result") for entry in listed)
        )
    event = pick(record, "message")
    if type(event) is dict and "type" in event:
        return "call" in event or "artifact" in event
    has_call = "artifact" in record and not folded(record["artifact"]).keys().isdisjoint(_LISTS)
    return has_call or ("orgId" in record and "status" in record)


def around(listed: list[Any]) -> JsonObject | None:
    return record if recognises(record := {"messages": listed}) else None


def read(record: JsonObject, rules: ReadingRules) -> CallLog | None:
    if type(record.get("message")) is dict:
        record = record["message"]
    call = folded(record)
    if "call" in call or call.get("type") == "end-of-call-report":
        if call.get("type") != "end-of-call-report":
            return None
        # The call that a report encloses is as it was when it began.
        call = folded(call.get("call")) | {"status": "ended", "messages": None} | call
    artifact, assistant = folded(call.get("artifact")), folded(call.get("assistant"))
    log = CallLog(record, rules)
    log.started_at = moment(pick(call, "startedat", "createdat"))
    log.ended_at, log.end_reason = moment(call.get("endedat")), call.get("endedreason")
    log.fields |= {
        "id": call.get("id"),
        "release": pick(call, "assistantversion", "squadversion"),
        "model": pick(assistant.get("model"), "model"),
        "user_id": call.get("customerid") or folded(call.get("customer")).get("externalid"),
        "metadata": call.get("metadata") or pick(call.get("assistantoverrides"), "metadata"),
    }
    costs = folded(call.get("costbreakdown"))
    log.cost = quantity(call.get("cost"))
    log.tokens = sum(quantity(costs.get(f"llm{k}tokens")) or 0 for k in ("prompt", "completion"))
    if call.get("status") not in (None, "ended") and not log.end_reason:
        log.gaps.add(UNFINISHED)
    turns = entries(folded(artifact.get("performancemetrics")).get("turnlatencies"))
    log.each_reply = {
        stage: [duration(turn.get(key), 1000) for turn in turns] for stage, key in _STAGES.items()
    }
    if not (listed := entries(artifact.get("messages") or call.get("messages"))):
        log.add_messages(as_list(artifact.get("messagesopenaiformatted")))
    for entry in listed:
        _add(log, entry)
    return log


def _add(log: CallLog, entry: JsonObject) -> None:
    text: Any = entry.get("message")
    at = moment(entry.get("time")) or later(log.started_at, duration(entry.get("secondsfromstart")))
    audio = at, moment(entry.get("endtime"))
    match entry.get("role"):
        case "system":
            log.instruct(text)
        case "user":
            log.say("user", text, audio)
        case "bot" | "assistant":
            log.activate(entry.get("assistantname"), at)
            log.say("assistant", text, audio)
        case "tool_calls":
            for call in as_list(decoded(entry.get("toolcalls"))):
                log.add(tool_call(call), at)
        case "function_call":  # As calls were logged before there were tools.
            log.add(tool_call(entry), at)
        case "tool_call_result" | "function_result":
            outcome = entry.get("error") or entry.get("result")
            failed = bool(entry.get("error")) or str(outcome).startswith(_FAILURES)
            log.answer((outcome, entry.get("toolcallid"), entry.get("name")), failed, at)
        case _:
            log.gaps.add(UNKNOWN_ENTRY)
