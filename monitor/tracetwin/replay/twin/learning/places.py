"""Everywhere in a scope that a value could have come from."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from tracetwin.replay.twin.learning.formulas import ARGS, FRESH, ITEM, RECORD, Scope, ValueAt
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import is_scalar

_MAX_DEPTH = 7
_DATA = re.compile(r"\d{3}")


class Places:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @cached_property
    def keys(self) -> dict[str, list[ValueAt]]:
        """The values that could select a record or a field, with where each is found."""
        keys: dict[str, list[ValueAt]] = defaultdict(list)
        for root in (ITEM, ARGS, FRESH, RECORD):
            value = root(self._scope)
            if is_scalar(value):
                keys[str(value)].append(root)
            elif isinstance(value, dict):
                for name, member in value.items():
                    if is_scalar(member) and (root != RECORD or may_name_an_id(name)):
                        keys[str(member)].append(root / name)
        return dict(keys)

    @cached_property
    def all(self) -> list[tuple[ValueAt, Any]]:
        roots = self._scope.items()
        return [place for name, value in roots for place in self._within(ValueAt((name,)), value)]

    def _within(self, path: ValueAt, value: Any) -> Iterator[tuple[ValueAt, Any]]:
        if isinstance(value, dict) or not isinstance(value, Mapping):
            yield path, value
        if len(path.steps) >= _MAX_DEPTH:
            return
        if isinstance(value, list) and value:
            yield from self._within(path / 0, value[0])
            yield from self._within(path / -1, value[-1])
        elif isinstance(value, Mapping):
            for key, sources in self.keys.items():
                # The subject is `record`, which is kept current; its table's copy is not.
                if key in value and (*path.steps[1:], key) != self._scope.subject:
                    for source in sources:
                        yield from self._within(path / source, value[key])
            # Keys that are data, such as ids and dates, mean nothing in another call.
            if isinstance(value, dict):
                for key, member in value.items():
                    if isinstance(key, str) and not _DATA.search(key):
                        yield from self._within(path / key, member)
