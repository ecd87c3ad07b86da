"""The records of a snapshot that a case is about."""

import re
from collections import defaultdict
from typing import Any

from tracetwin.privacy.replacing.readings import texts_in
from tracetwin.replay.twin.snapshot import Tables

_FEW = 25
"""A value that more records hold, such as a status or a product, leads to no one person."""
_STEPS = 3
_ID_IN_A_TEXT = re.compile(r"[\w@+#-][\w@.+-]*\w")
_Ref = tuple[str, Any]


class Related:
    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._keyed: defaultdict[str, list[_Ref]] = defaultdict(list)
        self._holding: defaultdict[str, list[_Ref]] = defaultdict(list)
        for table, records in tables.items():
            for key, record in records.items():
                self._keyed[str(key).casefold()].append((table, key))
                for value in _values(record):
                    self._holding[value].append((table, key))

    def to(self, case: Any) -> dict[str, dict[Any, Any]]:
        """Those that it names, those that they name, and those that name any of them."""
        said = _values(case) if self._tables else set()
        said.update(*map(_ID_IN_A_TEXT.findall, said))
        found: set[_Ref] = set()
        keys, values = said, said
        for _ in range(_STEPS):
            new = {ref for key in keys for ref in self._keyed.get(key, ())}
            new.update(*(refs for v in values if len(refs := self._holding.get(v, ())) <= _FEW))
            keys = set().union(*(_values(self._tables[table][key]) for table, key in new - found))
            # Only what was named leads back, or a product would bring in all who bought it.
            values = {str(key).casefold() for _, key in new} if not found else set()
            found |= new
        chosen = {
            table: {key: record for key, record in records.items() if (table, key) in found}
            for table, records in self._tables.items()
        }
        return {table: records for table, records in chosen.items() if records}


def _values(data: Any) -> set[str]:
    return {leaf.text.casefold() for leaf in texts_in(data)}
