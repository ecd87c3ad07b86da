"""Reads what an agent's message asks of the caller."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from tracetwin_evaluators.language.acts import Act, Sentence
from tracetwin_evaluators.language.glossary import WORD, Glossary, Terms
from tracetwin_evaluators.language.sentences import is_question

RequestKind = Literal["information", "consent", "wish", "open", "nothing"]
"""A `wish` is what the caller would like; `open` is "anything else?". The first outranks."""

IDENTITY = frozenset(
    {"id", "name", "birth", "email", "phone", "address", "zip", "password", "pin", "card", "other"}
)
"""The meanings that make a question one about a particular person or record."""

_KINDS: dict[Act, RequestKind] = {
    Act.OFFERS_MORE: "open",
    Act.ASKS_FACT: "information",
    Act.ASKS_CONSENT: "consent",
    Act.OFFERS_CHOICE: "information",
    Act.OFFERS_LOOKUP: "wish",
}
_ASKED_BY_ACT = {
    Act.ASKS_NAME: "name",
    Act.ASKS_BIRTH_DATE: "birth",
    Act.ASKS_EMAIL: "email",
    Act.ASKS_PHONE: "phone",
    Act.ASKS_ADDRESS: "address",
}
_WISH = Act.OFFERS_CHOICE | Act.OFFERS_LOOKUP
_LIST_ITEM = re.compile(r"(?:[-•]|\d{1,2}[.)])\s+")
_CLAUSE_END = re.compile(r"[,;:()—]")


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
    is_sure: bool
    """False where it may be no request at all."""
    seeks_consent: bool
    seeks_a_wish: bool
    seeks_a_fact: bool
    """It holds a question that neither a yes to the plan nor a wish would answer."""
    asks_which: bool
    has_alternatives: bool
    offers_to_act: bool
    asks_again: bool
    """The agent didn't catch what was said."""
    asks_to_wait: bool
    bids_farewell: bool


@lru_cache(maxsize=4096)
def read_request(message: str, glossary: Glossary) -> Request:
    reading = glossary.read(message, "assistant")
    asking: list[tuple[RequestKind, Sentence]] = []
    in_list, is_summary = False, bool(reading.does(Act.ASKS_CONSENT))
    for sentence in reading.sentences:
        kind = _kind_of(sentence, glossary, is_known=bool(reading.language))
        if _LIST_ITEM.match(sentence.text) and not is_question(sentence.text):
            # "- Refund: $40" under a request to confirm is a summary, and no question.
            is_wanted = in_list and not (is_summary and ": " in sentence.text)
            kind = "information" if is_wanted else kind if kind == "consent" else "nothing"
        elif sentence.text.endswith(":"):
            # An item's second sentence doesn't end the list, but a new heading does.
            in_list = kind == "information"
        if kind != "nothing":
            asking.append((kind, sentence))
    if not (is_sure := bool(asking)):
        doubtful = (each for each in reading.sentences if each.does(Act.ASKS_FACT) is None)
        asking = [("information", each) for each in doubtful if reading.language]
    kinds = {kind for kind, _ in asking}
    text = " ".join(_bare(sentence) for _, sentence in asking)
    questions = [sentence for kind, sentence in asking if kind == "information"]
    wants = [want for each in questions for want in _wants(each, glossary)]
    if questions and not wants:  # "Could you provide those?" points back.
        named = (each for each in reading.sentences if _may_name_a_want(each))
        wants = [want for each in named for want in _wants(each, glossary) if want & IDENTITY]
    last = reading.sentences[-1] if reading.sentences and not is_sure else None
    return Request(
        kind=next((kind for kind in get_args(RequestKind) if kind in kinds), "nothing"),
        text=text,
        wants=tuple(dict.fromkeys(wants)),
        terms=glossary.terms(text),
        context=glossary.terms(message),
        is_sure=is_sure,
        seeks_consent=any(k == "consent" or each.does(Act.ASKS_CONSENT) for k, each in asking),
        seeks_a_wish=any(_is_about_a_wish(each, glossary) for _, each in asking),
        seeks_a_fact=any(
            is_question(each.text)
            and not (each.does(Act.ASKS_CONSENT) or _is_about_a_wish(each, glossary))
            for each in questions
        ),
        asks_which=glossary.listed("which").occur_in(text),
        has_alternatives=glossary.listed("alternatives").occur_in(text),
        offers_to_act=bool(reading.does(Act.OFFERS_LOOKUP)),
        asks_again=bool(reading.does(Act.ASKS_REPEAT)),
        asks_to_wait=bool(last and last.does(Act.ASKS_TO_WAIT | Act.PROMISES)),
        bids_farewell=bool(last and last.does(Act.CLOSES | Act.HANDS_OFF)),
    )


def _kind_of(sentence: Sentence, glossary: Glossary, is_known: bool) -> RequestKind:
    if kind := next((kind for act, kind in _KINDS.items() if sentence.does(act)), None):
        return kind
    if not is_question(sentence.text):
        return "nothing"
    # In doubt, a question about something is never brushed off, nor answered with a yes.
    if not is_known or glossary.terms(sentence.text) - glossary.vague:
        return "information"
    return "consent" if sentence.does(Act.ASKS_CONSENT) is None else "open"


def _may_name_a_want(sentence: Sentence) -> bool:
    return sentence.does(Act.ASKS_FACT) is not False or bool(_LIST_ITEM.match(sentence.text))


def _is_about_a_wish(sentence: Sentence, glossary: Glossary) -> bool:
    return bool(sentence.does(_WISH)) or glossary.listed("preference").occur_in(sentence.text)


def _bare(sentence: Sentence) -> str:
    item = _LIST_ITEM.match(sentence.text)
    return sentence.text[item.end() :] if item else sentence.text


def _wants(sentence: Sentence, glossary: Glossary) -> list[Terms]:
    clauses = [WORD.findall(clause) for clause in _CLAUSE_END.split(_bare(sentence))]
    if len(clauses) > 1 and glossary.listed("preambles").at(clauses[0], 0)[0]:
        del clauses[0]
    parts = (part for clause in clauses for part in _split(clause, glossary))
    wants = [want for part in parts if (want := _head(part, glossary))]
    if not any(want & IDENTITY for want in wants):  # As in "Who am I speaking with?"
        wants += [frozenset([fact]) for act, fact in _ASKED_BY_ACT.items() if sentence.does(act)]
    return wants


def _split(words: list[str], glossary: Glossary) -> list[list[str]]:
    """At each "and" that is no part of a phrase such as "first and last name"."""
    parts: list[list[str]] = [[]]
    at = 0
    while at < len(words):
        phrase, joint = (
            glossary.meanings.at(words, at)[0],
            glossary.listed("joins").at(words, at)[0],
        )
        if joint and joint >= phrase:
            parts.append([])
        else:
            parts[-1] += words[at : at + max(phrase, 1)]
        at += max(phrase, joint, 1)
    return parts


def _head(words: list[str], glossary: Glossary) -> Terms:
    """What is asked for: a reason in "the reason for the change", but an order's id, not any id."""
    whole, end = glossary.terms(" ".join(words)), glossary.listed("asides").find(words)
    head = glossary.terms(" ".join(words[:end]))
    return head | whole & {"other"} if head - {"id"} else whole
