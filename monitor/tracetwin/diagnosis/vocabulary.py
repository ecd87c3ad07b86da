"""The words by which a check and a passage of English are compared."""

import re
from functools import lru_cache
from itertools import pairwise

from tracetwin_evaluators.language.words import name_words, stem

_STEM_LENGTH = 5  # Snowball alone keeps "modify" and "modification" apart.
_NEGATED = re.compile(r"^un(?=\w{3,}(ed|wn)$)")
_ESCAPE = re.compile(r"\\\w")

_STOP_WORDS = """
    a an and any are as at be been by can d do does each for from get has have i if in is it its
    must needs no not of on or s should that the their them then these they this to was which will
    with you your made up
    all args bind called cel double duration error exists false filter greatest known latest least
    lists map math null orvalue range result seen size starts succeeded sum tool_name true value
    agent agents caller said mentioned prompt says
"""
_SYNONYMS = """
    change modify update edit amend alter
    user customer client
    hurt injury injured
    pay payment paid
    count number
    look lookup
    obtain collect gather
    confirm confirmation consent agree agrees approval
    identify identified identity authenticate authenticated verify verified
    request requested ask
    human person representative
    recommend recommendation suggest advise advice opinion subjective
    invent fabricate guess
"""
# What a prompt says where a check's name says the word on the left.
_IMPLIED = {
    "stated told quoted disclosed listed summarised summarized": "list details tell read confirm",
    "looked lookup checked": "look check sure",
    "fixed": "cannot change",
    "kept unchanged same": "without change",
    "offered": "ask",
    "requested": "need want",
    "chosen": "provide ask",
}
BINDING = re.compile(
    r"\b(must|should|shall|can|cannot|may|needs?|only|never|always|not|don't|required?)\b", re.I
)
"""What tells a rule from a description."""
ANY_RULE = "about after always ask before call first never only say tell user when"
"""Words that rules on every subject have."""


def _stem(word: str) -> str:
    return stem(_NEGATED.sub("", word))[:_STEM_LENGTH]


_IGNORED = set(_STOP_WORDS.split())
_FIRST_SYNONYM = {
    _stem(word): _stem(line.split()[0]) for line in _SYNONYMS.splitlines() for word in line.split()
}


@lru_cache(maxsize=8192)
def terms(text: str) -> tuple[str, ...]:
    """The stems of a text's words, and each pair of neighbours. Code and patterns will do."""
    stems = [_stem(word) for word in name_words(_ESCAPE.sub(" ", text)) if word not in _IGNORED]
    stems = [_FIRST_SYNONYM.get(each, each) for each in stems if len(each) > 1]
    return (*stems, *map(" ".join, pairwise(stems)))


def implied_by(name: str) -> str:
    own = set(name_words(name))
    return " ".join(meaning for cues, meaning in _IMPLIED.items() if own & set(cues.split()))
