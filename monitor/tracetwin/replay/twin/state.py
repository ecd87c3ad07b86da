"""The world as a user's tool functions see it: plain tables that they may edit freely."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from tracetwin.replay.twin.world import Ref, Table, World
from tracetwin_evaluators.values import copied


class StateTable(MutableMapping[str, Any]):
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


class State(dict[str, StateTable]):
    """A working copy of the world. Nothing done to it counts until `commit`."""

    def __init__(self, world: World) -> None:
        super().__init__({name: StateTable(table) for name, table in list(world.items())})
        self._world = world

    def __missing__(self, name: str) -> StateTable:
        return self.setdefault(name, StateTable(self._world[name]))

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
