"""Whole files and folders, read once."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from tracetwin_connectors.assembly.grouping import Grouping
from tracetwin_connectors.files.rows import layout_of, opened
from tracetwin_connectors.files.shapes import Carryover, Interpreter, rows
from tracetwin_connectors.rules import DEFAULT_RULES, ReadingRules
from tracetwin_connectors.span import Reject, Span
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
OnReject = Callable[[Reject], object]

BATCH_BYTES = 1_000_000
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet"}
_BINARY_SUFFIXES = {".pb", ".binpb", ".bin", ".otlp", ".proto"}
"""Other data has these too, so the content decides."""
_UNFINISHED = {".tmp", ".part", ".partial", ".crdownload", ".swp"}
_REJECTS_BEFORE_GIVING_UP = 1000
_WHY_NONE = "(no messages and no tool calls, but for replays or Langfuse's judges and experiments)"


def read_conversations(
    paths: Paths, rules: ReadingRules | None = None, on_reject: OnReject | None = None
) -> list[Conversation]:
    """The conversations in these files and folders.

    A bad line or span goes to `on_reject`, or without one raises `InputError`, as a file that is
    empty, of an unknown shape or bad throughout always does.
    """
    return list(iter_conversations(paths, rules, on_reject))


def iter_conversations(
    paths: Paths, rules: ReadingRules | None = None, on_reject: OnReject | None = None
) -> Iterator[Conversation]:
    """As `read_conversations`, in flat memory: message lists as they come, then those of spans."""
    given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    rules, on_reject = rules or DEFAULT_RULES, on_reject or _refuse
    count, carryover = 0, Carryover()
    with closing(Grouping(rules)) as grouping:
        for path in given:
            for file in files_in(path) if path.is_dir() else [path]:
                interpreter = Interpreter(file, rules, carryover)
                for conversation in _read_file(interpreter, file is path, grouping, on_reject):
                    count += 1
                    yield conversation
        for conversation in grouping.conversations():
            count += 1
            yield conversation
    if count == 0:
        cause = "that the filters keep" if rules.is_filtering else _WHY_NONE
        raise InputError(f"there is no conversation {cause}", ", ".join(map(str, given)))


def files_in(folder: Path) -> list[Path]:
    """The exports in a folder and below it, rotated and compressed ones too, in order of name."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if _is_export(Path(parent, name))]
    return sorted(path for path in found if path.is_file())


def _is_export(path: Path) -> bool:
    suffixes = [suffix.lower().partition("-")[0] for suffix in path.suffixes]
    if path.name.startswith((".", "~")) or not suffixes or suffixes[-1] in _UNFINISHED:
        return False
    if not _BINARY_SUFFIXES.isdisjoint(suffixes) and path.is_file():
        with suppress(InputError), opened(path) as stream:
            return layout_of(stream, path) == "protobuf"
    return not _SUFFIXES.isdisjoint(suffixes)


def _refuse(reject: Reject) -> None:
    raise InputError(reject.reason, reject.place)


def _read_file(
    interpreter: Interpreter, was_named: bool, grouping: Grouping, on_reject: OnReject
) -> Iterator[Conversation]:
    path, rules = interpreter.path, interpreter.rules
    spans: list[Span] = []
    early: list[Reject] = []
    size, has_good = 0, False
    with opened(path) as stream:
        layout = layout_of(stream, path)
        if layout is None:
            if was_named:
                raise InputError("the file is empty", path)
            return
        for row in rows(stream, layout, path):
            for found in interpreter.read(row):
                if type(found) is Reject:
                    early.append(found)
                else:
                    has_good = True
                while has_good and early:
                    on_reject(early.pop(0))
                if len(early) > _REJECTS_BEFORE_GIVING_UP:
                    _refuse(early[0])
                if type(found) is Span:
                    spans.append(found)
                elif type(found) is Conversation and rules.keeps_whole(found):
                    yield found
            if spans and (size := size + row.size) > BATCH_BYTES:
                _group(spans, path, grouping, on_reject)
                spans, size = [], 0
    if early:
        _refuse(early[0])
    if not has_good and was_named:
        raise InputError("the file holds no conversation and no span", path)
    _group(spans, path, grouping, on_reject)


def _group(spans: list[Span], path: Path, grouping: Grouping, on_reject: OnReject) -> None:
    for reject in grouping.add(spans):
        on_reject(Reject(f"{path}, span {reject.place}", reject.reason))
