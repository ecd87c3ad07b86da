"""ElevenLabs' conversations, from its API or its post-call webhook."""

from typing import Any

from tracetwin_connectors.call_logs.log import (
    UNFINISHED,
    UNKNOWN_ENTRY,
    CallLog,
    duration,
    entries,
    first_entry,
    later,
)
from tracetwin_connectors.dialects.item import call
from tracetwin_connectors.formats.flat import folded
from tracetwin_connectors.rules import ReadingRules
from tracetwin_connectors.values import JsonObject, as_dict, moment, pick, quantity

_STAGES = {
    "seconds": "convaittfaudiosincesilence",
    "transcription": "convaiasrtrailingservicelatency",
    "model": "convaillmservicettfb",
    "speech": "convaittsservicettfb",
}
_EVENTS = ("post_call_transcription", "post_call_audio", "call_initiation_failure")
_TOKEN_KINDS = ("input", "inputcacheread", "inputcachewrite", "outputtotal")
_SILENCE = "..."


def recognises(record: JsonObject) -> bool:
    if "transcript" not in record:
        return record.get("type") in _EVENTS and "data" in record
    if first := first_entry(record["transcript"]):
        return "timeincallsecs" in first or "toolresults" in first
    return "starttimeunixsecs" in folded(record.get("metadata"))


def around(listed: list[Any]) -> JsonObject | None:
    return record if recognises(record := {"transcript": listed}) else None


def read(record: JsonObject, rules: ReadingRules) -> CallLog | None:
    if "transcript" not in record:
        if record["type"] != _EVENTS[0]:
            return None
        record = as_dict(record["data"])
    own = folded(record)
    about, given = folded(own.get("metadata")), folded(own.get("conversationinitiationclientdata"))
    log = CallLog(record, rules)
    log.is_spoken, log.flags_interruptions = about.get("textonly") is not True, True
    log.started_at = moment(about.get("starttimeunixsecs"))
    log.ended_at = later(log.started_at, duration(about.get("calldurationsecs")))
    has_failed = own.get("status") == "failed"
    log.end_reason = about.get("terminationreason") or ("error" if has_failed else None)
    log.cost = quantity(about.get("costfiat"))  # Its `cost` is in credits.
    log.fields |= {
        "id": own.get("conversationid"),
        "release": own.get("versionid"),
        "user_id": own.get("userid") or given.get("userid"),
        "metadata": None,
    }
    if own.get("status") in ("initiated", "in-progress"):
        log.gaps.add(UNFINISHED)
    override = pick(pick(given.get("conversationconfigoverride"), "agent"), "prompt")
    log.instruct(pick(override, "prompt"))
    for entry in entries(own.get("transcript")):
        _add_speech(log, entry)
        _add_tools(log, entry)
        for model, usage in as_dict(folded(entry.get("llmusage")).get("modelusage")).items():
            log.fields["model"], kinds = model, folded(usage)
            log.tokens += sum(quantity(pick(kinds.get(k), "tokens")) or 0 for k in _TOKEN_KINDS)
    return log


def _add_speech(log: CallLog, entry: JsonObject) -> None:
    # The times are whole seconds, and no message has an end, so no pause is derived from them.
    at, text = later(log.started_at, duration(entry.get("timeincallsecs"))), entry.get("message")
    metrics = folded(entry.get("conversationturnmetrics"))
    metrics = folded(metrics.get("metrics")) or metrics
    stages = {
        stage: duration(folded(metrics.get(key)).get("elapsedtime"))
        for stage, key in _STAGES.items()
    }
    if entry.get("contextualupdateinfo"):
        log.instruct(text)
    elif entry.get("role") == "agent":
        log.activate(folded(entry.get("agentmetadata")).get("agentid"), at)
        log.measure(**stages)
        log.say("assistant", text, (at, None), entry.get("interrupted") is True)
    elif entry.get("role") != "user":
        log.gaps.add(UNKNOWN_ENTRY)
    elif not (text == _SILENCE or entry.get("platformevent") or entry.get("ignoredasbackchannel")):
        log.say("user", text, (at, None))
        log.measure(**stages)


def _add_tools(log: CallLog, entry: JsonObject) -> None:
    at = later(log.started_at, duration(entry.get("timeincallsecs")))
    for asked in entries(entry.get("toolcalls")):
        log.add(call(asked.get("toolname"), asked.get("paramsasjson"), asked.get("requestid")), at)
    for given in entries(entry.get("toolresults")):
        failed = bool(given.get("iserror") or given.get("isblocked"))
        failed |= given.get("toolhasbeencalled") is False
        outcome = given.get("resultvalue") or given.get("rawerrormessage") or given.get("result")
        log.answer(
            (outcome or given.get("resultvalue"), given.get("requestid"), given.get("toolname")),
            failed,
            seconds=duration(given.get("toollatencysecs")),
        )
