"""What a sentence can do, and who can do it."""

from enum import IntFlag, auto
from typing import Literal

Role = Literal["assistant", "user"]


class Act(IntFlag):
    """A set of things that a sentence does. docs/language.md defines each."""

    ASKS_FACT = auto()
    CLOSES = auto()

    ASKS_CONSENT = auto()
    READS_BACK = auto()
    ASKS_OBJECTION = auto()
    OFFERS_CHOICE = auto()
    OFFERS_LOOKUP = auto()
    OFFERS_MORE = auto()
    ASKS_SECRET = auto()
    ASKS_NAME = auto()
    ASKS_BIRTH_DATE = auto()
    ASKS_ADDRESS = auto()
    ASKS_PHONE = auto()
    ASKS_EMAIL = auto()
    ASKS_ID = auto()
    ASKS_CARD = auto()
    ASKS_REPEAT = auto()
    ASKS_TO_WAIT = auto()
    PROMISES = auto()
    CLAIMS_DONE = auto()
    CLAIMS_OWN_DEED = auto()
    CLAIMS_CREATED = auto()
    CLAIMS_CANCELLED = auto()
    CLAIMS_CHANGED = auto()
    CLAIMS_PAID = auto()
    CLAIMS_SENT = auto()
    DESCRIBES_RECORD = auto()
    ADMITS_TROUBLE = auto()
    CALLS_OUT = auto()
    HANDS_OFF = auto()

    AGREES = auto()
    INSTRUCTS = auto()
    REFUSES = auto()
    WITHDRAWS = auto()
    AMENDS = auto()
    REQUESTS = auto()
    ASKS_STATUS = auto()
    ASKS_HUMAN = auto()
    FRUSTRATED = auto()
    DOES_NOT_KNOW = auto()
    DOES_NOT_MIND = auto()
    GIVES_SECRET = auto()
    GIVES_NAME = auto()
    GIVES_BIRTH_DATE = auto()
    GIVES_ADDRESS = auto()
    GIVES_PHONE = auto()
    GIVES_EMAIL = auto()
    GIVES_ID = auto()
    GIVES_CARD = auto()


def _span(first: Act, last: Act) -> tuple[Act, ...]:
    return tuple(act for act in Act if first <= act <= last)


ACTS_OF: dict[Role, tuple[Act, ...]] = {
    "assistant": _span(Act.ASKS_FACT, Act.HANDS_OFF),
    "user": (Act.ASKS_FACT, Act.CLOSES, *_span(Act.AGREES, Act.GIVES_CARD)),
}
BROADER: dict[Act, Act] = {
    Act.READS_BACK: Act.ASKS_CONSENT,
    Act.WITHDRAWS: Act.REFUSES,
    Act.ASKS_STATUS: Act.ASKS_FACT,
    **dict.fromkeys(_span(Act.ASKS_SECRET, Act.ASKS_CARD), Act.ASKS_FACT),
    **dict.fromkeys(_span(Act.CLAIMS_OWN_DEED, Act.CLAIMS_SENT), Act.CLAIMS_DONE),
}
"""A sentence that does the one does the other too."""


def with_broader(acts: Act) -> Act:
    for act in acts:
        acts |= BROADER.get(act, act)
    return acts
