"""One line about a fault, fit for logs, pages and Slack."""

from sqlalchemy.exc import DBAPIError

from tracetwin.store.database import cause_of
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.values import storable_text
from tracetwin_evaluators.errors import InputError

EXPECTED = (SourceError, InputError, DBAPIError, OSError)
"""Faults of the world around us, which need no stack trace."""


def describe(error: BaseException) -> str:
    if isinstance(error, DBAPIError):
        return f"database: {cause_of(error)}"
    if isinstance(error, EXPECTED):
        return storable_text(str(error))
    return f"unexpected {type(error).__name__}; the log shows where"
