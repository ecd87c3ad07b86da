"""Birth dates: the words that announce one, and the dates that could be one."""

import re

from tracetwin.privacy.words import pattern
from tracetwin_evaluators.language.calendar import date_mentions
from tracetwin_evaluators.language.mention import Mention

BIRTH_CUE = re.compile(pattern("birth").pattern, re.I)


def birth_dates(text: str) -> list[Mention]:
    """The dates of a text, one for each place. "3 May 15" is taken to have a year."""
    return list({(m.parts or [m.start])[0]: m for m in reversed(date_mentions(text))}.values())[
        ::-1
    ]
