"""Reads the tables that replays start from."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.identifiers import may_name_an_id

Tables = Mapping[str, Mapping[Any, Any]]


def read_snapshot(path: Path) -> Tables:
    """A file of tables, or a folder with a file for each. Twins share what was read."""
    try:
        if not path.is_dir():
            return _read(path.resolve(), path.stat().st_mtime_ns, None)
        files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".json")
        if not files:
            raise InputError("holds no JSON files", path)
        return {f.stem: _read(f.resolve(), f.stat().st_mtime_ns, f.stem)[f.stem] for f in files}
    except OSError as error:
        raise InputError(error.strerror or str(error), error.filename or path) from None


@lru_cache(maxsize=256)
def _read(path: Path, modified: int, table: str | None) -> Tables:
    """`modified` is only for the cache's key, so that an edited file is read again."""
    try:
        data = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg}", path, error.lineno, error.colno) from None
    except (UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"invalid JSON: {error}", path) from None
    return as_tables({table: data} if table else data, path)


def as_tables(state: object, path: Path | None = None) -> Tables:
    """Tables of records by key. A list of records is keyed by its identifier, or by position."""
    if not isinstance(state, Mapping):
        raise InputError("the state should be tables by name, each of records by key", path)
    tables: dict[str, Mapping[Any, Any]] = {}
    for name, records in state.items():
        if isinstance(records, list):
            records = _keyed(records)
        if not isinstance(records, Mapping):
            raise InputError(f'table "{name}" of the state should hold records by key', path)
        tables[name] = records
    return tables


def _keyed(records: list[Any]) -> dict[str, Any]:
    if records and all(isinstance(record, dict) for record in records):
        for field in filter(may_name_an_id, records[0]):
            keyed = {str(record[field]): record for record in records if field in record}
            if len(keyed) == len(records):
                return keyed
    return {str(index): record for index, record in enumerate(records)}
