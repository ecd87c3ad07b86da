"""Reads what an agent's message asks of the caller."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, get_args

from tracetwin_evaluators.language.acts import Act, Sentence
from tracetwin_evaluators.language.glossary import WORD, Glossary, Terms
from tracetwin_evaluators.language.lexicon import has_a_word_of
from tracetwin_evaluators.language.sentences import is_question

RequestKind = Literal["information", "consent", "wish", "open", "nothing"]
"""A `wish` is what the caller would like; `open` is "anything else?". The first outranks."""

IDENTITY = frozenset(
    {"id", "name", "birth", "email", "phone", "address", "zip", "password", "pin", "card", "other"}
)
"""The meanings that make a question one about a particular person or record."""

MOMENTS = ("date", "time")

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
_NO_PROPOSAL = Act.OFFERS_MORE | Act.ASKS_REPEAT
LIST_ITEM = re.compile(r"(?:[-•]|\d{1,2}[.)])\s+")
_CLAUSE_END = re.compile(r"[,;:()—]")


@dataclass(frozen=True)
class Request:
    kind: RequestKind
    message: str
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
    reads_back: bool
    takes_yes_or_no: bool
    offers_a_choice: bool
    only_lays_out: bool
    """It has an "or" and no question, as "I have 9 or 11" has."""
    invites: bool
    """It asks what the caller wants, and not what else."""
    admits_trouble: bool
    asks_which: bool
    has_alternatives: bool
    offers_to_act: bool
    asks_again: bool
    """The agent didn't catch what was said."""
    asks_to_wait: bool
    bids_farewell: bool

    @property
    def identifies(self) -> bool:
        return any(want & IDENTITY for want in self.wants)

    @property
    def proposes(self) -> bool:
        """Whether a yes would set the agent to work, or settle a detail."""
        is_an_offer = self.takes_yes_or_no and self.seeks_a_wish
        return (self.seeks_consent or is_an_offer) and not self.seeks_a_fact

    @property
    def offers_an_alternative(self) -> bool:
        return self.admits_trouble or (self.offers_a_choice and not self.reads_back)

    @property
    def offers_a_list(self) -> bool:
        """Whether a list in it would be one to choose from, and no summary or form to fill in."""
        either = all if self.seeks_consent else any
        return either([self.asks_which, self.offers_a_choice])

    @property
    def may_offer_options(self) -> bool:
        is_plain = self.has_alternatives and not (self.identifies or self.takes_yes_or_no)
        is_a_wish = self.seeks_a_wish and not self.seeks_consent
        is_asked = self.kind not in ("open", "nothing")
        return self.only_lays_out or (is_asked and (self.offers_a_list or is_plain or is_a_wish))


@lru_cache(maxsize=4096)
def read_request(message: str, glossary: Glossary) -> Request:
    reading = glossary.read(message, "assistant")
    asking: list[tuple[RequestKind, Sentence]] = []
    in_list, is_summary = False, bool(reading.does(Act.ASKS_CONSENT))
    for sentence in reading.sentences:
        kind = _kind_of(sentence, glossary, is_known=bool(reading.language))
        if LIST_ITEM.match(sentence.text) and not is_question(sentence.text):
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
        message=message,
        text=text,
        wants=tuple(dict.fromkeys(wants)),
        terms=glossary.terms(text),
        context=glossary.terms(message),
        is_sure=is_sure,
        seeks_consent=any(k == "consent" or each.does(Act.ASKS_CONSENT) for k, each in asking),
        seeks_a_wish=any(_is_about_a_wish(each, glossary) for _, each in asking),
        seeks_a_fact=any(_seeks_a_fact(each, glossary) for each in questions),
        reads_back=bool(reading.does(Act.READS_BACK)),
        takes_yes_or_no=any(_takes_yes_or_no(each.text, glossary) for _, each in asking),
        offers_a_choice=bool(reading.does(Act.OFFERS_CHOICE)),
        only_lays_out=not (asking or reading.does(Act.CLAIMS_DONE | Act.CLOSES))
        and glossary.listed("alternatives").occur_in(message),
        invites=kinds == {"open"}
        and _is_open(text, glossary)
        and not has_a_word_of(text, "others"),
        admits_trouble=bool(reading.does(Act.ADMITS_TROUBLE)),
        asks_which=glossary.listed("which").occur_in(text),
        has_alternatives=glossary.listed("alternatives").occur_in(text),
        offers_to_act=bool(reading.does(Act.OFFERS_LOOKUP)),
        asks_again=bool(reading.does(Act.ASKS_REPEAT)),
        asks_to_wait=bool(last and last.does(Act.ASKS_TO_WAIT | Act.PROMISES)),
        bids_farewell=bool(last and last.does(Act.CLOSES | Act.HANDS_OFF)),
    )


def _kind_of(sentence: Sentence, glossary: Glossary, is_known: bool) -> RequestKind:
    if _only_points_back(sentence.text, glossary) and not sentence.does(_NO_PROPOSAL):
        return "consent"
    if kind := next((kind for act, kind in _KINDS.items() if sentence.does(act)), None):
        return kind
    if not is_question(sentence.text):
        return "nothing"
    # In doubt, a question about something is never brushed off, nor answered with a yes.
    if sentence.does(Act.ASKS_CONSENT) is None and sentence.does(Act.ASKS_FACT) is False:
        return "consent"
    if not is_known or glossary.terms(sentence.text) - glossary.vague:
        return "information"
    return "consent" if sentence.does(Act.ASKS_CONSENT) is None else "open"


def actions_in(text: str, glossary: Glossary) -> frozenset[str]:
    """The kinds of thing that a text speaks of doing."""
    kinds = {kind for wording in glossary.wordings for kind in wording.actions}
    return frozenset(kind for kind in kinds if glossary.listed("actions", kind).occur_in(text))


def _only_points_back(sentence: str, glossary: Glossary) -> bool:
    """As "Does that work?" does."""
    back = glossary.listed("points_back")
    rest = " ".join(word for word in WORD.findall(sentence) if not back.occur_in(word))
    is_short = is_question(sentence) and back.occur_in(sentence) and not glossary.terms(rest)
    return is_short and _takes_yes_or_no(sentence, glossary)


def _is_open(sentence: str, glossary: Glossary) -> bool:
    clauses = (WORD.findall(clause)[:2] for clause in re.split("[,;:¿]", sentence))
    # "¿Quiere que …?" has "qué" but for its accent, which transcripts drop.
    openings = (words for words in clauses if not glossary.listed("preference").at(words, 0)[0])
    return any(glossary.listed("open_questions").find(words) is not None for words in openings)


def _takes_yes_or_no(sentence: str, glossary: Glossary) -> bool:
    lists = (glossary.listed(name) for name in ("telling", "alternatives"))
    needs_more = _is_open(sentence, glossary) or any(each.occur_in(sentence) for each in lists)
    has_a_verb = len(WORD.findall(sentence)) > 2  # "Your year?" has none.
    return is_question(sentence) and has_a_verb and not needs_more


def _seeks_a_fact(sentence: Sentence, glossary: Glossary) -> bool:
    is_a_proposal = sentence.does(Act.ASKS_CONSENT) and not _is_open(sentence.text, glossary)
    is_a_wish = _is_about_a_wish(sentence, glossary)
    return is_question(sentence.text) and not (is_a_proposal or is_a_wish)


def _may_name_a_want(sentence: Sentence) -> bool:
    return sentence.does(Act.ASKS_FACT) is not False or bool(LIST_ITEM.match(sentence.text))


def _is_about_a_wish(sentence: Sentence, glossary: Glossary) -> bool:
    return bool(sentence.does(_WISH)) or glossary.listed("preference").occur_in(sentence.text)


def _bare(sentence: Sentence) -> str:
    item = LIST_ITEM.match(sentence.text)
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
    if "when" in head:
        head |= moments_named(" ".join(words), glossary)
    return head | whole & {"other"} if head - {"id"} else whole


def moments_named(text: str, glossary: Glossary) -> Terms:
    """Which of a date and a time it speaks of. The glossary has both as "when"."""
    return frozenset(kind for kind in MOMENTS if glossary.listed("kinds", kind).occur_in(text))
