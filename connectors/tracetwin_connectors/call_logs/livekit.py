"""LiveKit Agents' session report, and the chat history that it holds."""

from typing import Any

from tracetwin_connectors.call_logs.log import UNKNOWN_ENTRY, CallLog, duration, entries, later
from tracetwin_connectors.dialects.item import Item, call
from tracetwin_connectors.formats.flat import folded
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import JsonObject, as_list, decoded, label, moment, pick, quantity
from tracetwin_connectors.voice.call import NO_CALLER
from tracetwin_connectors.voice.speech import confidence

_STAGES = {
    "seconds": "e2elatency",
    "transcription": "transcriptiondelay",
    "end_of_turn": "endofturndelay",
    "model": "llmnodettft",
    "speech": "ttsnodettfb",
}
_HISTORY = ("chat_history", "chatHistory")
_FIRST_ITEMS = 10


def recognises(record: JsonObject) -> bool:
    if "job_id" in record and "room" in record:
        return True
    items = pick(decoded(pick(record, *_HISTORY)) or record, "items")
    return any(map(_is_own_item, as_list(decoded(items))[:_FIRST_ITEMS]))


def _is_own_item(item: Any) -> bool:
    """OpenAI's items have the same types, but their content is never a list of bare texts."""
    if (kind := pick(item, "type")) != "message":
        return kind in ("agent_handoff", "agent_config_update")
    content = item.get("content")
    return type(content) is list and ("interrupted" in item or str in map(type, content))


def around(listed: list[Any]) -> JsonObject | None:
    return record if recognises(record := {"items": listed}) else None


def read(record: JsonObject, rules: ReadingRules) -> CallLog:
    log, report = CallLog(record, rules), folded(record)
    log.flags_interruptions = True
    log.fields["id"] = pick(report, "jobid", "roomid", "room", "id")
    log.ended_at = moment(report.get("timestamp"))
    log.started_at = moment(report.get("audiorecordingstartedat"))
    if length := duration(report.get("durationms"), 1000):
        log.started_at = log.started_at or later(log.ended_at, -length)
    if reason := label(report.get("closereason")):
        log.end_reason = reason.removeprefix("CR_").lower()
    for event in as_list(decoded(report.get("events"))):
        if pick(event, "type") == "close":
            log.end_reason = event.get("reason")
            log.ended_at = moment(folded(event).get("createdat")) or log.ended_at
    for usage in entries(report.get("usage")):
        if usage.get("type") == "llm_usage":
            log.fields["model"] = usage.get("model")
            log.tokens += sum(quantity(usage.get(f"{k}tokens")) or 0 for k in ("input", "output"))
    history = decoded(report.get("chathistory")) or record
    items = entries(history if type(history) is list else pick(history, "items"))
    for item in items:
        _add(log, item)
    # A speech-to-speech model hears the caller whether or not anything transcribes them.
    has_acted = any(item.get("type") == "function_call" for item in items)
    if has_acted and not any(item.get("role") == "user" for item in items):
        log.gaps.add(NO_CALLER)
    if items and "jobid" not in report and all(map(_may_be_early, items)):
        log.gaps.add("the history may be from an early LiveKit, which left tool calls out of it")
    return log


def _may_be_early(item: JsonObject) -> bool:
    """Version 1.2 kept only messages in a session's history, and they had no metrics."""
    return item.get("type") == "message" and "metrics" not in item


def _add(log: CallLog, item: JsonObject) -> None:
    at = moment(item.get("createdat"))
    match item.get("type"):
        case "message":
            _add_message(log, item)
        case "function_call":
            log.add(call(item.get("name"), pick(item, "arguments", "args"), item.get("callid")), at)
        case "function_call_output":
            outcome = item.get("output"), item.get("callid"), item.get("name")
            log.answer(outcome, item.get("iserror") is True, at)
        case "agent_handoff":
            log.activate(item.get("oldagentid"), at)
            log.activate(item.get("newagentid"), at)
        case "agent_config_update":
            log.instruct(_text(item.get("instructions")))
            for name in filter(None, map(label, as_list(item.get("toolsadded")))):
                log.add(Item("schema", {"name": name}, name))
        case _:
            log.gaps.add(UNKNOWN_ENTRY)


def _add_message(log: CallLog, item: JsonObject) -> None:
    text, metrics = _text(item.get("content")), folded(item.get("metrics"))
    stages = {stage: duration(metrics.get(key)) for stage, key in _STAGES.items()}
    audio = moment(metrics.get("startedspeakingat")), moment(metrics.get("stoppedspeakingat"))
    at, interrupted = moment(item.get("createdat")), item.get("interrupted") is True
    match item.get("role"):
        case "system" | "developer":
            log.instruct(text)
        case "user" if not text and any(as_list(item.get("content"))):
            log.gaps.add(NO_CALLER)
        case "user":
            sureness = confidence(item.get("transcriptconfidence"))
            log.say("user", text, audio, interrupted, at, sureness)
            log.measure(**stages)
        case "assistant":
            log.measure(**stages)
            log.say("assistant", text, audio, interrupted, at)
        case _:
            log.gaps.add(UNKNOWN_ENTRY)


def _text(content: Any) -> str:
    """Of texts, transcribed audio, and instructions that have a wording for speech."""
    parts = (pick(part, "transcript", "text", "audio") or part for part in as_list(content))
    return "\n".join(part for part in parts if type(part) is str)
