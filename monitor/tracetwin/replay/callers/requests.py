"""Reads what an agent's message asks of the caller."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from tracetwin_evaluators.language.sentences import plain, sentences
from tracetwin_evaluators.language.terms import Terms, terms

RequestKind = Literal["information", "consent", "wish", "open", "nothing"]
"""A `wish` is what the caller would like; `open` is "anything else?". The first outranks."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_LIST_ITEM = re.compile(r"(?:[-•]|\d{1,2}[.)])\s+")
_ASKS = _any_of(
    r"\?|\blet (?:me|us) know\b|\byou can (?:\w+ )?(?:provide|share|give)",
    r"\b(?:please|kindly) (?!note|remember|be |keep|hold|wait|allow|feel|do(?:n't| not)|stay)",
    r"\b(?:i|we)(?:'ll| will|'d| would)?(?: \w+)? (?:need|require) "
    r"(?:(?!to )|to (?:know|ask)|to \w+ (?:your|the following))",
    r"^(?:\w+, |now |just )?(?:tell me|give me|provide|share|confirm|reply|choose|describe)\b",
    # A transcript may have no question marks.
    r"^(?:\w+, )?(?:can|could|would|may|shall|do|did|is|was|were|are) "
    r"(?:you|i|any\w+|that|there)\b",
    r"^(?:\w+,? )?(?:what(?:'s| is| was| are| happened)|(?:when|where) (?:did|was|is))\b",
)
_OPEN = _any_of(
    r"anything (?:else|more|further)|(?:other|further|more|additional|any) (?:questions|requests)",
    r"(?:further|other|additional|more|specific) (?:assistance|help)|assist you further|feel free",
    r"if you need (?:more|further|any)\b",
    r"how (?:can i|may i|i can) (?:\w+ )?(?:help|assist)|what (?:can|may) i (?:do|help)|what else",
    r"how (?:would you|you would|you'd) (?:like|prefer) to proceed|will that be all",
    r"what (?:would you|you would|you'd) like to do|what brings you|is that (?:all|everything)",
    r"(?:once|when) you(?:'ve| have| find| are|'re)\b",
)
_CONSENT = _any_of(
    r"\b(?:shall|should) (?:i|we)\b|\bgo ahead\b|\bconfirmation\b(?! (?:code|number))",
    r"\b(?:like|want|wish|ready|okay|ok|happy|agree)(?: me| us)? to (?:proceed|continue|confirm)",
    r"\b(?:that|this|these|it|everything|details|information|above|looks?|sounds?)(?: is| are)?"
    r"(?: all)? (?:correct|right|good|accurate|acceptable)\b(?! now| side)",
    r"\b(?:confirm|proceed).{0,120}\byes\b|\byes\b.{0,120}\b(?:confirm|proceed)",
    r"\b(?:reply|say|type) \W?yes\W*$",
    r"\b(?:that|this|it) (?:be )?(?:ok|okay|alright|all right|fine|works?)\b",
    r"(?:, |^)(?:right|correct|ok|okay)\?|\bare you sure\b|\bconfirm\W*$",
    r"\bdo you (?:confirm|agree|accept|approve|authori[sz]e|consent)\b",
    r"\bconfirm(?:,| (?:that you|(?:if |whether )?you(?:'d| would| want| wish)|this|these|to|so|and"
    r"|the (?:\w+ )?(?:above|details|changes?)|if (?:this|these|that) (?:is|are) the)\b)",
    r"\b(?:can|may) i (?:proceed|file|book|submit|place|cancel|send|charge)\b",
)
_WANTS_A_VALUE = _any_of(
    r"\b(?:provide|share|specify|give me|tell me|(?:need|have|get|take|confirm|verify|know) your)\b"
    r"(?! confirmation\b(?! code| number))",
    r"(?:^|[,:;] |and |know |confirm )(?:what|when|where|who|why|how (?:many|much))\b",
    r"(?:^|and |know |confirm |, (?=which \w+ (?:do|would)))which\b|\bknow the\b",
)
_WISH = re.compile(r"\byou(?:'d| would)? (?:\w+ )?(?:like|want|wish|prefer)\b|\byour prefer")
_NO_FACT = _any_of(_WISH.pattern, _CONSENT.pattern)
_PURPOSE = _any_of(
    r"^(?:to|in order to|before|once|so that|for|if|since|as)\b[^,]*,",
    r"\b(?:so (?:that )?(?:i|we)|in order to|to (?:proceed|help|verify|assist|locate))\b[^?.]*",
    r",? and (?:i|we)(?:'ll| will| can)\b.*|\((?:e\.g|for example|such as|if)[^)]*\)",
)
_JOINT = re.compile(r"[,;:]|\b(?:and|as well as|along with)\b")
_QUALIFIER = re.compile(
    r"(?<=\w) (?:for (?!the other|another)|from your|associated |linked "
    r"|you(?:'d| would| wish)\b).*"
)
_FAREWELL = re.compile(r"\b(?:good)?bye\b|have a (?:\w+ )(?:day|one|evening|trip)|transferr", re.I)
_WHEN_AND_WHERE = re.compile(r"\b(when|where) and (when|where)\b([^,?]*)")


@dataclass(frozen=True)
class Request:
    kind: RequestKind
    text: str
    """The sentences that ask something."""
    wants: tuple[Terms, ...]
    """Each piece of information that is asked for."""
    terms: Terms
    """Those of `text`."""
    context: Terms
    """Those of the whole message."""
    seeks_consent: bool
    seeks_a_wish: bool
    seeks_a_fact: bool
    """It holds a question that neither a yes to the plan nor a wish would answer."""


@lru_cache(maxsize=4096)
def read_request(message: str) -> Request:
    asking: list[tuple[RequestKind, str]] = []
    in_list, is_summary = False, "confirm" in message.lower()
    for sentence in sentences(plain(message)):
        item = _LIST_ITEM.match(sentence)
        kind = _kind_of(sentence[item.end() if item else 0 :].lower())
        if item and in_list:
            # "- Refund: $40" under a request to confirm is a summary, and no question.
            if kind != "nothing" or not (is_summary and ": " in sentence):
                asking.append(
                    ("information" if kind == "nothing" else kind, sentence[item.end() :])
                )
            continue
        if kind != "nothing":
            asking.append((kind, sentence))
        opens_list = sentence.endswith(":") or "following" in sentence
        # An item's second sentence doesn't end the list, but a new heading does.
        in_list = kind == "information" if opens_list else in_list
    kinds = {kind for kind, _ in asking}
    text = " ".join(sentence for _, sentence in asking)
    wants = [want for kind, part in asking if kind == "information" for want in _wants(part)]
    return Request(
        kind=next((kind for kind in get_args(RequestKind) if kind in kinds), "nothing"),
        text=text,
        wants=tuple(dict.fromkeys(wants)),
        terms=terms(text),
        context=terms(message),
        seeks_consent=any(_seeks_consent(sentence.lower()) for _, sentence in asking),
        seeks_a_wish=bool(_WISH.search(text.lower())),
        seeks_a_fact=any(
            kind == "information" and part.endswith("?") and not _NO_FACT.search(part.lower())
            for kind, part in asking
        ),
    )


def bids_farewell(message: str) -> bool:
    last_sentence = "".join(sentences(plain(message))[-1:])
    return read_request(message).kind == "nothing" and bool(_FAREWELL.search(last_sentence))


def _kind_of(sentence: str) -> RequestKind:
    if not _ASKS.search(sentence):
        return "nothing"
    if _OPEN.search(sentence):
        return "open"
    if _WANTS_A_VALUE.search(sentence):
        return "information"
    if _CONSENT.search(sentence):
        return "consent"
    if _WISH.search(sentence):
        return "wish"
    is_idle = not sentence.endswith(("?", ":")) and (
        sentence.startswith("if ") or not _wants(sentence)
    )
    return "open" if is_idle else "information"


def _seeks_consent(sentence: str) -> bool:
    # "Which one would you like to proceed with?" is no question of yes or no.
    consent, value = _CONSENT.search(sentence), _WANTS_A_VALUE.search(sentence)
    return bool(consent and (not value or consent.start() < value.start()))


def _wants(sentence: str) -> list[Terms]:
    sentence = _WHEN_AND_WHERE.sub(r"\1\3, \2\3", _PURPOSE.sub(" ", sentence.lower()))
    sentence = sentence.replace("first and last name", "name")
    parts = _JOINT.split(sentence)
    return [found for part in parts if (found := _head(part))]


def _head(part: str) -> Terms:
    """What is asked for: a reason in "the reason for the change", but an order's id, not any id."""
    head = terms(_QUALIFIER.sub("", part))
    return head if head - terms("id") else terms(part)
