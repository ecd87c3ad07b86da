"""Reads ids, numbers and dates out of English as people say and type it.

Speech is ambiguous, so each reader returns every reading. They answer "could the caller have
meant this?", and not "what did the caller mean?".
"""

from tracetwin_evaluators.spoken.calendar import Day, dates, parse_date, today_in
from tracetwin_evaluators.spoken.numerals import numbers, with_digits
from tracetwin_evaluators.spoken.spelling import identifiers, squashed

__all__ = [
    "Day",
    "dates",
    "identifiers",
    "numbers",
    "parse_date",
    "squashed",
    "today_in",
    "with_digits",
]
