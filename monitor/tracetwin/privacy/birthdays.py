"""Birth dates: the words that announce one, and another date in the same spelling."""

import re
from collections.abc import Iterator

from tracetwin_evaluators.language.calendar import MONTH, MONTHS, DateMention, Day, date_mentions
from tracetwin_evaluators.language.digits import ORDINALS
from tracetwin_evaluators.language.edits import TextEdit
from tracetwin_evaluators.language.words import cased_like

BIRTH_CUE = re.compile(r"birth|\bborn\b|\bd\.?o\.?b\b", re.I)


def spellings(date: Day) -> Iterator[str]:
    """The digits of a date, in each order and padding."""
    year, month, day = date[:3]
    for m, d in ((f"{month:02}", f"{day:02}"), (str(month), str(day))):
        yield f"{year}{m}{d}"
        for y in (str(year), str(year)[2:]):
            yield from (f"{m}{d}{y}", f"{d}{m}{y}")


def birth_dates(text: str) -> list[DateMention]:
    """The dates of a text, one for each place. "3 May 15" is taken to have a year."""
    return list({(m.parts or [m.start])[0]: m for m in reversed(date_mentions(text))}.values())[
        ::-1
    ]


def redate(text: str, mention: DateMention, new: Day) -> Iterator[TextEdit]:
    """The edits that make a date with a named month another, in the same style."""
    month, day = (text[start:end] for start, end in mention.parts)
    if re.fullmatch(MONTH, month, re.I):
        name = MONTHS[new.month - 1][: None if month.lower() in MONTHS else 3]
        yield *mention.parts[0], cased_like(month, name.title())
    else:
        yield *mention.parts[0], _numbered_like(month, new.month)
    yield *mention.parts[1], _numbered_like(day, new.day)


def _numbered_like(model: str, number: int) -> str:
    ordinal = ORDINALS[number - 1]
    if not model[0].isdigit():
        return cased_like(model, ordinal.title())
    return str(number).zfill(len(model)) if model.isdigit() else f"{number}{ordinal[-2:]}"
