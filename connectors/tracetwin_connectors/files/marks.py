"""How far each file has been read, kept so that it holds when the file is renamed or replaced."""

import zlib
from pathlib import Path
from typing import IO

from msgspec import Struct

from tracetwin_connectors.files.rows import FileRow, lines

Stamp = tuple[int, int, int]
"""A file's inode, size and time of change."""


def stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


class FileMark(Struct, array_like=True, omit_defaults=True):
    stamp: Stamp | None = None
    """Set once the file has been read to its end."""
    done: int = 0
    """Bytes of JSON Lines, or rows of any other layout."""
    line: int = 0
    first_line: int = 0
    """A checksum, by which the file is known under any name. 0 unless it is JSON Lines."""
    last_line: int = 0
    """The checksum of the last line read."""
    last_length: int = 0
    checksum: int = 0
    """Of all lines read, so that marks differ once a line in the middle has been edited."""
    carries_over: bool = False
    """Its rows bear on later ones, so after a restart it is gone through again."""
    problem: str | None = None
    """Why the file's end can't be read. It is held back while the file may still be written."""
    is_one_conversation: bool = False
    """Its lines are messages, so another file that begins alike need not be a copy."""

    def resume(self, other: "FileMark") -> None:
        for field in self.__struct_fields__:
            setattr(self, field, getattr(other, field))
        self.stamp = self.problem = None

    def advance(self, row: FileRow) -> None:
        self.last_line, self.last_length = zlib.crc32(row.data), len(row.data)
        self.first_line = self.first_line or identity_of(row)
        self.checksum = zlib.crc32(self.last_line.to_bytes(4), self.checksum)
        self.done, self.line = row.end, (row.line or 1) - (not row.data.endswith(b"\n"))


class FileCursor(Struct, omit_defaults=True):
    files: dict[str, FileMark] = {}
    latest_span: float | None = None
    arrived_at: float | None = None
    """When spans last came. Times are Unix seconds."""
    since: str | None = None


def continued(stream: IO[bytes], marks: list[FileMark]) -> FileMark | None:
    """The furthest mark that this file goes on from: its own, or that of a file it once was."""
    first = next(lines(stream), None)
    identity = first and identity_of(first)
    for mark in sorted((m for m in marks if m.first_line == identity), key=lambda m: -m.done):
        stream.seek(mark.done - mark.last_length)
        if zlib.crc32(stream.read(mark.last_length)) == mark.last_line:
            return mark
    return None


def identity_of(row: FileRow) -> int:
    return zlib.crc32(row.data.strip()) or 1
