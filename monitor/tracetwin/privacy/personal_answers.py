"""Finds the personal details that only the question before them marks as such."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tracetwin.privacy import contacts
from tracetwin.privacy.answers import is_an_aside
from tracetwin.privacy.kinds import PERSON, FieldKind
from tracetwin.privacy.made_up_names import is_a_listed_name
from tracetwin.privacy.personal_data import PersonalData
from tracetwin.privacy.stretches import ReplyWord, clauses, codes, digits_among, text_of, words_of
from tracetwin.privacy.unplaced import may_be_a_code, may_be_a_password
from tracetwin.privacy.vocabulary import (
    ALSO_WORDS,
    GIVEN_NAMES,
    has_an_unusual_word,
    is_no_word,
    is_unusual,
)
from tracetwin.privacy.words import UNSPACED, flat, is_common, listed, pattern, says, without
from tracetwin_evaluators.language.acts import Act, default_reader
from tracetwin_evaluators.language.calendar import date_mentions
from tracetwin_evaluators.language.digits import digits_in, may_say_a_number
from tracetwin_evaluators.language.sentences import is_entry, is_question
from tracetwin_evaluators.language.words import folded

CUES: dict[FieldKind, tuple[str, ...]] = {
    "name": ("name",),
    "birth": ("birth",),
    "phone": ("phone",),
    "email": ("email",),
    "postcode": ("postcode",),
    "street": ("street",),
    "card": ("card", "any_card"),
    "id": ("person_id", "code"),
}
_ACTS: dict[FieldKind, Act] = {
    "name": Act.ASKS_NAME,
    "birth": Act.ASKS_BIRTH_DATE,
    "phone": Act.ASKS_PHONE,
    "email": Act.ASKS_EMAIL,
    "street": Act.ASKS_ADDRESS,
    "card": Act.ASKS_CARD,
}
_ASKS = Act(sum(_ACTS.values()))
_LONGEST_QUESTION = 600
_LONGEST_BARE_REPLY = 60
_AN_ID = re.compile(r"[A-Z]{1,4}-?\d{6,}[A-Z]{0,2}|\d{6,}-?[A-Z]{1,2}")
_MOST_NAMES = 6
_MOST_CODES_OF_AN_ANSWER = 4
_HOURS = re.compile(r"[0-2]?\d:[0-5]\d(?!\d)")
_MOST_WORDS_OF_A_NUMBER = 16
_NEAR = re.compile(r"(?:\S++\s*+){1,28}")
_SPELT_OR_ODD = re.compile(r"\w[_@#]\w|[a-z][A-Z]|\b\w\W+\w\W+\w\b")
_A_YEAR = re.compile(r"(?:19|20)\d\d")
_NUMBER_IN_SIGNS = r"[\d一二三四五六七八九十]{1,3}"
_IN_SIGNS = re.compile(rf"{_NUMBER_IN_SIGNS} ?[月월] ?{_NUMBER_IN_SIGNS} ?[日号號일]?")
_MOST_WORDS_AROUND_A_PIECE = 4
_MOST_WORDS_OF_A_STREET = 8
_LEADS_TO_A_NAME = ("my_name", "i_am", "it_is", "title", "name", "caseless_frame")
_KIND_OF_STREET = re.compile(f"{contacts.SUFFIXES}|{contacts.PREFIXES}|{contacts.UNITS}", re.I)
_UNSPACED = re.compile(f"[{UNSPACED}]")


@lru_cache(maxsize=1024)
def asked_for(text: str, language: str | None) -> frozenset[FieldKind]:
    """What an agent's message may ask for. Unsure counts, where its words agree."""
    reading = default_reader().read(text[-_LONGEST_QUESTION:], "assistant", language)
    kinds: set[FieldKind] = set()
    has_a_question = any(is_question(sentence.text) for sentence in reading.sentences)
    for sentence in reading.sentences:
        words = sentence.text
        is_put = is_question(words) or says(words, "request") or is_entry(words)
        may_ask = sentence.does(Act.ASKS_FACT) is not False or len(words.split()) < 5
        if not is_put and (has_a_question or not may_ask):
            continue
        named = {kind for kind, cues in CUES.items() if says(words, *cues)}
        if says(words, "open_code") and not says(words, "person_id"):
            named.discard("id")
        # An id that is of no thing is a person's.
        is_an_id = says(words, "any_id") or (reading.language and sentence.does(Act.ASKS_ID))
        if is_an_id and not says(without(flat(words), "any_id"), "other_number", "named_thing"):
            named.add("id")
        kinds |= named
        for kind, act in _ACTS.items() if reading.language else ():
            does = sentence.does(act)
            is_explained = named or sentence.acts & _ASKS or says(words, "other_number")
            if does or (does is None and not (is_explained or kind == "birth")):
                kinds.add(kind)
        if "id" in named and not says(words, "card"):  # A member's card is no payment card.
            kinds.discard("card")
        if "email" in named and not sentence.does(Act.ASKS_ADDRESS):
            kinds.discard("street")
        is_a_thing = says(words, "named_thing") and not sentence.does(Act.ASKS_NAME)
        if "name" in named and (is_a_thing or _asks_a_things_name(words)):
            kinds.discard("name")
    return frozenset(kinds)


def _asks_a_things_name(sentence: str) -> bool:
    *asked, rest = pattern("name_of").split(flat(sentence))
    is_a_person = re.search(PERSON, rest) or says(rest, "a_person", "before_a_name")
    return bool(asked) and not is_a_person


def unplaced_details(
    text: str, asked: str, language: str | None
) -> Iterator[tuple[FieldKind, str]]:
    """A bare id or a name, in reply to a question that names nothing else that it could be."""
    if len(text) > _LONGEST_BARE_REPLY or not (may_be_a_code(text) or may_be_a_password(text)):
        return
    own = [text[word.start : word.end] for word in words_of(text) if word.kind != "frame"]
    if not 0 < len(own) <= 2:
        return
    reading = default_reader().read(asked[-_LONGEST_QUESTION:], "assistant", language)
    question = without(flat(asked[-_LONGEST_QUESTION:]), "account", "any_id")
    is_a_choice = says(question, "which") and not says(question, "a_user")
    if is_a_choice or says(question, "other_number", "amount", "measure", "named_thing"):
        return
    is_open = says(question, "open_question") and len(own) == 1
    for word in own:
        if _AN_ID.fullmatch(word):
            yield "id", word
        elif word.istitle() and is_unusual(word):
            # In an unknown language any word is unusual, so it must be in a list of names.
            is_a_name = is_open and is_no_word(word) if reading.language else is_a_listed_name(word)
            if is_a_name:
                yield "name", word


def names_answered(text: str, language: str | None) -> Iterator[str]:
    """The words of a reply that are left when all that leads in or out is set aside."""
    blanked = without(flat(text), *_LEADS_TO_A_NAME)
    for date in date_mentions(text):
        blanked = blanked[: date.start] + "," * (date.end - date.start) + blanked[date.end :]
    reply = "".join(new if new in " ," else old for old, new in zip(text, blanked, strict=True))
    is_cased, found = not (text[1:].islower() or text.isupper()), 0
    for clause in clauses(reply, words_of(reply)):
        words = [reply[word.start : word.end] for word in clause]
        if found and not all(map(_may_be_a_name, words)):
            continue
        if not all(map(_may_be_a_name, words)) and is_an_aside(reply, clause, language):
            continue
        for word in _leading_names(clause, words, is_cased):
            found += 1
            yield word


def _leading_names(clause: list[ReplyWord], words: list[str], is_cased: bool) -> Iterator[str]:
    taken = 0
    is_a_pair = len(words) > 1 and all(map(str.istitle, words))
    is_a_pair &= all(word.kind == "plain" for word in clause)
    for word, written in zip(clause, words, strict=True):
        is_a_particle = folded(written) in listed("particle")
        is_lower = is_cased and written.islower()
        is_a_word = word.kind in ("plain", "frame") and not is_lower
        goes_with_one = taken and word.kind == "plain" and written.istitle()
        if (
            is_a_word
            and taken < _MOST_NAMES
            and (goes_with_one or is_a_pair or _may_be_a_name(written))
        ):
            taken += 1
            yield written
        elif not (is_a_particle or word.kind == "letter" or (word.kind == "frame" and not taken)):
            return


def _may_be_a_name(word: str) -> bool:
    plain = folded(word)
    if plain in GIVEN_NAMES or plain in ALSO_WORDS - listed("never_a_name") - listed("particle"):
        return True
    is_a_frame = pattern("frame").fullmatch(flat(word)) or plain in listed("never_a_name")
    return not is_a_frame and not re.search(r"[\d@]", word) and not is_common(word)


def add_address(found: PersonalData, text: str, language: str | None) -> None:
    """The street comes first in any form of address, with its number. The city stays."""
    parts = words_of(text)
    own = [each for each in clauses(text, parts) if not is_an_aside(text, each, language)]
    own = [each for each in own if any(word.kind != "frame" for word in each)]
    if not any(word.digits for each in own for word in each) and not _UNSPACED.search(text):
        return
    line = next((each for each in own if any(map(_is_a_word, each))), [])
    written = text_of(text, line) if line else ""
    if _UNSPACED.search(written) or (written and written.lower() == written.upper()):
        for part in re.finditer(r"\S{4,}", without(flat(written), "street", "caseless_frame")):
            found.add("literal", written[part.start() : part.end()])
    elif len(line) <= _MOST_WORDS_OF_A_STREET:
        for word in filter(_is_a_word, line):
            name = text[word.start : word.end]
            if not _KIND_OF_STREET.fullmatch(name) and (name.istitle() or not is_common(name)):
                found.add_street_name(name)
    for code in (code for each in own for code in codes(text, each)):
        digits = digits_among(code)
        if len(digits) in range(5, 9) or (len(code) == 2 and code[0].kind == "odd"):
            found.add("postcode", text_of(text, code))
        if len(digits) < 5 and line and code[0].start <= line[-1].end + len(", number "):
            found.add("house", digits)


def _is_a_word(word: ReplyWord) -> bool:
    return word.kind == "plain"


def unread_answer(text: str, kind: FieldKind, language: str) -> str | None:
    """A short reply that we can't read as what was asked for, and that must be it all the same.

    That is a date or a number in an unknown language or calendar, or a birthday by its feast.
    """
    parts = [word for word in words_of(text) if word.kind != "frame"]
    if parts and kind == "birth" and _A_YEAR.fullmatch(text_of(text, parts[-1:])):
        parts.pop()  # It stays in any birth date.
    if not 0 < len(parts) <= _MOST_WORDS_OF_A_NUMBER or is_question(text):
        return None
    value = text_of(text, parts)
    if _UNSPACED.search(value):
        found = _IN_SIGNS.search(value)
        return found[0] if found else None
    if kind == "birth" and says(value, "feast"):
        return value
    plain = [text[word.start : word.end] for word in parts if word.kind == "plain"]
    is_foreign = any(map(is_no_word, plain)) and 2 * sum(map(is_common, plain)) < len(plain)
    is_long = len(parts) >= (2 if kind == "birth" else 4)
    return value if is_foreign and is_long and not is_an_aside(text, parts, language) else None


def is_only_digits(text: str) -> bool:
    """Whether a reply is a piece of a number, and not a sentence with numbers in it."""
    kinds = [word.kind for word in words_of(text)]
    return "odd" not in kinds and kinds.count("plain") <= _MOST_WORDS_AROUND_A_PIECE


def _may_be_an_id(value: str) -> bool:
    """A price, a lone number word and an everyday word are none, whatever was asked."""
    if len(value) <= 3 or re.search(r"[$€£₽]", value):
        return False
    return bool(re.search(r"\d", value)) or len(digits_in(value)) > 2 or has_an_unusual_word(value)


def ids_in(text: str, is_asked: bool) -> Iterator[str]:
    """The codes that answer a question for a person's id, or that the words before call one."""
    if is_asked:
        yield from _ids_in(text, is_asked)
    elif says(text, "person_id"):
        # Prompts and agents mention ids all the time, so only what follows the words is read.
        for cue in pattern("person_id").finditer(flat(text)):
            near = _NEAR.match(text, cue.start())
            if near and (re.search(r"\d", said := near[0]) or _may_give_an_id(said)):
                yield from _ids_in(said, is_asked)


def _may_give_an_id(text: str) -> bool:
    return may_say_a_number(text) or says(text, "user_name") or bool(_SPELT_OR_ODD.search(text))


def _ids_in(text: str, is_asked: bool) -> Iterator[str]:
    plain, parts, previous = flat(text), words_of(text), 0
    found = list(codes(text, parts))
    # Among many codes, as in a summary of a booking, only its label tells which is the answer.
    may_be_bare = is_asked and len(found) <= _MOST_CODES_OF_AN_ANSWER
    for code in found:
        lead = plain[max(previous, code[0].start - 60) : code[0].start]
        previous = code[-1].end
        *before, rest = pattern("person_id").split(lead)
        is_other = pattern("other_number", "phone", "birth", "amount").search(rest)
        is_labelled = before and len(without(rest, "frame", "is").split()) < 4
        value, digits = text_of(text, code), digits_among(code)
        is_a_date = any(m.start <= code[0].start < m.end for m in date_mentions(text) if m.sure)
        if (is_labelled or may_be_bare) and not (is_other or is_a_date or _HOURS.match(value)):
            if len(digits) > 4 and (" " in value or any(word.kind == "number" for word in code)):
                yield digits
            if len(value) > 3 and (" " not in value or len(digits) <= 4):
                yield from filter(_may_be_an_id, re.split(r"[\n—`]", value))
    words = [word for word in parts if word.kind != "frame"]
    for word in words if len(words) == 1 or says(text, "user_name") else ():
        # A user name may be letters alone.
        written, lead = text[word.start : word.end], plain[max(word.start - 40, 0) : word.start]
        is_named = re.search(rf"(?:{pattern('user_name').pattern})[ :]*$", without(lead, "is"))
        is_alone = is_asked and len(words) == 1
        if word.kind == "plain" and (is_named or is_alone) and is_unusual(written):
            yield written
