"""Takes a bare value for private unless the question, or a business record, says what it is.

No list has all the ways to ask for a secret. So the words listed for this are those of harmless
things, and one that is missing hides a value too many.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from tracetwin.privacy import words
from tracetwin.privacy.cards import MISTYPED_LENGTHS, NUMBER_WORDS
from tracetwin.privacy.known import Secret
from tracetwin.privacy.names import LETTERS
from tracetwin.privacy.readings import forms
from tracetwin.privacy.shapes import looks_random
from tracetwin.privacy.stretches import ReplyWord, digits_among, text_of
from tracetwin.privacy.tool_calls import business_values
from tracetwin_evaluators.conversation import Message, Step, ToolCall
from tracetwin_evaluators.language.sentences import is_question, sentences

_PLACES_A_VALUE = (
    *("other_number", "amount", "card_end"),
    *("birth", "street", "postcode", "email", "person_id"),
)
_CODE_LENGTHS = range(4, 13)
_A_QUANTITY = re.compile(r"^[012]?\d[.:][0-5]\d$|000$|\d[.,]\d\d?$|^(?:19|20)\d\d$|^\+|/")
_A_WORD_WITH_DIGITS = re.compile(r"(?=.{8})(?=.*[a-z]{4})(?=.*\d)[^\s_/.]+")
_LONGEST_BARE_REPLY = 200
_MOST_WORDS_AROUND = 4


def may_be_a_code(text: str | bytes) -> bool:
    """Whether it is little more than a number, or a word with digits."""
    return _bare_code().opens(text)


@cache
def _bare_code() -> words.Gate:
    digit = rf"(?:\p{{Nd}}|\b(?:{NUMBER_WORDS}) )"
    code = rf"(?:{digit}[ ,.-]*){{3}}|[a-z]{{4}}\S?\d|\d[a-z]{{4}}|(?:\d[a-z]+){{3}}"
    return words.Gate(rf"^(?:\S+ ){{0,6}}[^\s\d]*(?:{code})\S*(?: \S+){{0,12}}$")


def may_be_a_password(text: str) -> bool:
    """Whether it is a rare word with little around it, or a string of them."""
    if text.count(" ") >= _MOST_WORDS_AROUND and not _a_string_of_words().opens(text):
        return False
    said = LETTERS.findall(text[:_LONGEST_BARE_REPLY])
    rare = len(said) - sum(map(words.is_common, said))
    return rare > (0 if len(said) <= _MOST_WORDS_AROUND else len(said) // 2)


@cache
def _a_string_of_words() -> words.Gate:
    return words.Gate(r"^(?:\S+ ){0,3}(?:\pL{3,},? ){3,}\pL{3,}\.?$")


@lru_cache(maxsize=1024)
def is_placed(asked: str, fits_a_phone: bool = True) -> bool:
    """Whether an agent's message asks for a known thing that is no secret: an order, a size."""
    said = sentences(asked)
    first = next((at for at, each in enumerate(said[:-1]) if _asks(each)), -1)
    text = words.flat(" ".join(said[first:]))
    if not words.says(text, *_PLACES_A_VALUE, "phone", "measure", "which"):
        return False
    # A code is sent to a phone, and an account may be a bank's.
    if words.says(text, "account_number") or words.says(
        words.without(text, "phone", "account"), *_PLACES_A_VALUE
    ):
        return True
    fits = fits_a_phone or words.says(text, "measure", "which")
    return fits and not words.says(text, "near_secret", "any_code", "account", "access")


def _asks(sentence: str) -> bool:
    return is_question(sentence) or words.says(sentence, "request")


def coded(reply: str, code: list[ReplyWord]) -> Secret | None:
    """A value with the form of a secret. Ids are in capitals, and quantities are round."""
    value, size = text_of(reply, code), len(digits_among(code))
    if any(word.kind != "number" for word in code):
        is_one = _A_WORD_WITH_DIGITS.fullmatch(value) or (looks_random(value) and value.islower())
        return Secret(value, "answer") if is_one else None
    if size in MISTYPED_LENGTHS:
        return Secret(value, "card")
    is_a_quantity = _A_QUANTITY.search(value) or _A_QUANTITY.search(forms(value)[0])
    return Secret(value, "answer") if size in _CODE_LENGTHS and not is_a_quantity else None


class Records:
    """What the business has shown or taken, read once as a conversation is gone through."""

    def __init__(self, steps: Sequence[Step], is_over: bool) -> None:
        self._steps, self._is_over = steps, is_over
        self._read = 0
        self._values: set[str] = set()

    def leave_unexplained(self, value: str, reply: int) -> bool:
        """Tells when the agent next speaks, so that spans give what a finished conversation does.

        Give the replies, as places among the steps, in order.
        """
        later = range(reply + 1, len(self._steps))
        end = next((at for at in later if _is_the_agents(self._steps[at])), None)
        if end is None and not self._is_over:
            return False
        for step in self._steps[self._read : end]:
            self._values.update(map(_bare, business_values(step)) if type(step) is ToolCall else ())
        self._read = end or len(self._steps)
        return self._values.isdisjoint(_spellings(value))


def _is_the_agents(step: Step) -> bool:
    return type(step) is Message and step.role == "assistant"


def _bare(value: str) -> str:
    """An id without the letters and signs that callers leave out: 5510 of `#W5510`."""
    bare = re.sub(r"\.0+$|[\W_]", "", words.flat(value))
    return re.sub(r"^[a-z]{1,4}(?=\d+$)", "", bare)


def _spellings(value: str) -> Iterator[str]:
    yield from map(_bare, (value, *forms(value)))
