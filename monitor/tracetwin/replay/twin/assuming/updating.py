"""An earlier answer to a read, brought up to the state that the replay has reached."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tracetwin.replay.twin.assuming.imitation import Ingredients
from tracetwin.replay.twin.assuming.known_world import KnownWorld
from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.listings import lists_in, recounted, without
from tracetwin.replay.twin.names import is_status, nouns, removes
from tracetwin.replay.twin.rows import ShownRecord, mark
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import Location, copied, walk


def brought_up_to_date(
    read: Call, known: KnownWorld, since: int, undone: Episode
) -> tuple[Any, list[Location]]:
    """After the replay's calls from `since` on, and without those `undone`. With its guesses."""
    earlier, writes = copied(read.result), known.writes_among(known.history[since:])
    _forget(read, known, known.writes_among(undone))
    borrowed = list(add_new_rows(replace(read), known, known.effects.writes))
    read = replace(read)  # A call remembers its rows.
    read = replace(read, result=without(read, known.offers.taking(read, writes)))
    guessed = list(_refresh(read, known))
    guessed += [(*row.at, n) for row in read.rows for key, n in borrowed if key == row.key]
    subject = known.catalog.subject(read)
    is_followed = subject and read.record and known.effects.world.read(subject) is not None
    if not (read.is_list or is_followed) and known.bearing_on(read, writes):
        guessed += [at for at, _ in walk(read.result)]
    return recounted(read.result, earlier), guessed


def completed(read: Call, known: KnownWorld) -> list[Location]:
    """Gives fields that a write left unknown their last known values, and says where."""
    ref, shown, before = known.catalog.subject(read), read.record, dict(walk(read.result))
    if ref and shown is not None:
        wanted = known.effects.withheld.get(ref, set())
        models = (each.call.record for each in known.precedents(read.tool).positive)
        old = {
            name: value
            for model in models
            for name, value in (model or {}).items()
            if name in wanted
        }
        for record in (known.effects.world.initial(ref), known.own_facts().get(mark(*ref))):
            old |= {n: v for n, v in _fields(record).items() if n in wanted or n in shown}
        old = copied(old)
        list(_overlay(old, shown, ()))
        shown |= old
    return [at for at, _ in walk(read.result) if at not in before]


def _fields(record: Any) -> dict[str, Any]:
    """A record of a user's state may be any value."""
    return record if isinstance(record, dict) else {}


def _forget(read: Call, known: KnownWorld, writes: Episode) -> None:
    """Takes out the rows that these writes made."""
    made = {ref.key for write in writes if (ref := known.catalog.made(write))}
    gone = [row.record for row in read.rows if row.key in made]
    for _, rows in lists_in(read.result, ""):
        rows[:] = [row for row in rows if row not in gone and str(row) not in made]


def add_new_rows(read: Call, known: KnownWorld, writes: Episode) -> Iterator[tuple[str, str]]:
    """Lists the records that these writes made. Gives each field that is another row's."""
    rows = (row for each in known.precedents(read.tool).positive for row in each.call.rows)
    models = [row for row in rows if row.is_listed]
    listed = {row.key for row in read.rows}
    lists = list(lists_in(read.result, read.tool))
    for write in writes:
        ref = known.catalog.made(write) or _added_by(write, read, next(iter(models), None), known)
        if not ref or ref.key in listed:
            continue
        record = write.fields | _fields(known.effects.world.read(ref) or write.record)
        if any(record.get(name, value) != value for name, value in read.fields.items()):
            continue
        for name, members in lists:
            model = next((row for row in models if len(lists) == 1 or name in row.at), None)
            is_its_kind = ref.table == (model and model.table) or nouns(ref.table) <= nouns(name)
            if ref.key in members or not (is_its_kind or "add" in nouns(write.tool)):
                continue
            if members and not isinstance(members[0], dict):
                members.append(ref.key)
            elif model is None:
                members.append(copied(record))
            else:
                sources = Ingredients.of("", record, known.own_facts()).roots.values()
                fields = {model.field: ref.key} | {
                    n: v for s in reversed(sources) for n, v in s.items()
                }
                members.append(copied({n: fields.get(n, v) for n, v in model.record.items()}))
                yield from ((ref.key, name) for name in model.record if name not in fields)
            break


def _added_by(write: Call, read: Call, model: ShownRecord | None, known: KnownWorld) -> Ref | None:
    """The record that a write such as `add_item` puts on a list."""
    if "add" not in nouns(write.tool) or not known.catalog.affects(write, read):
        return None
    named = (ref for ref in known.catalog.refs(write) if ref != known.catalog.subject(read))
    return next((ref for ref in named if model is None or ref.table == model.table), None)


def _refresh(read: Call, known: KnownWorld) -> Iterator[Location]:
    """Shows what was written to a result's records. Gives the places that stay unknown."""
    world, subject = known.effects.world, known.catalog.subject(read)
    shown = {Ref(row.table, row.key): (row.record, row.at) for row in read.rows}
    if subject and subject not in shown and not read.is_list and read.record is not None:
        inner = (name for name, value in read.result.items() if value is read.record)
        shown[subject] = (read.record, tuple(inner))
    for ref, (record, at) in shown.items():
        if ref.key in world[ref.table].written:
            yield from _overlay(record, _fields(world.read(ref)), at)
        if tool := known.effects.lost.get(ref):
            # Any field may have changed. Only a cancellation says how.
            for name in filter(is_status, record) if removes(tool) else ():
                record[name] = "CANCELLED" if str(record[name]).isupper() else "cancelled"
            yield from (place for place, _ in walk(record, at) if not may_name_an_id(place[-1]))


def _overlay(shown: dict[str, Any], record: dict[str, Any], at: Location) -> Iterator[Location]:
    """Puts a record's values into what shows it. Gives the places of those that it lacks."""
    for name, old in shown.items():
        if name not in record:
            yield from (place for place, _ in walk(old, (*at, name)))
        elif isinstance(old, dict) and isinstance(record[name], dict):
            yield from _overlay(old, record[name], (*at, name))
            old.update({key: copied(new) for key, new in record[name].items() if key not in old})
        else:
            shown[name] = copied(record[name])
