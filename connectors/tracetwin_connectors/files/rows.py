"""Opens a file, tells its layout whatever it is called, and reads the rows of JSON."""

import codecs
import gzip
import json
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import IO, Any, Literal, cast

from msgspec import Struct

from tracetwin_connectors.values import loads
from tracetwin_evaluators.errors import InputError

MAX_ROW = 128_000_000
"""Bytes of one line, or of one element of a larger JSON document."""
WRAPPERS = (
    *("data", "runs", "spans", "items", "traces"),
    *("resourceSpans", "resource_spans", "batches"),
)
"""Keys under which a document may list its rows."""

_WHOLE_DOCUMENT = 32_000_000
_BUFFER = 1 << 20
_NOT_UTF8 = "the file is not UTF-8 text; save it as UTF-8"
_NOT_SPACE = re.compile(r"\S")
_HOLE = bytes(4)
"""A file begins with NULs if it was truncated under a writer that keeps its offset."""
# Perhaps a length; the tag and size of `resourceSpans`; and the tags and sizes inside it, which
# soon include a byte that no text has.
_PROTOBUF = re.compile(
    rb"([\0-\7]...)?\n[\x80-\xff]{0,4}[\1-\x7f](?=[\n\x12]).{0,1000}?[\1-\10\x0e-\x1f]", re.S
)

Layout = Literal["lines", "document", "csv", "parquet", "protobuf"]


class FileRow(Struct, gc=False):
    value: Any
    line: int | None = None
    size: int = 0
    """Roughly, in bytes."""
    data: bytes = b""
    """In JSON Lines, the line as it is written."""
    end: int = 0
    """In JSON Lines, the offset after the line."""
    problem: str | None = None
    """Why it couldn't be parsed."""


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed. Whatever goes wrong while they are read is an `InputError`."""
    try:
        with path.open("rb", buffering=_BUFFER) as file:
            stream: Any = file if file.seekable() else _spooled(file)
            is_gzip = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if is_gzip else stream
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("the gzip file is damaged or cut short", path) from None
    except UnicodeDecodeError:
        raise InputError(_NOT_UTF8, path) from None
    except OSError as error:
        raise InputError(f"can't be read: {error.strerror or error}", path) from None


def _spooled(pipe: IO[bytes]) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as its reader
    shutil.copyfileobj(pipe, copy)
    copy.seek(0)
    return copy


def layout_of(stream: IO[bytes], path: Path) -> Layout | None:
    """None for a file with nothing in it."""
    head = stream.read(4096)
    stream.seek(0)
    if head.startswith(b"PAR1"):
        return "parquet"
    if _PROTOBUF.match(head):
        return "protobuf"
    is_wide = b"\0" in head[:4] and not head.startswith(_HOLE)
    if is_wide or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(_NOT_UTF8, path)
    every_line = iter(lambda: stream.readline(_WHOLE_DOCUMENT), b"")
    opening = list(islice(filter(None, map(_bare, every_line)), 3))
    stream.seek(0)
    if not opening:
        return None
    first = opening[0]
    is_named_lines = not {".jsonl", ".ndjson"}.isdisjoint(path.suffixes)
    if first in (b"{", b"[") or (len(first) >= _WHOLE_DOCUMENT - 3 and not is_named_lines):
        return "document"
    if is_named_lines or (first.startswith(b"{") and (len(opening) == 1 or _parses(first))):
        return "lines"
    if first.startswith(b"["):
        return "lines" if len(opening) > 1 and _parses(first) else "document"
    # A bad first line doesn't make the rest unreadable.
    if any(line.startswith(b"{") and _parses(line) for line in opening[1:]):
        return "lines"
    return "document" if first.startswith(b"{") or ".json" in path.suffixes else "csv"


def _bare(line: bytes) -> bytes:
    return line.lstrip(b"\0").removeprefix(codecs.BOM_UTF8).strip()


def _parses(line: bytes) -> bool:
    return _parsed(line).problem is None


def _parsed(line: bytes) -> FileRow:
    try:
        return FileRow(loads(line))
    except UnicodeDecodeError:
        return FileRow(None, problem="the line is not UTF-8 text")
    except json.JSONDecodeError as error:
        if error.doc[error.pos - 1 : error.pos + 1] == "\r{":
            return FileRow(None, problem="the lines end in CR alone; save them with LF or CRLF")
        return FileRow(
            None, problem=f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
        )
    except ValueError as error:
        return FileRow(None, problem=str(error).partition(";")[0])


def lines(stream: IO[bytes], offset: int = 0, line: int = 0) -> Iterator[FileRow]:
    """JSON Lines from an offset, before which there are `line` lines."""
    stream.seek(offset)
    while data := stream.readline(MAX_ROW):
        size = len(data)
        while len(data) == MAX_ROW and not data.endswith(b"\n"):
            data = stream.readline(MAX_ROW)
            size += len(data)
        offset, line = offset + size, line + 1
        if size > len(data):
            row = FileRow(None, problem=f"the line is longer than {MAX_ROW // 10**6} MB")
        elif text := data if data.startswith(b"{") else _bare(data):
            row = _parsed(text)
        else:
            continue
        row.line, row.size, row.data, row.end = line, size, data, offset
        yield row


def documents(stream: IO[bytes], path: Path) -> Iterator[FileRow]:
    data = stream.read(_WHOLE_DOCUMENT).removeprefix(codecs.BOM_UTF8)
    if stream.read(1):
        yield from _streamed(stream, path)
    elif (row := _parsed(data)).problem is None:
        yield FileRow(row.value, size=len(data))
    else:
        yield from _concatenated(data.decode(), path)


def _concatenated(text: str, path: Path) -> Iterator[FileRow]:
    """Documents one after another, as `jq` prints them; or the place where one is broken."""
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while found := _NOT_SPACE.search(text, position):
        try:
            value, end = decoder.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            cause = f"not valid JSON: {error.msg.removesuffix(' at')}"
            raise InputError(cause, path, error.lineno, error.colno) from None
        except (RecursionError, ValueError):
            raise InputError("the JSON is nested too deeply, or has a huge number", path) from None
        line += text.count("\n", position, found.start())
        yield FileRow(value, line, end - position)
        line += text.count("\n", found.start(), end)
        position = end


def _streamed(stream: IO[bytes], path: Path) -> Iterator[FileRow]:
    import ijson

    def rewind() -> None:
        stream.seek(0)
        stream.seek(3 if stream.read(3) == codecs.BOM_UTF8 else 0)

    try:
        rewind()
        lists = ("", "observations", *WRAPPERS)
        events = ijson.parse(_Metered(stream, path), multiple_values=True)
        events = takewhile(lambda event: event[:2] != ("", "end_map"), events)
        key = next((at for at, event, _ in events if event == "start_array" and at in lists), None)
        rewind()
        source = _Metered(stream, path)
        prefix = "" if key is None else f"{key}.item".lstrip(".")
        for value in ijson.items(source, prefix, use_float=True, multiple_values=True):
            yield FileRow(value, size=source.taken)
            source.taken = 0
    except ijson.JSONError as error:
        cause = str(error).strip("b'").partition("\\n")[0].partition("\n")[0]
        raise InputError(f"not valid JSON near byte {stream.tell():,}: {cause}", path) from None


class _Metered:
    """Refuses an element that would have to be held in memory beyond the limit."""

    def __init__(self, stream: IO[bytes], path: Path) -> None:
        self._stream, self._path, self.taken = stream, path, 0

    def read(self, size: int) -> bytes:
        self.taken += size
        if self.taken > MAX_ROW:
            cause = f"one element is over {MAX_ROW // 10**6} MB; export as JSON Lines instead"
            raise InputError(cause, self._path)
        return self._stream.read(size)
