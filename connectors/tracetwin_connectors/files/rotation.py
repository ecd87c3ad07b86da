"""Where a followed file's lines have gone, once it is rotated."""

import re
from contextlib import suppress
from pathlib import Path

from tracetwin_connectors.files.marks import FileMark, continued, stamp_of
from tracetwin_connectors.files.rows import opened
from tracetwin_evaluators.errors import InputError

FOLLOWED = "."
"""The name of the followed file's own mark. The others are named from its folder."""

_COMPRESSED = r"(\.(gz|bz2|xz|zst|zip))?"
_COUNT_OR_DATE = r"(\.\d{1,3}|[._-]\d{4}-?\d\d-?\d\d[\d.:_TZ-]*(size|time)?)"


def rotations_of(path: Path, marks: dict[str, FileMark]) -> list[Path]:
    """Those named like `calls.jsonl.1`, those followed so far, and those of a new rotation."""
    rotated = re.compile(rf"{re.escape(path.name)}([._-]\d[\d.:_TZ-]*)?{_COMPRESSED}")
    found = {other for other in _entries(path.parent) if rotated.fullmatch(other.name)}
    if mark := marks.get(FOLLOWED):
        found |= {path.parent / name for name in marks if name != FOLLOWED}
        if _was_rotated(path, mark):
            stamps = [mark.stamp] if mark.stamp else [each.stamp for each in marks.values()]
            since = max((stamp[2] for stamp in stamps if stamp), default=0)
            found |= _successors(path, mark, since)
    return sorted(found - {path})


def _was_rotated(path: Path, mark: FileMark) -> bool:
    with suppress(OSError):
        if mark.stamp == stamp_of(path):
            return False
    # If it was empty there is nothing to compare, and other layouts than lines aren't rotated.
    return not (_continues(path, mark) if mark.first_line else mark.done)


def _successors(path: Path, mark: FileMark, since: float) -> set[Path]:
    """Files that were written since the last poll, and go on from the mark.

    With them come those named like `calls.1.jsonl` or `calls-2027-01-31.jsonl`, which may have been
    written and rotated between two polls. At any other time they could be other exports.
    """
    dated = re.compile(re.escape(path.stem) + _COUNT_OR_DATE + re.escape(path.suffix) + _COMPRESSED)
    beside, found = _entries(path.parent), set()
    for other in [*beside, *(below for folder in beside for below in _entries(folder))]:
        with suppress(OSError):
            if other.is_file() and other.stat().st_mtime_ns >= since:
                is_named = other.parent == path.parent and dated.fullmatch(other.name)
                if is_named or (mark.first_line and _continues(other, mark)):
                    found.add(other)
    return found


def _continues(path: Path, mark: FileMark) -> bool:
    with suppress(InputError), opened(path) as stream:
        return continued(stream, [mark]) is not None
    return False


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    return []
