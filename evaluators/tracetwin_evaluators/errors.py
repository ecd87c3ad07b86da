"""The error for bad input, shared by all three packages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(Exception):
    """Input that the user must fix. Commands print it without a traceback and exit with 2."""

    def __init__(
        self,
        cause: str,
        path: Path | str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(cause, path, line, column)
        self.cause, self.path, self.line, self.column = cause, path, line, column

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line, self.column) if part)
        return f"{place}: {self.cause}" if place else self.cause


@contextmanager
def file_errors(path: Path | None) -> Iterator[None]:
    """Reports a failure to read or write a user's file as an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from None
