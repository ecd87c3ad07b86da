"""Birth dates: the words that announce one, and another date in the same spelling."""

import re
from collections.abc import Iterator

from tracetwin.privacy.words import pattern
from tracetwin_evaluators.language.calendar import Day, date_mentions
from tracetwin_evaluators.language.edits import TextEdit
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, listed, meanings, named_like
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.words import cased_like

BIRTH_CUE = re.compile(pattern("birth").pattern, re.I)
_ENGLISH = meanings("numbers", FIRST_LANGUAGE) | meanings("ordinals", FIRST_LANGUAGE)


def spellings(date: Day) -> Iterator[str]:
    """The digits of a date, in each order and padding."""
    year, month, day = date[:3]
    for m, d in ((f"{month:02}", f"{day:02}"), (str(month), str(day))):
        yield f"{year}{m}{d}"
        for y in (str(year), str(year)[2:]):
            yield from (f"{m}{d}{y}", f"{d}{m}{y}")


def birth_dates(text: str) -> list[Mention]:
    """The dates of a text, one for each place. "3 May 15" is taken to have a year."""
    return list({(m.parts or [m.start])[0]: m for m in reversed(date_mentions(text))}.values())[
        ::-1
    ]


def redate(text: str, mention: Mention, new: Day) -> Iterator[TextEdit]:
    """The edits that make a date with a named month another, in the same style."""
    month, day = (text[start:end] for start, end in mention.parts)
    name = named_like(month, "months", new.month)
    yield *mention.parts[0], _cased(month, name) if name else _numbered_like(month, new.month)
    yield *mention.parts[1], _numbered_like(day, new.day)


def _numbered_like(model: str, number: int) -> str:
    ordinal = listed("ordinals", FIRST_LANGUAGE)[str(number)][0]
    if model.isdigit():
        return str(number).zfill(len(model))
    if not model[0].isdigit():
        if model.replace("-", " ").lower().split()[0] in _ENGLISH:
            return _cased(model, ordinal)
        name = named_like(model, "ordinals", number) or named_like(model, "numbers", number)
        return _cased(model, name) if name else str(number)
    ending = model.lstrip("0123456789")
    if ending.lower() in listed("ordinal_endings", FIRST_LANGUAGE)[""]:
        ending = ordinal[-2:]
    return f"{number}{ending}"


def _cased(model: str, word: str) -> str:
    return cased_like(model, word.title())
