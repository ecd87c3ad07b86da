"""Birth dates: the dates that could be one."""

from tracetwin_evaluators.language.calendar import date_mentions
from tracetwin_evaluators.language.mention import Mention


def birth_dates(text: str) -> list[Mention]:
    """The dates of a text, one for each place. "3 May 15" is taken to have a year."""
    return list({(m.parts or [m.start])[0]: m for m in reversed(date_mentions(text))}.values())[
        ::-1
    ]
