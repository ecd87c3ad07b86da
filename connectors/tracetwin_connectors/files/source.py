"""Follows one file, or a folder that keeps growing."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec.structs import replace

from tracetwin_connectors.files.marks import FileCursor, FileMark, Stamp, continued, stamp_of
from tracetwin_connectors.files.reading import BATCH_BYTES, files_in
from tracetwin_connectors.files.rotation import FOLLOWED, rotations_of
from tracetwin_connectors.files.rows import FileRow, Layout, layout_of, lines, opened
from tracetwin_connectors.files.shapes import Carryover, Interpreter, rows
from tracetwin_connectors.settings import PollInterval, SourceSettings, start_of
from tracetwin_connectors.source import Batch, Reader, RequestBudget, SourceError
from tracetwin_connectors.span import Reject, Span
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import RelativePath

_BATCH_ROWS = 5000
_STILL_WRITTEN = timedelta(minutes=5)


class FileSettings(SourceSettings):
    path: RelativePath
    """A file with its rotations, or a folder whose exports are all read, at any depth."""
    poll: PollInterval = timedelta(seconds=2)

    @property
    def origin(self) -> str:
        return f"file:{self.path.resolve()}"

    def open(self, budget: RequestBudget | None = None) -> Reader:
        return FileReader(self)


class FileReader(Reader):
    def __init__(self, settings: FileSettings) -> None:
        self._settings = settings
        self._counted: tuple[FileCursor | None, Carryover | None] = None, None
        """A position, and what carries over from the rows before it."""

    def describe(self) -> str:
        files = _stamps(_followed(self._settings.path, {}))
        megabytes = sum(size for _, size, _ in files.values()) / 1e6
        count = f"{len(files):,} file{'s' * (len(files) != 1)}"
        return f"{count} ({megabytes:,.1f} MB) at {self._settings.path}"

    def read(self, cursor: Any, now: datetime) -> Generator[Batch, None, None]:
        (counted_to, carryover), self._counted = self._counted, (None, None)
        poll = _Poll(self._settings, cursor, now, self.final)
        if counted_to == poll.position:
            poll.carryover = carryover
        yield from poll.batches()
        self._counted = poll.position, poll.carryover


def _followed(root: Path, marks: dict[str, FileMark]) -> dict[Path, str]:
    """The files to read, with the names of their marks."""
    if root.is_dir():
        return {path: str(path.relative_to(root)) for path in files_in(root)}
    rotated = [path for path in rotations_of(root, marks) if path.is_file()]
    if not (rotated or root.exists()):
        raise SourceError(f"{root} does not exist")
    return {path: str(path.relative_to(root.parent)) for path in rotated} | {root: FOLLOWED}


def _stamps(paths: Iterable[Path]) -> dict[Path, Stamp]:
    stamps = {}
    for path in paths:
        with suppress(OSError):  # Rotated away since it was listed.
            stamps[path] = stamp_of(path)
    return stamps


class _Poll:
    def __init__(self, settings: FileSettings, cursor: Any, now: datetime, final: bool) -> None:
        self._settings, self._now, self._final = settings, now, final
        self.carryover: Carryover | None = None
        self._names: dict[Path, str] = {}
        self._start = start_of(settings.since, now) if settings.since is not None else None
        position = msgspec.convert(cursor or {}, FileCursor)
        if settings.since is not None and position.since != str(settings.since):
            position = FileCursor(since=str(settings.since))
        self.position = position
        self._batch = Batch(cursor=None)
        self._size = self._rows = self._read_bytes = self._unread_bytes = 0

    def batches(self) -> Generator[Batch, None, None]:
        root, marks = self._settings.path, self.position.files
        followed = _followed(root, marks)
        stamps = _stamps(followed)
        names = self._names = {path: followed[path] for path in stamps}
        if any(marks[name].carries_over for name in marks.keys() - names.values()):
            self.carryover = None
        former = list(marks.values())
        changed = [p for p in stamps if marks.get(names[p], FileMark()).stamp != stamps[p]]
        self._unread_bytes = sum(stamps[path][1] for path in changed)
        # Oldest first, so that a rotated file comes before the one that took its place.
        for path in sorted(changed, key=lambda path: (path == root, stamps[path][2], path)):
            yield from self._read_file(path, names[path], stamps[path], former)
        for path, name in names.items():
            self._report_problem(path, marks[name], stamps[path])
        self.position.files = {name: marks[name] for name in names.values()}
        if root in followed:  # It may have been renamed, and not yet made anew.
            self.position.files.setdefault(FOLLOWED, FileMark())
        batch = self._flush()
        batch.watermark, batch.progress = self._watermark(), None
        yield batch

    def _read_file(
        self, path: Path, name: str, stamp: Stamp, former: list[FileMark]
    ) -> Iterator[Batch]:
        marks = self.position.files
        mark = marks[name] = replace(marks.get(name, FileMark()), problem=None)
        try:
            with opened(path) as stream:
                layout = layout_of(stream, path)
                if layout == "lines":
                    yield from self._read_lines(path, stream, mark, stamp, former)
                elif layout:
                    yield from self._read_whole(path, stream, layout, mark)
        except InputError as error:
            mark.problem = f"{error.cause} (line {error.line})" if error.line else error.cause
        mark.stamp = stamp

    def _read_lines(
        self, path: Path, stream: IO[bytes], mark: FileMark, stamp: Stamp, former: list[FileMark]
    ) -> Iterator[Batch]:
        former = [other for other in former if not other.is_one_conversation]
        known = continued(stream, [mark]) or continued(stream, former) or FileMark()
        quiet_until = known.done
        # A file that was written anew may differ anywhere. Ids keep it from counting twice.
        has_grown = not mark.stamp or (stamp[0] == mark.stamp[0] and stamp[1] > mark.stamp[1])
        start = FileMark() if known is mark and not has_grown else replace(known)
        was_counted = mark.carries_over and (known is not mark or not start.done)
        mark.resume(start)
        interpreter = self._interpreter(path, was_counted)
        for row in lines(stream, start.done, start.line):
            if row.problem and not row.data.endswith(b"\n"):
                mark.problem = f"{row.problem} (line {row.line}, the last)"
                break
            self._take(interpreter, row, quiet=row.end <= quiet_until)
            mark.advance(row)
            mark.carries_over |= interpreter.carries_over
            if messages := interpreter.messages:
                mark.is_one_conversation |= messages.has_own_conversation
            if self._is_full():
                yield self._flush()

    def _interpreter(self, path: Path, was_counted: bool) -> Interpreter:
        """For the rest of a file whose mark is set. `was_counted` if that is read a second time."""
        if self.carryover is None or was_counted:
            self.carryover = Carryover()
            for other, name in self._names.items():
                if (mark := self.position.files.get(name)) and mark.carries_over:
                    with suppress(InputError):
                        _count(Interpreter(other, self._settings, self.carryover), mark)
        identity = self.position.files[self._names[path]].first_line
        return Interpreter(path, self._settings, self.carryover, identity)

    def _read_whole(
        self, path: Path, stream: IO[bytes], layout: Layout, mark: FileMark
    ) -> Iterator[Batch]:
        """These layouts can't be entered in the middle, so a changed file is read again."""
        quiet_until, was_counted = 0 if mark.first_line else mark.done, mark.carries_over
        mark.resume(FileMark(done=quiet_until))
        interpreter = self._interpreter(path, was_counted)
        for number, row in enumerate(rows(stream, layout, path), 1):
            self._take(interpreter, row, quiet=number <= quiet_until)
            mark.done, mark.carries_over = max(mark.done, number), interpreter.carries_over
            if self._is_full():
                yield self._flush()

    def _take(self, interpreter: Interpreter, row: FileRow, quiet: bool) -> None:
        """`quiet` is for a row whose faults were reported when it was first read."""
        batch, start = self._batch, self._start
        self._size, self._rows = self._size + row.size, self._rows + 1
        kept, rejected = len(batch.spans) + len(batch.conversations), len(batch.rejects)
        for found in interpreter.read(row):
            if isinstance(found, Reject):
                batch.rejects += [] if quiet else [found]
            elif start and found.started_at and found.started_at < start:
                continue
            elif isinstance(found, Span):
                batch.spans.append(found)
            elif self._settings.keeps_whole(found):
                batch.conversations.append(found)
        is_kept = len(batch.spans) + len(batch.conversations) > kept
        if is_kept or len(batch.rejects) > rejected:
            batch.rows += 1
            batch.rejected_rows += not is_kept

    def _report_problem(self, path: Path, mark: FileMark, stamp: Stamp) -> None:
        age = self._now.timestamp() - stamp[2] / 1e9
        if mark.problem and (self._final or abs(age) > _STILL_WRITTEN.total_seconds()):
            self._batch.rejects.append(Reject(str(path), mark.problem))
            mark.problem = None

    def _is_full(self) -> bool:
        return self._size >= BATCH_BYTES or self._rows >= _BATCH_ROWS

    def _flush(self) -> Batch:
        batch, position = self._batch, self.position
        if batch.spans:
            ends = [(span.ended_at or span.started_at).timestamp() for span in batch.spans]
            position.latest_span = max(position.latest_span or 0, *ends)
            position.arrived_at = self._now.timestamp()
        self._read_bytes += self._size
        batch.progress = min(self._read_bytes / max(self._unread_bytes, 1), 0.99)
        batch.cursor = msgspec.to_builtins(position)
        self._batch, self._size, self._rows = Batch(cursor=None), 0, 0
        return batch

    def _watermark(self) -> datetime:
        """Trace time runs on from the latest span, so an old export's end gets its idle time."""
        position, now = self.position, self._now.timestamp()
        if position.latest_span is None or position.arrived_at is None:
            return self._now
        return datetime.fromtimestamp(
            min(position.latest_span + now - position.arrived_at, now), UTC
        )


def _count(interpreter: Interpreter, mark: FileMark) -> None:
    """Goes again through what has been read of a file, if that is still there."""
    path = interpreter.path
    with opened(path) as stream:
        read: Iterable[FileRow] = ()
        if mark.first_line:
            if continued(stream, [mark]):
                read = takewhile(lambda row: row.end - row.size < mark.done, lines(stream))
        elif mark.stamp == _stamps([path]).get(path) and (layout := layout_of(stream, path)):
            read = rows(stream, layout, path)
        for row in read:
            list(interpreter.read(row))
