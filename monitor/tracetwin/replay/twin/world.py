"""The state of one replay: its own changes, laid over tables that it shares and never alters."""

import re
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import msgspec

from tracetwin.replay.twin.snapshot import Tables

_NUMBER = re.compile("0|[1-9][0-9]{0,18}")


class Ref(NamedTuple):
    table: str
    key: str


def copied(value: Any) -> Any:
    return msgspec.to_builtins(value, enc_hook=str)


class Table(Mapping[str, Any]):
    """Records by key, not copied. A record that is None has been deleted."""

    def __init__(self, *bases: Mapping[Any, Any]) -> None:
        self.bases = bases
        self.seeds: dict[Any, Any] = {}
        """Records as the recording found them."""
        self.written: dict[str, Any] = {}

    def initial(self, key: object) -> Any:
        text = str(key)
        for layer in (self.seeds, *self.bases):
            if text in layer:
                return layer[text]
            if _NUMBER.fullmatch(text) and int(text) in layer:
                return layer[int(text)]
        return None

    def get(self, key: object, default: Any = None) -> Any:
        record = self.written[str(key)] if str(key) in self.written else self.initial(key)
        return default if record is None else record

    def __getitem__(self, key: object) -> Any:
        if (record := self.get(key)) is None:
            raise KeyError(key)
        return record

    def any(self) -> Any:
        return next((record for base in self.bases for record in base.values()), None)

    def rows(self) -> Iterable[tuple[str, Any]]:
        layers = (*reversed(self.bases), self.seeds, self.written)
        merged = {str(key): record for layer in layers for key, record in layer.items()}
        return ((key, record) for key, record in merged.items() if record is not None)

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.rows())

    def __len__(self) -> int:
        return sum(1 for _ in self.rows())


class World(dict[str, Table]):
    """Tables by name. Earlier layers lie over later ones."""

    def __init__(self, *layers: Tables) -> None:
        for name in dict.fromkeys(name for layer in layers for name in layer):
            self[name] = Table(*(layer[name] for layer in layers if name in layer))

    def __missing__(self, name: str) -> Table:
        return self.setdefault(name, Table())

    def read(self, ref: Ref) -> Any:
        return self[ref.table].get(ref.key)

    def initial(self, ref: Ref) -> Any:
        return self[ref.table].initial(ref.key)

    def write(self, ref: Ref, record: Any) -> None:
        self[ref.table].written[ref.key] = record

    def changed(self) -> list[Ref]:
        return [
            Ref(name, key)
            for name, table in self.items()
            for key, record in table.written.items()
            if record != table.initial(key)
        ]


class Records(MutableMapping[str, Any]):
    """One table as users' code has it: a record is copied when it is first taken."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.taken: dict[str, Any] = {}

    def __getitem__(self, key: object) -> Any:
        if str(key) not in self.taken:
            self.taken[str(key)] = copied(self._table[key])
        if (record := self.taken[str(key)]) is None:
            raise KeyError(key)
        return record

    def __setitem__(self, key: object, record: Any) -> None:
        self.taken[str(key)] = record

    def __delitem__(self, key: object) -> None:
        self[key]
        self.taken[str(key)] = None

    def _rows(self) -> list[tuple[str, Any]]:
        rows = dict(self._table.rows()) | self.taken
        return [(key, record) for key, record in rows.items() if record is not None]

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self._rows())

    def __len__(self) -> int:
        return len(self._rows())

    def where(self, **fields: Any) -> list[Any]:
        """The records that have these fields. Unlike `values()`, it copies only those."""
        wanted = fields.items()
        return [self[key] for key, record in self._rows() if wanted <= record.items()]


class State(dict[str, Records]):
    """A working copy of the world. Nothing done to it counts until `commit`."""

    def __init__(self, world: World) -> None:
        super().__init__({name: Records(table) for name, table in list(world.items())})
        self._world = world

    def __missing__(self, name: str) -> Records:
        return self.setdefault(name, Records(self._world[name]))

    def commit(self) -> list[Ref]:
        edits = {
            Ref(name, key): copied(record)
            for name, records in self.items()
            for key, record in records.taken.items()
            if record != self._world[name].get(key)
        }
        for ref, record in edits.items():
            self._world.write(ref, record)
        return list(edits)

    def changes(self) -> dict[str, dict[str, Any]]:
        """The records that the replay has changed, by table and key; None for a deleted one."""
        changes: dict[str, dict[str, Any]] = {}
        for ref in self._world.changed():
            changes.setdefault(ref.table, {})[ref.key] = copied(self._world.read(ref))
        return changes
