"""Picks the sentence with which callers typically ask for a flow."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache

from tracetwin.diagnosis.vocabulary import in_english, terms
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act, default_reader
from tracetwin_evaluators.language.sentences import plain, sentences

_WORD = re.compile(r"[^\W\d_]+")
_ASKS = Act.REQUESTS | Act.INSTRUCTS | Act.ASKS_HUMAN
_ANSWERS = Act.AGREES | Act.REFUSES | Act.AMENDS | Act.FRUSTRATED
_LENGTHS = range(12, 140)
_OTHERS_COMPARED = 60


def find_trigger(
    tools: Sequence[str],
    own: Sequence[Conversation],
    everyone: Sequence[Conversation],
    is_personal: Callable[[str, Conversation], bool],
) -> str:
    """The request whose words best tell this flow's callers from others. Empty if none is safe."""
    said = [list(_requests(conversation, tools)) for conversation in own]
    others = everyone[:: len(everyone) // _OTHERS_COMPARED + 1]
    ours, theirs = _callers_by_word(said), _callers_by_word([_requests(c, ()) for c in others])
    named = set(terms(" ".join(tools)))

    def fit(sentence: str) -> float:
        words = _words(sentence)
        telling = sum(ours[w] / len(own) - theirs[w] / len(others) for w in sorted(words))
        read = default_reader().read(sentence, "user")
        asks = bool(read.does(_ASKS)) - bool(read.does(_ANSWERS))
        return (
            telling + asks + len(named.intersection(terms(in_english(sentence, read.language))))
        ) / (len(words) + 8)

    usual = {
        sentence: conversation
        for conversation, requests in zip(own, said, strict=True)
        for sentence in requests
        if all(ours[word] + theirs[word] > 2 for word in _words(sentence)) and fit(sentence) > 0
    }
    best_first = sorted(usual, key=fit, reverse=True)
    return next((s for s in best_first if not is_personal(s, usual[s])), "")


def _requests(conversation: Conversation, tools: Sequence[str]) -> Iterator[str]:
    end = next((i for i, call in conversation.calls() if call.tool in tools), None)
    for index, message in conversation.messages("user"):
        if end is None or index < end:
            yield from _general(message.content)


@lru_cache(maxsize=4096)
def _general(text: str) -> list[str]:
    """A sentence with a number is about one record or date, and can't stand for a flow."""
    return [s for s in sentences(plain(text)) if len(s) in _LENGTHS and not re.search(r"\d", s)]


def _words(sentence: str) -> set[str]:
    return set(_WORD.findall(sentence.lower()))


def _callers_by_word(said: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(word for caller in said for word in _words(" ".join(caller)))
