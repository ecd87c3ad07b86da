"""Recorded calls, each with the record as it was before and after."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.learning.call_index import pairing
from tracetwin.replay.twin.learning.catalog import Catalog, alike
from tracetwin.replay.twin.learning.formulas import MISSING, Scope
from tracetwin.replay.twin.names import ID_IN_TEXT, is_issued, words
from tracetwin.replay.twin.world import Ref, Table, World
from tracetwin_evaluators.values import is_scalar, scalars

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


@dataclass(eq=False)
class CallExample:
    call: Call
    scope: Scope
    writes: list[Call]
    """The writes that succeeded before it, in the same conversation."""
    bearing: list[Hashable] | None = None
    """The keys of those among them that bear on it, once that has been worked out."""
    after: Any = MISSING
    """The subject afterwards, if that was seen; None if it was gone."""
    made: Ref | None = None
    made_record: Any = MISSING
    """The record that it created, as a later lookup showed it."""

    @property
    def subject(self) -> Ref | None:
        return self.scope.subject

    @property
    def before(self) -> Any:
        return self.scope.get("record", MISSING)


def scope_of(call: Call, subject: Ref | None, record: Any, world: World) -> Scope:
    scope = Scope({"args": call.fields, "tables": world}, subject)
    if record is not None:
        scope["record"] = record
    return scope


def overlaid(before: Any, seen: dict[str, Any]) -> dict[str, Any]:
    """A record after a result showed it. A tool need not show every field of a snapshot."""
    return before | seen if isinstance(before, dict) else seen


def echo_of(catalog: Catalog, write: Call, subject: Ref, before: Any) -> dict[str, Any] | None:
    """The subject as a write's result shows it, if it does."""
    record = write.record
    if not record or catalog.made(write):
        return None
    shape = before if isinstance(before, dict) else catalog.shape(subject.table)
    if shape is None:
        return record if len(record) > 3 and subject.key in map(str, record.values()) else None
    is_about_it = (
        catalog.is_named_after(write.tool, subject.table) or len(record.keys() & shape.keys()) > 2
    )
    return (
        record if record.keys() >= shape.keys() or (is_about_it and alike(record, shape)) else None
    )


def examples_of(episode: Episode, catalog: Catalog) -> list[CallExample]:
    first_seen = World()
    first_seen.update({name: Table(*table.bases) for name, table in catalog.snapshot.items()})
    latest: dict[Ref, Any] = {}
    awaited: dict[Ref, CallExample] = {}
    writes: list[Call] = []
    examples = []
    for call in episode:
        ref = catalog.subject(call)
        before = latest.get(ref, first_seen.read(ref)) if ref else None
        example = CallExample(call, scope_of(call, ref, before, first_seen), writes)
        examples.append(example)
        if catalog.index.writes(call.tool):
            if call.went_through:
                writes = [*writes, call]
                _note_write(example, catalog, latest, awaited)
            continue
        for at, seen in catalog.shown(call).items():
            record = overlaid(latest.get(at) or first_seen.read(at), seen) if seen else None
            if write := awaited.pop(at, None):
                if write.made == at:
                    write.made_record = record or MISSING
                else:
                    write.after = record
            if record and at not in latest and _is_untouched(example, at, record, catalog):
                first_seen[at.table].seeds[at.key] = record
            if record and at == ref and before is None:
                example.scope["record"] = record
            latest[at] = record
    return examples


def first_seen_in(examples: Sequence[CallExample]) -> dict[str, dict[str, Any]]:
    """The records that one conversation looked up, as they were before it changed them."""
    tables: World = examples[0].scope["tables"] if examples else World()
    return {name: table.seeds for name, table in tables.items() if table.seeds}


def _is_untouched(read: CallExample, ref: Ref, record: dict[str, Any], catalog: Catalog) -> bool:
    """Whether a record shows none of the writes so far."""
    if ref != read.subject:
        return not any(ref in catalog.refs(write) for write in read.writes)
    return all(
        catalog.is_aside(write, record) and not catalog.index.noticed.get(pairing(write, read.call))
        for write in read.writes
        if catalog.affects(write, read.call)
    )


def _note_write(
    example: CallExample, catalog: Catalog, latest: dict[Ref, Any], awaited: dict[Ref, CallExample]
) -> None:
    call, ref = example.call, example.subject
    example.scope.update(issued_by(call, example.before))
    if made := catalog.made(call):
        example.made = made
        latest[made], awaited[made] = None, example
    if ref is None:
        return
    if echo := echo_of(catalog, call, ref, example.before):
        latest[ref] = example.after = overlaid(example.before, echo)
        awaited.pop(ref, None)
    elif ref in awaited:
        del awaited[ref]  # The next lookup shows two writes at once.
    elif made or latest.get(ref, True):
        awaited[ref] = example
        if not made:
            latest[ref] = None


def issued_by(write: Call, before: Any = None) -> dict[str, Any]:
    """What the backend made up for a write: `fresh` ids by field, and the time `now`."""
    result, known = write.result, {*scalars(write.args), *scalars(before)}
    if isinstance(result, str):
        ids = [found for found in ID_IN_TEXT.findall(result) if found not in known]
        return {"fresh": {"id": ids[0]}} if ids else {}
    issued: dict[str, Any] = {"fresh": {}}
    for field, value in (write.record or {}).items():
        is_derived = any(given in str(value) for given in write.distinctive_values)
        if is_scalar(value) and str(value) not in known and not is_derived:
            if is_issued(field):
                issued["fresh"][field] = value
            elif _TIMESTAMP.match(str(value)) and _is_stamp(field):
                issued["now"] = value
    return issued


def _is_stamp(field: str) -> bool:
    """`created_at` is the time of the write; `expires_at` and `eta` are not."""
    return any(word.endswith("ed") or word == "timestamp" for word in words(field)) and not (
        {"scheduled", "expected", "estimated"} & set(words(field))
    )
