"""Carries out a replay's writes on its world, and keeps track of what it could not follow."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from tracetwin.replay.twin.balances import balances, moves_an_amount, stated_total
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.learning.examples import (
    CallExample,
    echo_of,
    first_seen_in,
    issued_by,
    overlaid,
    scope_of,
)
from tracetwin.replay.twin.learning.formulas import MISSING, Scope
from tracetwin.replay.twin.learning.learned_tools import LearnedTools
from tracetwin.replay.twin.names import is_distinctive, is_status, nouns, scrambled, words
from tracetwin.replay.twin.world import Ref, World
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import copied, scalars

_ACKNOWLEDGEMENTS = {"ok", "success", "succeeded", "done", "updated"}
_REMOVING = {"delete", "remove"}


class Effects:
    """A call's subject is the record that it is mainly about; an echo is a result that shows it."""

    def __init__(
        self,
        world: World,
        learned: LearnedTools,
        recording: Sequence[CallExample],
        now: datetime | None,
        seed: int,
    ) -> None:
        self.world = world
        self.writes: list[Call] = []
        """The writes that have succeeded, or may have."""
        self.inexact: dict[Ref, str] = {}
        """Records that show a write only in part, with the tool that made it."""
        self.withheld: dict[Ref, set[str]] = {}
        """Of those, the fields that were taken out because their old value no longer holds."""
        self.lost: dict[Ref, str] = {}
        """Records that a write may have changed in any way, with the tool that made it."""
        self.assumed: dict[Ref, str] = {}
        """Records that rest on an assumed answer, with its tool."""
        self._learned, self._catalog = learned, learned.catalog
        self._recording, self._now, self._seed = recording, now, seed
        self._issued: set[str] = set()
        self._unanswered: dict[tuple[str, Ref | None], Ref] = {}
        """What creations with no answer have made, by their tool and subject."""
        for name, records in first_seen_in(recording).items():
            world[name].seeds.update(records)

    def record(self, call: Call) -> Any:
        ref = self._catalog.subject(call)
        return self.world.read(ref) if ref else None

    def is_absent(self, ref: Ref) -> bool:
        # Without a snapshot, a record that was never seen may well exist.
        is_whole = ref.table in self._catalog.snapshot or ref.key in self.world[ref.table].written
        may_be_new = any(made.table == ref.table for made in self._unanswered.values())
        return is_whole and not may_be_new and self.world.read(ref) is None

    def scope(self, call: Call) -> Scope:
        """What the tool's rule is computed from, with the ids that it would hand out."""
        rule = self._learned.rule(call.tool)
        scope = scope_of(call, self._catalog.subject(call), self.record(call), self.world)
        own = [e.scope.get("fresh", {}) for e in self._recording if e.call.tool == call.tool]
        scope["fresh"] = {}
        for field, seen in rule.issued.items():
            table = self.world.get(self._catalog.table_of(call.tool, field, None) or "", ())
            recorded = [fresh[field] for fresh in own if field in fresh]
            # The agent was never told of such a record, so that its next try takes that place.
            free = self._unanswered.get((call.tool, scope.subject), Ref("", "")).key
            taken = self._issued - {free}
            while str(made := _new_id(recorded, seen, taken, self._seed)) != free and made in table:
                taken.add(str(made))
            scope["fresh"][field] = made
        if self._now:
            scope["now"] = self._now.isoformat(timespec="seconds")
        return scope

    def observe(self, call: Call, is_assumed: bool) -> None:
        """Takes in what another layer answered to a read."""
        for ref, seen in self._catalog.shown(call).items():
            table = self.world[ref.table]
            if seen:
                was_written = ref.key in table.written or ref in self.lost
                record = overlaid(table.get(ref.key), copied(seen))
                if is_assumed and (record != table.get(ref.key) or ref in self.lost):
                    self.assumed.setdefault(ref, call.tool)
                (table.written if was_written else table.seeds)[ref.key] = record
                self._clear_doubts(ref)

    def attempt(self, call: Call) -> None:
        """Carries out as much as is known of a write that has no answer."""
        rule, scope = self._learned.rule(call.tool), self.scope(call)
        is_doomed = any(map(self.is_absent, self._catalog.refs(call))) or rule.forbids(scope)
        if isinstance(call.args, dict) and not is_doomed:
            likely = rule.compute(scope).result
            self.write(Call(call.tool, call.args, likely), is_answered=False)

    def write(self, call: Call, is_answered: bool = True) -> None:
        """Carries out a write that succeeded. Its `changed` is what a function did already."""
        self.writes.append(call)
        ref, made, by_function = self._catalog.subject(call), self._catalog.made(call), call.changed
        for issued in issued_by(call).get("fresh", {}).values():
            self._issued.add(str(issued))
        before = self.world.read(ref) if ref else None
        echo = echo_of(self._catalog, call, ref, before) if ref and is_answered else None
        if ref and echo:
            self._put(call, ref, overlaid(before, echo))
            self._clear_doubts(ref)
        elif ref and not by_function:
            self._change(call, ref, before, made, is_answered)
        if not made and not by_function:
            self._mark_others_lost(call)
        if made:
            self._create(call, made, is_answered)
            self._unanswered.pop((call.tool, ref), None)
            if not is_answered:
                self._unanswered[call.tool, ref] = made
        if not by_function:
            self._withhold_balances(call, ref, before, bool(echo))

    def _withhold_balances(self, call: Call, subject: Ref | None, before: Any, echo: bool) -> None:
        """Takes out the balances that a write may have drawn on, in the records that it touches."""
        after = self.world.read(subject) if subject else None
        given = set(scalars(call.args))
        drawn_on = given | set(() if echo else scalars(call.result))
        if subject in self.inexact or subject in self.lost or before is None:
            drawn_on |= set(scalars(after))
        else:
            drawn_on |= set(Counter(scalars(after)) - Counter(scalars(before)))
        keys = sorted(filter(is_distinctive, drawn_on | set(scalars(after))))
        named = {*self._catalog.refs(call), self._catalog.made(call)}
        for ref in [Ref(table, key) for table in self.world for key in keys]:
            record, owners = copied(self.world.read(ref)), drawn_on
            if record is None or (ref == subject and echo):
                continue
            if ref == subject:  # What its own rule has computed stands.
                earlier = {b.owner: b.holder.get(b.field) for b in balances(before, ref.key)}
                now = {b.owner: b.holder.get(b.field) for b in balances(record, ref.key)}
                owners = {owner for owner in given if earlier.get(owner) == now.get(owner)}
            is_charged = ref == subject and moves_an_amount(call.fields)
            if (ref in named and not is_charged) or self._is_spared(call, ref):
                owners = owners - {ref.key}
            stale = [each for each in balances(record, ref.key) if each.owner in owners]
            total = stated_total(stale[0].field, call.result) if len(stale) == 1 else None
            if is_charged and total is not None:
                stale[0].holder[stale[0].field] = total
                self._put(call, ref, record)
            elif stale:
                for each in stale:
                    del each.holder[each.field]
                self._put(call, ref, record)
                self.inexact[ref] = call.tool
                self.withheld.setdefault(ref, set()).update(each.field for each in stale)

    def _is_spared(self, call: Call, ref: Ref) -> bool:
        """Whether traffic shows such records to be the same after the tool as before."""
        pair = (call.tool, self._catalog.lookups.get(ref.table))
        noticed = self._learned.index.noticed
        return {seen for each, seen in noticed.items() if each[:2] == pair} == {False}

    def _mark_others_lost(self, call: Call) -> None:
        """Only a write's subject is followed, but a transfer has another side."""
        for ref, argument in list(self._catalog.refs(call).items())[1:]:
            is_spared = self._learned.index.changes.get((call.tool, argument)) is False
            if not is_spared and self.world.read(ref) is not None:
                self.lost[ref] = call.tool

    def _change(
        self, call: Call, ref: Ref, before: Any, made: Ref | None, is_answered: bool
    ) -> None:
        rule = self._learned.rule(call.tool)
        scope = self.scope(call)
        scope |= issued_by(call, before)
        is_exact = False
        if rule.effect and before is not None and (after := rule.effect(scope)) is not MISSING:
            is_exact = rule.effect_is_exact and not scope.gaps and (is_answered or bool(made))
        elif made:
            after, is_exact = _with_listed(before, made), True
        elif _REMOVING & set(words(call.tool)) and nouns(call.tool) - _REMOVING == nouns(ref.table):
            self._put(call, ref, None)
            return
        elif self._catalog.is_aside(call, before):
            return
        else:
            after = before
        if not is_exact and not made and isinstance(after, dict):
            after = after | self._stated(call, ref, after, is_answered, rule.effect is None)

        if not is_exact and isinstance(after, dict) and isinstance(before, dict):
            stale = {name for name in rule.misjudged if after.get(name) == before.get(name)}
            after = {name: value for name, value in after.items() if name not in stale}
            if missing := (before.keys() & stale).union(scope.gaps):
                self.withheld.setdefault(ref, set()).update(missing)

        if after != before:
            self._put(call, ref, after)
        if not is_exact:
            doubts = self.inexact if after != before or rule.effect else self.lost
            doubts[ref] = call.tool

    def _stated(
        self, call: Call, ref: Ref, record: dict[str, Any], is_answered: bool, by_name: bool
    ) -> dict[str, Any]:
        """The fields of a record that a write's arguments or result give by name."""
        stated = dict(call.fields) if by_name else {}
        if is_answered:
            stated |= call.record or {}
        is_about_it = self._catalog.is_named_after(call.tool, ref.table)
        fields = {
            field: value
            for name, value in stated.items()
            if (field := name.removeprefix("new_")) in record and not may_name_an_id(field)
            if is_about_it or nouns(field) & nouns(call.tool)
            if not (is_status(field) and str(value).lower() in _ACKNOWLEDGEMENTS)
        }
        for field, inner in record.items():  # `update_address(city=...)` sets `address.city`.
            if by_name and isinstance(inner, dict) and nouns(field) & nouns(call.tool):
                fields.setdefault(field, inner | {k: stated[k] for k in inner if k in stated})
        return fields

    def _create(self, call: Call, made: Ref, is_answered: bool) -> None:
        shown = call.record or {}
        table = self.world[made.table]
        own = [r for r in call.changed if r.table == made.table and not table.initial(r.key)]
        rule = self._learned.rule(call.tool)
        scope = self.scope(call).plus(result=call.result, **issued_by(call))
        if own:  # A function made it, perhaps under another key than the one that was answered.
            record = overlaid(self.world.read(own[0]), shown)
            self.world.write(own[0], None)
        elif not rule.creation or (record := rule.creation(scope)) is MISSING:
            is_whole = 2 * len(call.fields.keys() & shown.keys()) > len(call.fields)
            record = shown if is_whole else call.fields | shown
        self._put(call, made, record)
        self._clear_doubts(made)
        if scope.gaps or not is_answered:
            self.inexact[made] = call.tool

    def _put(self, call: Call, ref: Ref, record: Any) -> None:
        self.world.write(ref, copied(record))
        call.changed = [*call.changed, ref]

    def _clear_doubts(self, ref: Ref) -> None:
        self.inexact.pop(ref, None)
        self.withheld.pop(ref, None)
        self.lost.pop(ref, None)


def _with_listed(parent: Any, made: Ref) -> Any:
    """A record with a new one added to its list of them, as in a user's `orders`."""
    if not isinstance(parent, dict):
        return parent
    return parent | {
        field: [*keys, made.key]
        for field, keys in parent.items()
        if isinstance(keys, list) and nouns(field) == nouns(made.table)
        if made.key not in keys and all(isinstance(key, str) for key in keys)
    }


def _new_id(
    recorded: Sequence[Any], seen: Sequence[Any], taken: Collection[str], seed: object
) -> Any:
    """The recording's own id, which its caller may quote; else a usual one; else one like them."""
    usual = [value for value, count in Counter(seen).most_common() if count > 1]
    for value in (*recorded, *usual):
        if str(value) not in taken:
            return value

    generator = random.Random(f"{seed}:{seen[0]}:{len(taken)}")
    known = {*taken, *map(str, seen)}
    made = str(scrambled(seen[0], generator))
    while made in known:
        made += generator.choice("123456789")
    return int(made) if isinstance(seen[0], int) else made
