"""Finds people's names in free text, by the words that introduce them."""

import re
from collections.abc import Container, Iterator

from tracetwin.privacy.digits import NUMBER_WORD
from tracetwin.privacy.kinds import PERSON
from tracetwin.privacy.vocabulary import (
    ALSO_WORDS,
    GIVEN_NAMES,
    MONTHS,
    NEVER_NAMES,
    OF_PLACES_AND_FIRMS,
    folded,
)

LETTERS = re.compile(r"(?:[^\W\d_][\u0300-\u036f]*)+")
SPELT = re.compile(
    r"(?<![\w'’])(?:[A-Za-z](?: (?:as in|like) [A-Za-z]+)?[-,. ]{1,3}){1,40}"
    r"[A-Za-z](?: (?:as in|like) [A-Za-z]+)?(?![\w'’])"
)
"""Letters read out one by one: "R-A-M", or "R as in Romeo, A, M"."""

_KIN = (
    "wife|husband|partner|son|daughter|child|kid|mother|mom|mum|father|dad|brother|sister|friend"
    "|cousin|aunt|uncle|niece|nephew|grand[a-z]+|colleague|coworker|boss|neighbou?r|fianc[eé]e?"
    "|girlfriend|boyfriend|companion|roommate|doctor"
)
_NOT_A_PERSONS = "product|item|company|business|file|tool|plan|hotel|street|city|brand|airport"
# What follows these is a name even in a transcript that has no capitals.
_CERTAIN = re.compile(
    rf"(?<![a-z])(?P<thing>(?:{_NOT_A_PERSONS}) )?(?:sur)?names?"
    r"(?: on (?:the|my) \w+)?(?:['’]s| is| are| was| would be| should be| will be)[:,]? "
    rf"|\b(?:my|full|first|last|{PERSON}) name\W{{1,4}}|\b(?:mr|mrs|ms|mx|dr|prof)\b\.? |\bi go by "
    r"|\bunder the name (?:of )?",
    re.I,
)
_LIKELY = re.compile(
    rf"\b(?:(?:{PERSON}|{_KIN})s?(?:[,:]| is| was)?|speaking (?:to|with)|on behalf of|named|miss"
    r"|(?:hi|hello|hey|dear|thanks|thank you|welcome(?: back)?|goodbye|sorry|morning|afternoon),?"
    r"|(?:regards|sincerely|cheers),?|name(?: \w+)? (?:to|from))[\s*]+",
    re.I,
)
_INTRODUCTION = re.compile(r"\b(?:i['’]?m|i am|this is|it['’]?s|it is|call me|that['’]s) ", re.I)
_ANSWER = re.compile(
    r"(?:^|[.!,] )(?:\W*\b(?:yes|yeah|sure|ok|okay|oh|u[hm]+|hi|hello|of course|it['’]?s|it is"
    r"|this is|i['’]?m|i am|that['’]s)\b)*\W*",
    re.I,
)
_NEXT_WORD = re.compile(rf"[\s*\"“]{{0,3}}((?:{LETTERS.pattern})(?:['’-]{LETTERS.pattern})*)(\.?)")
_CAPITALISED = re.compile(r"(?<![\w'’-])(?=[^\W\d_a-z])")
_NAMES_A_THING = re.compile(
    r"(?:\b(?:a|an|the|my|our|your|in|at|from|via|near|into|through|visit(?:ing)?"
    r"|(?:fl[yi]\w*|trip|go\w*|travel\w*|mov\w+|ship\w*|back|way|[A-Z]\w+) to)|\d)[ *]+$"
)
_IN_AN_ID = re.compile(r"(?<![\w.])([a-z]{2,20})[_.]([a-z]{2,20})(?:[_.]?\d|\b(?![_.]\w))", re.I)
_NUMBER = re.compile(NUMBER_WORD)
_MOST_WORDS = 4


def names_in(text: str, by_agent: bool, asked_for: bool, things: Container[str]) -> Iterator[str]:
    """`things` are the words that the tools and prompts use for what is not a person."""
    for cue in _CERTAIN.finditer(text):
        if not cue["thing"] and not (by_agent and cue[0].lower().startswith("name")):
            yield from _words_at(text, cue.end(), any_case=not by_agent)
    for cue in _LIKELY.finditer(text):
        words = _words_at(text, cue.end(), any_case=not by_agent)
        if _is_capitalised(words) or _starts_with_given_name(words):
            yield from (words if _could_be_a_person(words, things) else ())
    for first, last in _IN_AN_ID.findall(text):
        if folded(first) in GIVEN_NAMES and folded(last) not in NEVER_NAMES:
            yield from (first, last)
    if not by_agent:
        yield from _said_by_the_caller(text, asked_for, things)


def _said_by_the_caller(text: str, asked_for: bool, things: Container[str]) -> Iterator[str]:
    for cue in _INTRODUCTION.finditer(text):
        words = _words_at(text, cue.end(), any_case=True)
        named = _is_capitalised(words) or _starts_with_given_name(words)
        if named and _could_be_a_person(words, things):
            yield from words
    for start in _ANSWER.finditer(text) if asked_for else ():
        words = _words_at(text, start.end(), any_case=True)
        rest = text[start.end() + len(" ".join(words)) :]
        if re.match(r"$|[.,!;\n]| (?:and|born|date|spel|that|my|here|speaking)", rest):
            yield from (words if _could_be_a_person(words, things) else ())
    if asked_for or re.search(r"\bname\b", text, re.I):
        yield from (word for run in SPELT.findall(text) if len(word := spelt_word(run)) > 2)
    for start in _CAPITALISED.finditer(text):
        words = _words_at(text, start.end(), any_case=False)
        before = text[max(start.end() - 24, 0) : start.end()]
        if not words or _NAMES_A_THING.search(before) or words[0].isupper():
            continue
        begins_sentence = not re.search(r"[a-z,] $", before)
        is_pair = len(words) > 1 and not begins_sentence and not any(map(str.isupper, words))
        unknown = is_pair and all(folded(word) not in things for word in words)
        after_a_place = before.lower().split()[-1:] in (["san"], ["st."], ["saint"], ["santa"])
        if (_starts_with_given_name(words) or unknown) and not after_a_place:
            yield from (words if _could_be_a_person(words, things) else ())
    if text.islower():
        for word in LETTERS.finditer(text):
            if word[0] in GIVEN_NAMES and word[0] not in things:
                yield from _words_at(text, word.start(), any_case=True)[:2]


def spelt_word(run: str) -> str:
    return "".join(re.findall(r"\b[A-Za-z]\b", run))


def _words_at(text: str, at: int, any_case: bool) -> list[str]:
    """The words from a place on that could make up one name."""
    words: list[str] = []
    while len(words) < _MOST_WORDS and (match := _NEXT_WORD.match(text, at)):
        word, at = re.sub("['’]s$", "", match[1]), match.end()
        plain = folded(word)
        if "\n" in match[0] and words or re.match(r"[\d_@]|\.\w", text[match.end(1) :]):
            break
        if len(word) == 1 and word.isupper() and word != "I" and words:
            continue  # A middle initial.
        is_cased = word[0].isupper()
        head = re.split("['’]", plain)[0]
        is_word = head in NEVER_NAMES or _NUMBER.fullmatch(plain)
        if is_word and not (is_cased and plain in ALSO_WORDS | {"don"} and len(word) > 1):
            break
        is_particle = plain in ("van", "von", "de", "der", "da", "la", "bin", "al", "del", "di")
        if (
            not is_cased
            and not (words and is_particle)
            and (not any_case or _is_capitalised(words))
        ):
            break
        words.append(word)
        if match[2] or word != match[1]:
            break
    return words if _is_capitalised(words) else words[:3]


def _is_capitalised(words: list[str]) -> bool:
    return bool(words) and words[0][0].isupper()


def _starts_with_given_name(words: list[str]) -> bool:
    return bool(words) and folded(words[0]) in GIVEN_NAMES


def _could_be_a_person(words: list[str], things: Container[str]) -> bool:
    plain = [folded(word) for word in words]
    if not plain or plain[0] in GIVEN_NAMES:
        return bool(plain)
    if OF_PLACES_AND_FIRMS.intersection(plain) or (len(plain) == 1 and plain[0] in MONTHS):
        return False
    is_code = len(words) == 1 and words[0].isupper()
    return not is_code and not all(word in things and word not in ALSO_WORDS for word in plain)
