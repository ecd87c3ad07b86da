"""Finds people's names in free text, by the words that introduce them."""

import re
from collections.abc import Container, Iterator

from tracetwin.privacy.kinds import PERSON
from tracetwin.privacy.vocabulary import (
    ALSO_WORDS,
    GIVEN_NAMES,
    NEVER_NAMES,
    OF_PLACES_AND_FIRMS,
    is_unusual,
)
from tracetwin_evaluators.language.calendar import MONTHS
from tracetwin_evaluators.language.digits import NUMBER_WORD
from tracetwin_evaluators.language.words import folded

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
_THINGS = "product|item|company|business|file|tool|plan|hotel|street|city|brand|airport"
# What follows these is a name even in a transcript that has no capitals.
_CERTAIN_CUE = re.compile(
    rf"(?<![a-z])(?P<thing>(?:{_THINGS}) )?(?:sur)?names?"
    r"(?: on (?:the|my) \w+)?(?:['’]s| is| are| was| would be| should be| will be)[:,]? "
    rf"|\b(?:full|first|last|{PERSON}) name[:*]{{1,3}} ?"
    r"|(?:^|[.,] )(?:my |first |last |sur)name (?!is |was )"
    r"|\b(?:mr|mrs|ms|mx|dr|prof)\b\.? |\bi go by |\bunder the name (?:of )?",
    re.I,
)
_LIKELY_CUE = re.compile(
    rf"\b(?:(?:{PERSON}|{_KIN})s?(?:[,:]| is| was)?|speaking (?:to|with)|on behalf of|named|miss"
    r"|(?:hi|hello|hey|dear|thanks|thank you|welcome(?: back)?|goodbye|sorry|morning|afternoon),?"
    r"|(?:regards|sincerely|cheers),?|name(?: \w+)? (?:to|from))[\s*]+",
    re.I,
)
_INTRODUCTION = re.compile(
    r"\b(?:(?P<self>i['’]?m|i am|this is)|it['’]?s|it is|call me|that['’]s) ", re.I
)
_DESCRIBES = re.compile(r"\w+(?:ing|ed|ly|ous|ful|ble|ive|less|ent|ish)", re.I)
_ANSWER = re.compile(
    r"(?:^|[.!,] )(?:\W*\b(?:yes|yeah|sure|ok|okay|oh|u[hm]+|hi|hello|of course|it['’]?s|it is"
    r"|this is|i['’]?m|i am|that['’]s)\b)*\W*",
    re.I,
)
_NEXT_WORD = re.compile(rf"[\s*\"“]{{0,3}}((?:{LETTERS.pattern})(?:['’-]{LETTERS.pattern})*)(\.?)")
_CAPITALISED = re.compile(r"(?<![\w-])(?<!\w['’])(?=[^\W\d_a-z])")
_NAMES_A_THING = re.compile(
    r"(?:\b(?:a|an|the|my|our|your|in|at|via|near|into|through|St\.?|Saint|Santa?|San"
    r"|(?:fl[yi]\w*|trip|go\w*|travel\w*|mov\w+|ship\w*|back|way|[A-Z]\w+) (?:to|from))|\d)[\s*]+$"
)
_IN_AN_ID = re.compile(r"(?<![\w.])([a-z]{2,20})[_.]([a-z]{2,20})(?:[_.]?\d|\b(?![_.]\w))", re.I)
_AFTER_A_NAME = re.compile(r"$|[.,!;\n]| (?:and|born|date|spel|that|my|here|speaking)")
_USER_ID = re.compile(
    r"(?:user|customer|member|account) ?(?:id|name)\b.{0,12}$|login.{0,12}$", re.I
)
_NO_NAME_IN_AN_ID = re.compile(rf"{PERSON}|usr|cust?|acc?t?|test|demo|prod|anon|id|no|card", re.I)
_INSIDE_AN_ID = re.compile(r"[\d_@]|\.\w")
_BEFORE_A_DAY = re.compile(r"\s\d")
_MENTIONS_A_NAME = re.compile(r"name\b", re.I)
_IN_A_SENTENCE = re.compile(r"[a-z,] $")
_BEFORE_A_PERSON = re.compile(r"\b(?:for|under|by|ask|tell) $")
_PARTICLES = ("van", "von", "de", "der", "da", "la", "bin", "al", "del", "di")
_NUMBER = re.compile(NUMBER_WORD)
_MOST_WORDS = 4


def names_in(text: str, by_agent: bool, asked_for: bool, things: Container[str]) -> Iterator[str]:
    """`things` are the words that the tools and prompts use for what is not a person."""
    for cue in _CERTAIN_CUE.finditer(text):
        if not cue["thing"] and not (by_agent and cue[0].lower().startswith("name")):
            yield from _words_at(text, cue.end(), any_case=not by_agent)
    for match in _IN_AN_ID.finditer(text):
        if folded(match[1]) in GIVEN_NAMES or _USER_ID.search(
            text, max(match.start() - 30, 0), match.start()
        ):
            yield from names_in_handle(match[0])
    candidates = [*_addressed(text, any_case=not by_agent), *_capitalised(text, by_agent, things)]
    if not by_agent:
        candidates += *_introduced(text), *_uncapitalised(text, things)
        candidates += _answers(text) if asked_for else ()
        if asked_for or _MENTIONS_A_NAME.search(text):
            yield from (word for run in SPELT.findall(text) if len(word := spelt_word(run)) > 2)
    for words in candidates:
        if _could_be_a_person(words, things):
            yield from words


def names_in_handle(handle: str) -> tuple[str, ...]:
    """The two names in a user id such as `mia_li_3668`."""
    match = _IN_AN_ID.match(handle)
    words = match.groups() if match else ()
    return () if any(_NO_NAME_IN_AN_ID.fullmatch(word) for word in words) else words


def _addressed(text: str, any_case: bool) -> Iterator[list[str]]:
    for cue in _LIKELY_CUE.finditer(text):
        words = _words_at(text, cue.end(), any_case)
        if _is_capitalised(words) or _starts_with_given_name(words):
            yield words


def _introduced(text: str) -> Iterator[list[str]]:
    for cue in _INTRODUCTION.finditer(text):
        words = _words_at(text, cue.end(), any_case=True)
        is_odd_pair = cue["self"] and len(words) == 2 and not any(map(_DESCRIBES.fullmatch, words))
        if _is_capitalised(words) or _starts_with_given_name(words) or is_odd_pair:
            yield words


def _answers(text: str) -> Iterator[list[str]]:
    for start in _ANSWER.finditer(text):
        words = _words_at(text, start.end(), any_case=True)
        rest = text[start.end() + len(" ".join(words)) :][:12]
        # Where the text has capitals, a name has one; and "Otherwise, …" is no answer.
        is_whole = not rest.strip(" .!") or len(words) > 1 or _starts_with_given_name(words)
        is_cased_so = _is_capitalised(words) or text[1:200].islower()
        if is_whole and is_cased_so and _AFTER_A_NAME.match(rest):
            yield words


def _capitalised(text: str, by_agent: bool, things: Container[str]) -> Iterator[list[str]]:
    """Capitalised words that nothing introduces, and that name nothing else."""
    for start in (match.end() for match in _CAPITALISED.finditer(text)):
        words = _words_at(text, start, any_case=False)
        before = text[max(start - 24, 0) : start]
        if not words or any(map(str.isupper, words)) or _NAMES_A_THING.search(before):
            continue
        unknown = [word for word in words[:2] if folded(word) not in things]
        odd = [word for word in unknown if is_unusual(word)]
        is_given, is_pair = _starts_with_given_name(words), len(unknown) == 2
        if by_agent:  # Agents capitalise headings and products, so it takes more.
            is_name = is_pair and (is_given or len(odd) == 2)
        elif is_given or not odd:
            is_name = is_given
        else:
            # Any word has a capital at the start of a sentence.
            stands_out = words[0] in odd or bool(_IN_A_SENTENCE.search(before))
            is_name = (is_pair and stands_out) or bool(_BEFORE_A_PERSON.search(before))
        if is_name:
            yield words


def _uncapitalised(text: str, things: Container[str]) -> Iterator[list[str]]:
    """Where capitals don't help: a given name, or two unusual words in a row."""
    found = list(LETTERS.finditer(text))
    odd = [is_unusual(word[0]) and folded(word[0]) not in things for word in found]
    is_lower = text.islower()
    is_english = 2 * sum(odd) <= len(odd) + 2
    for at, word in enumerate(found):
        is_pair = is_english and odd[at] and odd[at + 1 : at + 2] == [True]
        if is_lower and (is_pair or (word[0] in GIVEN_NAMES and word[0] not in things)):
            yield _words_at(text, word.start(), any_case=True)[:2]
        elif is_pair and at == 0 and text[: found[1].end()] == f"{word[0]}, {found[1][0].title()}":
            yield [word[0], found[1][0]]  # The family name first.


def spelt_word(run: str) -> str:
    return "".join(re.findall(r"\b[A-Za-z]\b", run))


def _words_at(text: str, at: int, any_case: bool) -> list[str]:
    """The words from a place on that could make up one name."""
    words: list[str] = []
    while len(words) < _MOST_WORDS and (match := _NEXT_WORD.match(text, at)):
        word, at = re.sub("['’]s$", "", match[1]), match.end()
        is_date = word.lower() in MONTHS and _BEFORE_A_DAY.match(text, at)
        if ("\n" in match[0] and words) or is_date or _INSIDE_AN_ID.match(text, match.end(1)):
            break
        if words and len(word) == 1 and word.isupper() and word != "I":
            continue  # A middle initial.
        needs_a_capital = (not any_case or _is_capitalised(words)) and word not in _PARTICLES
        if not _could_be_a_name(word) or (needs_a_capital and not word[0].isupper()):
            break
        words.append(word)
        if match[2] or word != match[1]:
            break
    return words if _is_capitalised(words) else words[:3]


def _could_be_a_name(word: str) -> bool:
    plain = folded(word)
    if re.split("['’]", plain)[0] in NEVER_NAMES or _NUMBER.fullmatch(plain):
        return word.istitle() and plain in ALSO_WORDS - {"an", "to", "can", "he", "so", "good"}
    return True


def _is_capitalised(words: list[str]) -> bool:
    return bool(words) and words[0][0].isupper()


def _starts_with_given_name(words: list[str]) -> bool:
    return bool(words) and folded(words[0]) in GIVEN_NAMES


def _could_be_a_person(words: list[str], things: Container[str]) -> bool:
    plain = [folded(word) for word in words]
    if not plain or OF_PLACES_AND_FIRMS.intersection(plain[2:]):
        return False
    if plain[0] in GIVEN_NAMES:
        return True
    if OF_PLACES_AND_FIRMS.intersection(plain) or (len(plain) == 1 and plain[0] in MONTHS):
        return False
    is_code = len(words) == 1 and words[0].isupper()
    return not is_code and not all(word in things and word not in ALSO_WORDS for word in plain)
