"""What a tool's name says about its effect. Traces don't record it, and names rarely lie."""

from functools import lru_cache
from typing import Literal

from tracetwin_evaluators.language.words import name_words

_READS = """
    analyse analyze authenticate browse calc calculate check classify compare compute convert count
    describe estimate fetch find get has inspect is list load locate look lookup parse preview query
    quote read reason recommend retrieve search show summarise summarize think track translate
    validate verify view
"""
_WRITES = """
    accept activate add adjust amend append apply approve archive assign block book buy cancel
    capture change charge checkout close commit confirm create credit deactivate debit decline
    delete deny deposit disable dispatch downgrade drop edit enable enrol enroll exchange extend
    file freeze grant insert issue lock log make mark merge modify move notify patch pause pay place
    post prescribe process publish purchase put raise rebook record redeem refill refuel refund
    register reject remove renew reorder replace report request reschedule reserve reset resume
    return revoke save schedule send set ship submit subscribe suspend terminate toggle transfer
    unblock unlock unsubscribe update upgrade upload upsert void waive wire withdraw write
"""
Effect = Literal["read", "write"]
_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(_READS.split(), "read"),
    **dict.fromkeys(_WRITES.split(), "write"),
}
# After one of `_NOUNS_TOO`, these last words name a look-up: refund_status, return_policy.
_LOOKED_UP = {
    *("status", "details", "info", "history", "policy", "eligibility", "options", "faq", "score"),
    *("availability", "get", "list", "lookup", "search"),
}
_NOUNS_TOO = {
    *("book", "charge", "credit", "deposit", "exchange", "file", "issue", "purchase", "record"),
    *("refill", "refund", "report", "return", "schedule", "transfer"),
}
# What steers the call itself changes none of the caller's records.
_OF_THE_CALL = {"dtmf", "identity", "language", "otp"}
_OPENED = {"account", "case", "claim", "dispute", "incident", "issue", "ticket"}


def passes_on(tool_name: str) -> bool:
    from tracetwin_evaluators.tools.handoffs import hands_off

    return hands_off(tool_name)


@lru_cache(maxsize=4096)
def effect(tool_name: str) -> Effect | None:
    """None where the name doesn't say, and for a tool that passes the conversation on."""
    name = name_words(tool_name)
    if name[:1] == ["open"] and _OPENED.intersection(name):
        return "write"
    verbs = [word for word in name if word in _EFFECTS]
    if not verbs or passes_on(tool_name):
        return None
    if verbs[0] in _NOUNS_TOO and name[-1] in _LOOKED_UP:
        return "read"
    if _EFFECTS[verbs[0]] == "write" and name[-1] in _OF_THE_CALL:
        return None
    return _EFFECTS[verbs[0]]


def is_write(tool_name: str) -> bool:
    return effect(tool_name) == "write"
