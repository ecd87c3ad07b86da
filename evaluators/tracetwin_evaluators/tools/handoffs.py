"""Whether a tool that nobody declared passes the conversation on, or ends it."""

import re
from functools import lru_cache

from tracetwin_evaluators.language.words import name_words

_HANDS_OVER = re.compile(
    r"\b(hand ?(off|over)|escalate|(warm|cold|blind|call|agent|human) transfer$"
    r"|(warm|cold|blind) transfer|(transfer|forward|route|redirect) (the )?"
    r"(back|call|caller|chat|conversation)\b)"
)
_DESTINATION = re.compile(
    r"\b(transfer|connect|route|forward|speak|talk) (?:me |user |customer )?(?:to|with) (.+)"
)
_ASKS_FOR = re.compile(r"(request|get|call|transfer) (a )?(human|live agent|operator)( agent)?")
_PERSON = re.compile(
    r"\b(humans?|live ?agents?|operator|representative|rep|person|staff|phone|number|supervisor"
    r"|manager)\b"
)
_TAKES_CALLS = re.compile(
    r"\b(agents?|assistant|bot|team|department|desk|queue|specialist|expert|advis[eo]r|support"
    r"|service|sales|billing|triage|reception|voicemail|extension)$"
)
_HOLDS_VALUE = {"account", "savings", "checking", "chequing", "wallet", "card", "bank", "balance"}
_ABOUT_A_HANDOFF = {"status", "history", "details", "info", "policy", "hours", "options", "limit"}
# What a handoff passes along: why, who is calling, and who should answer.
_BRIEFING = {
    *("reason", "summary", "context", "message", "note", "notes", "task", "query", "question"),
    *("request", "input", "issue", "topic", "intent", "description", "details", "instructions"),
    *("priority", "urgency", "language", "agent", "department", "queue", "team", "name", "phone"),
    *("user", "customer", "caller", "session", "conversation", "call", "state", "email"),
}
_HANGS_UP = re.compile(
    r"(\w+ )?((end|terminate|disconnect|finish) (the )?(phone )?(call|conversation|chat)"
    r"|hang ?up( call)?)( tool)?|end session"
)
_FRAMEWORK_HANDOFF = re.compile(r"(?:transfer|hand_?off)_(?:back_)?to_(.+)", re.I)


@lru_cache(maxsize=4096)
def _spaced(tool: str) -> str:
    return " ".join(name_words(tool))


@lru_cache(maxsize=4096)
def hands_off(tool: str, arguments: frozenset[str] = frozenset()) -> bool:
    """Whether a tool hands the conversation to a person or another agent.

    `transfer_to_X` may move a thing instead, as its arguments then show.
    """
    name = _spaced(tool)
    if name.rpartition(" ")[2] in _ABOUT_A_HANDOFF:
        return False
    if _HANDS_OVER.search(name) or _ASKS_FOR.fullmatch(name):
        return True
    if not (found := _DESTINATION.search(name)):
        return False
    verb, destination = found.groups()
    named = [set(name_words(argument)) for argument in arguments]
    if any("amount" in argument for argument in named):
        return "human" in destination or _TAKES_CALLS.search(destination) is not None
    if says_who_answers(tool):
        return True
    if verb != "transfer" or _HOLDS_VALUE.intersection(destination.split()):
        return False
    return all(argument & _BRIEFING for argument in named)


def says_who_answers(tool: str) -> bool:
    return reaches_a_person(tool) or _TAKES_CALLS.search(_spaced(tool)) is not None


@lru_cache(maxsize=4096)
def hangs_up(tool: str) -> bool:
    return _HANGS_UP.fullmatch(_spaced(tool)) is not None


def reaches_a_person(tool: str) -> bool:
    return _PERSON.search(_spaced(tool)) is not None


def next_agent(tool: str) -> str | None:
    """The agent in the name, if it has the form by which frameworks switch agents.

    The form proves nothing alone: `transfer_to_checking` has it too.
    """
    named = _FRAMEWORK_HANDOFF.fullmatch(tool)
    return named[1] if named and not reaches_a_person(tool) else None
