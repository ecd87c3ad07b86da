"""The state of one replay: its own changes, laid over tables that it shares and never alters."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tracetwin.replay.twin.snapshot import Tables

_NUMBER = re.compile("0|[1-9][0-9]{0,18}")


class Ref(NamedTuple):
    table: str
    key: str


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
