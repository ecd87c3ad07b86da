"""What a tool's annotations, description and name suggest that it does."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

from tracetwin_evaluators.language.words import name_words

Effect = Literal["read", "write", "handoff", "hang_up", "none"]

_READS = """
    analyse analyze authenticate browse calc calculate can check classify compare compute convert
    count describe detect determine display estimate explain extract fetch filter find forecast
    get has identify inspect is list load locate look lookup obtain parse predict preview query
    quote read recommend retrieve search see should show simulate suggest summarise summarize tell
    track translate validate verify view
"""
_WRITES = """
    accept activate add adjust allocate amend append apply approve archive arrange assign attach
    authorise authorize block book buy cancel capture change charge checkout clear close commit
    confirm connect contribute create credit deactivate debit decline delete deny deploy deposit
    disable disconnect dispatch dispute donate downgrade drop edit email enable enrol enroll erase
    exchange extend file flag forward freeze grant hold insert install invite issue join lend link
    lock log make mark merge modify move notify order patch pause pay place post postpone prescribe
    process provision publish purchase put raise reboot record redeem refill refuel refund register
    reject release remove renew rent replace reply report request reserve reset restore resume
    return revoke rotate save schedule sell send set share ship sign submit subscribe suspend swap
    switch terminate toggle trade transfer turn update upgrade upload upsert void waive wipe wire
    withdraw write
"""
_VERBS: dict[str, Effect] = {
    **dict.fromkeys(_READS.split(), "read"),
    **dict.fromkeys(_WRITES.split(), "write"),
    **dict.fromkeys(("checkin", "signup", "topup", "optin", "optout", "setup"), "write"),
}
# These leave it to their object: start_return is a write, and run_query is not.
_LIGHT_VERBS = {"begin", "complete", "do", "execute", "finalise", "finalize", "initiate", "open"}
_LIGHT_VERBS |= {"end", "handle", "perform", "run", "start", "stop", "trigger"}
_DEEDS = {"account", "application", "booking", "cancellation", "case", "claim", "incident"}
_DEEDS |= {"payment", "reservation", "subscription", "ticket", "transaction", "withdrawal"}
# A name that starts with one of these may be about a thing, and no deed: refund_status.
_NOUNS_TOO = {"book", "charge", "credit", "deposit", "dispute", "email", "exchange", "file", "flag"}
_NOUNS_TOO |= {"hold", "issue", "link", "log", "order", "place", "post", "purchase", "record"}
_NOUNS_TOO |= {"refill", "refund", "release", "rent", "report", "request", "return", "schedule"}
_NOUNS_TOO |= {"share", "trade", "transfer", "upgrade"}
_LOOKED_UP = {"availability", "balance", "details", "eligibility", "faq", "fees", "history"}
_LOOKED_UP |= {"hours", "info", "options", "policy", "price", "rate", "rates", "score", "status"}
_LOOKED_UP |= {"eta", "limit", "limits", "reviews", "summary", "terms", "times", "tracking"}
# "Creates a summary" and "Sends a query" change nothing, and "Returns the order" says no more.
_VAGUE_VERBS = {"create", "make", "process", "request", "send", "submit", "issue", "apply"}
_NOT_DEEDS = {"return", "report", "confirm", "connect"}
_NO_EFFECT = re.compile(
    r"(think|reason|calc|calculate|calculator|wait|log|skip turn)( (event|message|outcome|tool))?"
    r"|final (answer|result)"
    r"|(confirm|play|send|set|switch|change) (\w+ )?(dtmf|identity|language|otp)"
)
_CLAUSE = re.compile(r",? (?:and|then)(?: then)? |, ")
_PREAMBLE = re.compile(
    r"\W*((use|call) (this|it)( \w+)? to|(this|a|the) (tool|function|endpoint)"
    r"( (is|(can|should|must) be) (used|called))?( (that|to|will))?"
    r"|used? to|(allows|lets) (the |a )?\w+( to)?|tool to)? ?(\w+ly )?"
)
_SUMMONS = re.compile(
    r"(call|hail|summon)s? an? (?!(\w+ )?(api|function|tool|endpoint|service|model))"
)
_READ_ONLY = re.compile(r"\bread.only\b[.,;:)]|\b(has no side.effects|changes nothing)\b")
_HANDS_OFF = re.compile(
    r"(transfer|hand|escalate|connect|route|forward|pass|put)(e?s)?[ -]?(off |over )?"
    r"((the |this |a )?(current )?(call|caller|chat|conversation|user|customer|control) )?"
    r"(off |over |through |back )?(to|with) (\w+ ){0,3}"
    r"(human|agent|person|operator|representative|specialist|team|department|desk|staff)"
    r"|(transfer|forward|hand|route)s? (off |over )?(the |this )?(call|caller|chat|conversation) "
    r"|connects? the caller (to|with) |puts? the (caller|customer|user) through"
)
_HANGS_UP = re.compile(
    r"hangs? up|(end|terminate|disconnect|close)s? (the |this )?(current )?(phone )?"
    r"(call|conversation|chat)\b(?! (forward|record|plan))"
)
# Some servers send these for every tool whose author gave no annotations.
_MCP_DEFAULTS = {
    "readOnlyHint": False,
    "destructiveHint": True,
    "idempotentHint": False,
    "openWorldHint": True,
}


def by_annotations(hints: Mapping[str, bool]) -> Effect | None:
    if hints.get("readOnlyHint"):
        return "read"
    says_so = "readOnlyHint" in hints or hints.get("destructiveHint")
    return "write" if says_so and hints != _MCP_DEFAULTS else None


@lru_cache(maxsize=4096)
def by_name(tool: str) -> Effect | None:
    """Handoffs aside, which `handoffs` knows."""
    name = name_words(tool)
    if _NO_EFFECT.fullmatch(" ".join(name)):
        return "none"
    effects = {_of_phrase(part.split()) for part in re.split(" and | or ", " ".join(name))}
    return "write" if "write" in effects else "read" if "read" in effects else None


def _of_phrase(words: list[str]) -> Effect | None:
    for at, word in enumerate(words):
        rest = words[at + 1 :]
        if word in _LIGHT_VERBS and rest and rest[-1] in _DEEDS:
            return "write"
        if not (effect := _VERBS.get(word + "".join(rest[:1])) or _of_verb(word)):
            continue
        is_about_a_thing = word in _NOUNS_TOO and rest
        if is_about_a_thing and rest[-1] in _LOOKED_UP and not _any_deed(rest):
            return "read"
        if is_about_a_thing and _VERBS.get(rest[-1]) == "read" and not _any_deed(rest):
            return effect if rest[-1] in ("quote", "estimate", "check") else "read"
        return effect
    return "read" if words and words[-1] in _LOOKED_UP else None


def _any_deed(words: list[str]) -> bool:
    return any(_of_verb(word) == "write" and word not in _NOUNS_TOO for word in words)


def _of_verb(word: str) -> Effect | None:
    """To redo or undo a write is one too: rebook, unfreeze."""
    is_derived = word[:2] in ("re", "un", "de") and _VERBS.get(word[2:]) == "write"
    return _VERBS.get(word) or ("write" if is_derived else None)


@lru_cache(maxsize=4096)
def by_description(tool: str, description: str) -> Effect | None:
    """By the verbs that lead its first sentence, where they outweigh the name."""
    text = " ".join(description[:1000].lower().split())
    sentence = re.split(r"[.:;!?(](?: |$)", _PREAMBLE.sub("", text, count=1))[0]
    if _HANDS_OFF.match(sentence):
        return "handoff"
    clauses = _CLAUSE.split(sentence)
    if any(map(_HANGS_UP.match, clauses)):
        return "hang_up"
    if _READ_ONLY.search(f"{text}."):
        return "read"
    named, first = by_name(tool), _of_clause(clauses[0])
    # After "and" may come a noun as well as a verb, but only a verb has "the" or "it" after it.
    later = (clause for clause in clauses[1:] if re.match(r"\w+ (the|an?|it|them)\b", clause))
    if named != "none" and "write" in (first, *map(_of_clause, later)):
        return "write"
    if first == "read" and named == "write":
        # "Gets the caller a refund", "Checks the guest in" and "Returns an item" are deeds.
        is_vague = sentence.startswith(("get", "obtain", "check", "verif", "validat"))
        is_vague |= sentence.startswith("return") and "return" in name_words(tool)
        return None if is_vague or len(clauses) > 1 else "read"
    return first if named is None else None


def _of_clause(clause: str) -> Effect | None:
    verb, *rest = re.findall("[a-z]+", clause)[:6] or [""]
    forms = (verb, verb.removesuffix("s"), verb.removesuffix("es"), re.sub("ies$", "y", verb))
    verb = next((form for form in forms if _of_verb(form) or form in _LIGHT_VERBS), "")
    rest = [word for word in rest if word not in ("a", "an", "the", "new")]
    if _SUMMONS.match(clause):
        return "write"
    if verb in _NOT_DEEDS:
        return "read" if clause.startswith("returns") else None
    if verb in _VAGUE_VERBS | _LIGHT_VERBS:
        if any(_VERBS.get(word) == "read" or word in ("summary", "report") for word in rest):
            return None
        is_deed = any(word in _DEEDS or _of_verb(word) == "write" for word in rest[:3])
        return "write" if is_deed or verb not in _LIGHT_VERBS else None
    return _of_phrase([verb, *rest[:1]]) if verb else None
