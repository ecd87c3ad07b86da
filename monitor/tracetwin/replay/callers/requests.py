"""Reads what an agent's message asks of the caller."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from tracetwin.replay.callers.wording import Terms, sentences, terms

Kind = Literal["information", "consent", "offer", "open", "nothing"]
"""`open` is "how can I help?" or "anything else?". Earlier kinds outrank later ones."""

_RANKED: tuple[Kind, ...] = ("information", "consent", "offer", "open")
_LIST_ITEM = re.compile(r"(?:[-•]|\d{1,2}[.)])\s+")
_ASKS = re.compile(
    r"\?|\b(?:please|kindly) (?!note|be |keep|hold|wait|allow|feel|don't|do not|contact|stay)"
    r"|\blet (?:me|us) know\b|\b(?:i|we)(?:'ll| will|'d| would)?(?: \w+)? (?:need|require) "
    r"(?!to (?!know|verify|confirm|ask|get|have|collect|authenticate))|\byou can (?:\w+ )?(?:provide|share|give)"
    r"|^(?:\w+, |now |just )?(?:tell me|give me|provide|share|confirm|reply|enter|choose|select|"
    r"describe|(?:can|could|would|may|shall|do|did|is|was|were|are) (?:you|i|any\w+|that|there)\b"
    r"|what(?:'s| is| was| are| happened)\b)"
)
_OPEN = re.compile(
    r"anything (?:else|more|further)|(?:other|further|more|additional|any) (?:questions|requests)"
    r"|(?:further|other|additional|more) (?:assistance|help)|assist you further|will that be all"
    r"|how (?:can|may) i (?:\w+ )?(?:help|assist)|what (?:can|may) i (?:do|help)|what else|feel free"
    r"|how (?:would you|you would|you'd) (?:like|prefer) to proceed|is that (?:all|everything)"
    r"|what (?:would you|you would|you'd) like to do|what brings you"
)
_CONSENT = re.compile(
    r"\b(?:shall|should) (?:i|we)\b|\bgo ahead\b|\byes\b|\bconfirmation\b(?! (?:code|number))"
    r"|\b(?:like|want|wish|ready|okay|ok|happy|agree)(?: me| us)? to (?:proceed|continue|confirm)"
    r"|\b(?:is|are|was|does|do|did|if|looks?|sounds?)\b.{0,50}\b(?:correct|right|good|accurate|acceptable)\b(?! now)"
    r"|\b(?:that|this|it) (?:be )?(?:ok|okay|alright|all right|fine|works?)\b|(?:, |^)(?:right|correct|ok|okay)\?"
    r"|\bdo you (?:confirm|agree|accept|approve|authori[sz]e|consent)\b|\bconfirm\W*$|\bmay i proceed"
    r"|\bconfirm (?:that you|(?:if |whether )?you(?:'d| would| want| wish)|(?:the|these|this) (?:above|details|changes?)|to |so |and )"
    r"|\bare you sure\b|\b(?:can|may) i (?:file|book|submit|place|cancel|send|charge)\b"
)
_WANTS_A_VALUE = re.compile(
    r"\b(?:provide|share|specify|give me|tell me|(?:need|have|get|take|confirm|verify|know) your)\b"
    r"|(?:^|[,:;] |and |know |confirm )(?:which|what|when|where|who|why|how (?:many|much))\b"
    r"(?! (?:is|will) (?:\$|refunded))"
)
_OFFER = re.compile(r"\b(?:would|do|if) you(?:'d| would)? (?:\w+ )?(?:like|want|wish|prefer)\b")
_PURPOSE = re.compile(
    r"^(?:to|in order to|before|once|so that|for|if|since|as)\b[^,]*,"
    r"|\b(?:so (?:that )?(?:i|we)|in order to|to (?:proceed|help|verify|assist|locate|look))\b[^?.]*"
    r"|\((?:e\.g|for example|such as)[^)]*\)"
)
_JOINT = re.compile(r"[,;:]|\b(?:and|as well as|along with)\b")
_WHEN_AND_WHERE = re.compile(r"\b(when|where) and (when|where)\b([^,?]*)")


@dataclass(frozen=True)
class Request:
    kind: Kind
    text: str
    """The sentences that ask something."""
    wants: tuple[Terms, ...]
    """Each piece of information that is asked for."""
    terms: Terms
    """Those of `text`."""
    context: Terms
    """Those of the whole message."""
    seeks_consent: bool


@lru_cache(maxsize=4096)
def read_request(message: str) -> Request:
    asking: list[tuple[Kind, str]] = []
    in_list = False
    for sentence in sentences(message):
        item = _LIST_ITEM.match(sentence)
        kind = _kind_of(sentence[item.end() if item else 0 :].lower())
        if item and in_list:
            asking.append(("information" if kind == "nothing" else kind, sentence[item.end() :]))
            continue
        if kind != "nothing":
            asking.append((kind, sentence))
        in_list = kind == "information" and (sentence.endswith(":") or "following" in sentence)
    kinds = {kind for kind, _ in asking}
    text = " ".join(sentence for _, sentence in asking)
    wants = [want for kind, part in asking if kind == "information" for want in _wants(part)]
    return Request(
        kind=next((kind for kind in _RANKED if kind in kinds), "nothing"),
        text=text,
        wants=tuple(dict.fromkeys(wants)),
        terms=terms(text),
        context=terms(message),
        seeks_consent="consent" in kinds,
    )


def _kind_of(sentence: str) -> Kind:
    if not _ASKS.search(sentence):
        return "nothing"
    if _OPEN.search(sentence):
        return "open"
    if _WANTS_A_VALUE.search(sentence):
        return "information"
    if _CONSENT.search(sentence):
        return "consent"
    if _OFFER.search(sentence):
        return "offer"
    return "open" if sentence.startswith("if ") and "?" not in sentence else "information"


def _wants(sentence: str) -> list[Terms]:
    sentence = _WHEN_AND_WHERE.sub(r"\1\3, \2\3", _PURPOSE.sub(" ", sentence.lower()))
    sentence = sentence.replace("first and last name", "name")
    return [found for part in _JOINT.split(sentence) if (found := terms(part))]
