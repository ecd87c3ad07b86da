"""Finds people's names in free text, by the words that introduce them."""

import re
from collections.abc import Container, Iterator

from tracetwin.privacy.kinds import PERSON
from tracetwin.privacy.made_up_names import is_a_foreign_name
from tracetwin.privacy.vocabulary import (
    ALSO_WORDS,
    GIVEN_NAMES,
    NEVER_NAMES,
    OF_PLACES_AND_FIRMS,
    is_no_word,
    is_unusual,
)
from tracetwin.privacy.words import flat, is_common, listed, pattern, says, source, without
from tracetwin_evaluators.language.calendar import MONTHS
from tracetwin_evaluators.language.digits import NUMBER_WORD
from tracetwin_evaluators.language.lexicon import lexicon, meanings
from tracetwin_evaluators.language.words import folded

_MARKS = r"[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0971-\u0e4e]*"
LETTERS = re.compile(rf"(?:[^\W\d_]{_MARKS})+")
_AS_IN = rf"(?: (?:{'|'.join(meanings('as_in'))}) [^\W\d]{{3,}})?"
SPELT = re.compile(
    rf"(?<![\w'’])(?:[A-Za-z]{_AS_IN}[-,. ]{{1,3}}){{1,40}}"
    rf"[A-Za-z]{_AS_IN}(?![\w'’])"
)
"""Letters read out one by one: "R-A-M", or "R as in Romeo, A, M"."""

_DESCRIBES = re.compile(r"\w+(?:ing|ed|ly|ous|ful|ble|ive|less|ent|ish)", re.I)
_NEXT_WORD = re.compile(rf"[\s*\"“]{{0,3}}((?:{LETTERS.pattern})(?:['’-]{LETTERS.pattern})*)(\.?)")
_CAPITALISED = re.compile(r"(?<![\w-])(?<!\w['’])(?=[^\W\d_a-z])")
_NAMES_A_THING = re.compile(
    rf"(?:\b(?i:{source('before_a_thing')})\.?|\b[A-Z]\w+ (?:to|from)|\d)[\s*]+$"
)
_LABEL = re.compile(rf"\b(?:(?:full|first|last|{PERSON}) name[:*]+|(?:my |first |last |sur)name) ")
_A_PERSON = re.compile(rf"\b(?:{PERSON})s?(?=[,: ])")
_BEFORE_THE_NAME = re.compile(rf"[.,:]?(?: (?:{source('is', language='en')})\b)?[\s*]*")
_IN_AN_ID = re.compile(r"(?<![\w.])([a-z]{2,20})[_.]([a-z]{2,20})(?:[_.]?\d|\b(?![_.]\w))", re.I)
_USER_ID = re.compile(rf"(?:{source('person_id')})\b.{{0,12}}$", re.I)
_NO_NAME_IN_AN_ID = re.compile(rf"{PERSON}|usr|cust?|acc?t?|test|demo|prod|anon|id|no|card", re.I)
_INSIDE_AN_ID = re.compile(r"[\d_@]|\.\w")
_BEFORE_A_DAY = re.compile(r"\s\d")
_IN_A_SENTENCE = re.compile(r"[a-zà-ÿа-я,] $")
_BEFORE_A_PERSON = re.compile(rf"\b(?:{source('for_a_person')}) $")
_UNCASED_WORD = rf"(?:[^\W\d_A-Za-zª-ԯḀ-ỿ]{_MARKS})+"
_UNCASED = re.compile(rf"{_UNCASED_WORD}(?: {_UNCASED_WORD}){{0,3}}")
_A_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_HELLO = re.compile(r"\W*(?:hi|hey|hello|yo|good \w+)\W+(?:it|this|i)\b")
_NUMBER = re.compile(NUMBER_WORD)
_MOST_WORDS = 4


def names_given(text: str, by_agent: bool, asked_for: bool) -> Iterator[str]:
    """Those that the words before them leave no doubt about, even with no capitals."""
    plain = flat(text)
    for cue in (*pattern("my_name").finditer(plain), *_LABEL.finditer(plain)):
        is_a_thing = pattern("named_thing").search(" ".join(plain[: cue.start()].split()[-1:]))
        if not is_a_thing and not (by_agent and cue[0].startswith("name")):
            yield from _name_after(text, cue.end(), any_case=not by_agent)
    is_named_first = not by_agent and says(text, "after_a_name")
    for cue in pattern("after_a_name").finditer(plain) if is_named_first else ():
        last = text[: cue.start()].replace(",", " ").split()[-2:]
        yield from (word for word in last if word.istitle() and not is_common(word))
    for match in _IN_AN_ID.finditer(text):
        lead = text[max(match.start() - 30, 0) : match.start()]
        if folded(match[1]) in GIVEN_NAMES or _USER_ID.search(lead):
            yield from names_in_handle(match[0])
    if not by_agent and (asked_for or says(text, "name")):
        yield from (word for run in SPELT.findall(text) if len(word := spelt_word(run)) > 2)


def names_guessed(
    text: str, by_agent: bool, language: str, things: Container[str]
) -> Iterator[str]:
    """`things` are the words that the tools and prompts use for what is not a person."""
    plain = flat(text)
    for cue in pattern("title").finditer(plain):
        yield from _name_after(text, cue.end(), any_case=not by_agent and text.islower())
    if not text.isascii() and _UNCASED.search(text):
        yield from _in_another_script(text, plain, things)
    candidates = [*_addressed(text, plain, not by_agent)]
    candidates += _capitalised(text, by_agent or language not in ("en", ""), language, things)
    if not by_agent:
        candidates += _introduced(text, plain, language)
        candidates += _uncapitalised(text, language, things)
    for words in candidates:
        if _could_be_a_person(words, things):
            yield from words


def _in_another_script(text: str, plain: str, things: Container[str]) -> Iterator[str]:
    """A few words without capitals: after "I am", or amid a sentence in Latin letters."""
    is_latin = len(_A_LATIN_WORD.findall(text)) >= 2
    cues = {cue.end() for cue in pattern("i_am", "it_is", "before_a_name").finditer(plain)}
    for run in _UNCASED.finditer(text) if is_latin else ():
        words = run[0].split()
        is_introduced = any(0 <= run.start() - end <= 2 for end in cues)
        if is_introduced or (is_a_foreign_name(words) and folded(words[0]) not in things):
            yield from words
    for end in cues if not is_latin else ():
        words = _name_after(text, end, False) if _UNCASED.match(text, _skip(text, end)) else []
        is_calling = says(text, "is_calling")
        yield from words[:2] if words and (is_calling or is_a_foreign_name(words)) else ()


def _name_after(text: str, at: int, any_case: bool) -> list[str]:
    at = _skip(text, at)
    if uncased := _UNCASED.match(text, at):
        rest = without(uncased[0], "caseless_frame").strip()
        return re.split(r"  ", rest)[0].split()
    return _words_at(text, at, any_case)


def _skip(text: str, at: int) -> int:
    gap = _BEFORE_THE_NAME.match(text, at)
    return gap.end() if gap else at


def names_in_handle(handle: str) -> tuple[str, ...]:
    """The two names in a user id such as `mia_li_3668`."""
    match = _IN_AN_ID.match(handle)
    words = match.groups() if match else ()
    return () if any(_NO_NAME_IN_AN_ID.fullmatch(word) for word in words) else words


def _addressed(text: str, plain: str, any_case: bool) -> Iterator[list[str]]:
    for cue in (*pattern("before_a_name").finditer(plain), *_A_PERSON.finditer(plain)):
        words = _words_at(text, _skip(text, cue.end()), any_case)
        is_a_name = _is_capitalised(words) and not text.startswith(".", cue.end())
        if (is_a_name and not _is_ordinary(words[0])) or _starts_with_given_name(words):
            yield words


def _introduced(text: str, plain: str, language: str) -> Iterator[list[str]]:
    for cue in pattern("i_am", "it_is").finditer(plain):
        words = _words_at(text, cue.end(), any_case=True)
        is_pair = pattern("i_am").fullmatch(cue[0]) and len(words) == 2
        is_odd = is_pair and not any(_DESCRIBES.fullmatch(w) or is_common(w) for w in words)
        is_a_name = _is_capitalised(words) and not _is_ordinary(words[0])
        # "Hi, it's deshawn"
        is_odd = (is_odd and language == "en") or (
            len(words) == 1 and bool(_HELLO.match(plain)) and is_no_word(words[0])
        )
        is_a_name = is_a_name and not _is_a_nationality(words)
        if is_a_name or _starts_with_given_name(words) or is_odd:
            yield words


def _is_a_nationality(words: list[str]) -> bool:
    return len(words) == 1 and words[0].endswith(("ian", "ese", "ish")) and not is_no_word(words[0])


def _is_ordinary(word: str) -> bool:
    return is_common(word) and folded(word) not in ALSO_WORDS


def _capitalised(
    text: str, takes_a_pair: bool, language: str, things: Container[str]
) -> Iterator[list[str]]:
    """Capitalised words that nothing introduces, and that name nothing else."""
    for start in (match.end() for match in _CAPITALISED.finditer(text)):
        words = _words_at(text, start, any_case=False)
        before = text[max(start - 24, 0) : start]
        if not words or any(map(str.isupper, words)) or _NAMES_A_THING.search(before):
            continue
        unknown = [word for word in words[:2] if folded(word) not in things]
        odd = [word for word in unknown if is_unusual(word)]
        is_given, is_pair = _starts_with_given_name(words), len(unknown) == 2
        # Agents capitalise headings and products, and other languages' rare words we don't know.
        if takes_a_pair:
            is_plain = language == "en" or (language != "de" and _IN_A_SENTENCE.search(before))
            is_name = is_pair and (is_given or (len(odd) == 2 and bool(is_plain)))
        elif is_given or not odd:
            is_name = is_given
        else:
            # Any word has a capital at the start of a sentence.
            stands_out = (words[0] in odd and language in ("en", "")) or bool(
                _IN_A_SENTENCE.search(before)
            )
            is_name = (is_pair and stands_out) or bool(_BEFORE_A_PERSON.search(before))
        if is_name:
            yield words


def _uncapitalised(text: str, language: str, things: Container[str]) -> Iterator[list[str]]:
    """Where capitals don't help: a given name, or two unusual words in a row."""
    found = list(LETTERS.finditer(text))
    odd = [is_unusual(word[0]) and folded(word[0]) not in things for word in found]
    is_lower = text.islower()
    is_english = language == "en" and 2 * sum(odd) <= len(odd) + 2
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
    while len(words) < 2 * _MOST_WORDS and (match := _NEXT_WORD.match(text, at)):
        word, at = re.sub("['’]s$", "", match[1]), match.end()
        is_date = word.lower() in MONTHS and _BEFORE_A_DAY.match(text, at)
        if ("\n" in match[0] and words) or is_date or _INSIDE_AN_ID.match(text, match.end(1)):
            break
        if words and len(word) == 1 and word.isupper() and word != "I":
            continue  # A middle initial.
        needs_a_capital = (not any_case or _is_capitalised(words)) and word not in listed(
            "particle"
        )
        if not _could_be_a_name(word) or (needs_a_capital and not word[0].isupper()):
            break
        words.append(word)
        if match[2] or word != match[1] or len(_without_particles(words)) == _MOST_WORDS:
            break
    return words if _is_capitalised(words) else _without_particles(words)[:3]


def _without_particles(words: list[str]) -> list[str]:
    return [word for word in words if word not in listed("particle")]


def _could_be_a_name(word: str) -> bool:
    plain = folded(word)
    is_a_frame = word.islower() and plain not in listed("particle") and _is_a_frame(plain)
    if re.split("['’]", plain)[0] in NEVER_NAMES or _NUMBER.fullmatch(plain) or is_a_frame:
        return word.istitle() and plain in ALSO_WORDS - {"an", "to", "can", "he", "so", "good"}
    return True


def _is_a_frame(plain: str) -> bool:
    """A word of any language that only leads in or out, or gives a date."""
    is_listed = plain in lexicon().words or pattern("frame").fullmatch(plain) or is_common(plain)
    return bool(is_listed) and plain not in GIVEN_NAMES and plain not in ALSO_WORDS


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
    if len(plain) == 1 and plain[0] in things:  # "I'm Gold" names a tier that the tools know.
        return False
    is_code = len(words) == 1 and words[0].isupper()
    return not is_code and not all(word in things and word not in ALSO_WORDS for word in plain)
