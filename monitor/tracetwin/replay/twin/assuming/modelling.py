"""Writes a call's result on the model of a real one. Each comes with the places made up."""

import random
from datetime import timedelta
from typing import Any

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.assuming.disguises import disguised
from tracetwin.replay.twin.assuming.imitation import Imitation, Ingredients, swaps_between
from tracetwin.replay.twin.assuming.known_world import KnownWorld
from tracetwin.replay.twin.assuming.precedents import Precedent
from tracetwin.replay.twin.assuming.texts import TextRewriter
from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.learning.examples import issued_by
from tracetwin.replay.twin.listings import lists_in, recounted
from tracetwin.replay.twin.names import is_distinctive, scrambled
from tracetwin.replay.twin.rows import ShownRecord
from tracetwin.replay.twin.sentences import differences, option_with
from tracetwin_evaluators.failures import error_text
from tracetwin_evaluators.values import Location, copied, is_scalar, scalars, walk

Modelled = tuple[Any, list[Location]]
Ids = dict[Any, Any]
"""The new id for each of the model's."""

_TRIES = 20


def modelled_write(call: Call, known: KnownWorld) -> Modelled:
    precedents = known.precedents(call.tool)
    precedent = precedents.closest(call, precedents.positive)
    issued, fresh = issued_by(precedent.call).get("fresh", {}), known.effects.scope(call)["fresh"]
    ids = {old: fresh[field] for field, old in issued.items() if field in fresh}
    return _written(precedent.call.result, call, precedent, known, ids)


def modelled_read(call: Call, known: KnownWorld) -> Modelled | None:
    precedents = known.precedents(call.tool)
    usable = [each for each in precedents.positive if each.call.is_list or not known.is_ahead(each)]
    if not usable:
        return None
    precedent = precedents.closest(call, usable)
    model, ids = _about_known_records(call, precedent.call, known)
    result, made_up = _written(model, call, precedent, known, ids)
    if known.proof_matches(call):  # That a caller is verified is then no guess.
        made_up = [at for at in made_up if dict(walk(result)).get(at) is not True]
    return recounted(result, precedent.call.result), made_up


def modelled_refusal(
    call: Call, precedent: Precedent, known: KnownWorld
) -> tuple[Answer, list[Location]]:
    real = precedent.call
    # Its words are the tool's own, as a write's are, and no record's data.
    result, made_up = _written(real.result, call, precedent, known, {}, is_wording=True)
    if real.error in (None, error_text(real.result)):
        return Answer(result, "assumed", real.error and error_text(result)), made_up
    error, _ = _written(real.error, call, precedent, known, {}, is_wording=True)
    return Answer(result, "assumed", str(error)), made_up


def _written(
    model: Any,
    call: Call,
    precedent: Precedent,
    known: KnownWorld,
    ids: Ids,
    is_wording: bool = False,
) -> Modelled:
    imitation = _imitation(call, precedent, known, ids)
    imitation.is_write |= is_wording
    result = copied(imitation.of(model, call.tool if isinstance(model, dict | list) else ""))
    if not precedent.is_own:
        theirs, ours = (
            [[each.args, each.result] for each in calls]
            for calls in (
                [*precedent.earlier, precedent.call],
                [*known.recording, *known.history, call],
            )
        )
        chance = random.Random(str(call.key))
        result = disguised(result, set(imitation.made_up), theirs, ours, chance)
    return result, imitation.made_up


def _about_known_records(call: Call, real: Call, known: KnownWorld) -> tuple[Any, Ids]:
    """The model for a read, with the conversation's own records where it should find them.

    Offers are made up, but of what a caller has, such as appointments, one at the most.
    """
    model = copied(real.result)
    if is_distinctive(model):
        wanted = {text.lower() for text in scalars(list(call.fields.values()))}
        facts = {at: fields for at, fields in known.own_facts().items() if isinstance(at, str)}
        found = (at for at in facts if wanted <= set(map(str.lower, scalars(facts[at]))))
        return model, dict(zip([model], found, strict=False))
    ids: Ids = {}
    first = real.rows[0] if real.rows else None
    for name, members in lists_in(model, call.tool):
        if members and name in known.catalog.lookups and isinstance(members[0], str):
            members[:] = keys = known.keys_of(name, call)
        elif first and first.record in members and first.table in known.catalog.owned:
            keys = known.keys_of(first.table, call)
            own = [first.record | {first.field: key} for key in keys]
            members[:] = own or ([first.record] if known.is_likely_to_have_one(call) else [])
        elif first and first.record in members:
            keys = known.keys_of(first.table, call, named_only=True)
            ids |= zip(
                (row[first.field] for row in members if _has_id(row, first)), keys, strict=False
            )
        else:
            continue
        ids |= {key: key for key in keys}
    if first and not first.is_listed and first.mark not in real.marks.values():
        ids |= zip([first.record[first.field]], known.keys_of(first.table, call), strict=False)
    return model, ids


def _imitation(call: Call, precedent: Precedent, known: KnownWorld, ids: Ids) -> Imitation:
    real, is_write, facts = precedent.call, known.index.writes(call.tool), known.facts_for(call)
    # A fix may write without the search that the recording made.
    seen = (precedent.earlier, [*known.recording, *known.history]) if is_write else ([], [])
    was = Ingredients.of(call.tool, real.fields, precedent.facts(), seen[0])
    now = Ingredients.of(call.tool, call.fields, facts, seen[1])
    gone_by = known.today - real.day if known.today and real.day else timedelta()
    # A search that only adds or drops a condition finds the same records.
    is_same = not is_write and all(call.fields.get(n, v) == v for n, v in real.fields.items())
    is_same = is_same and (precedent.is_own or real.is_list)
    moment, settled = (call.key, len(known.effects.writes) if is_write else 0), set(ids.values())

    def new_id(old: Any) -> Any:
        if old not in ids and not is_same:
            chance = random.Random(f"{moment}:{old}")
            made = (scrambled(old, chance) for _ in range(_TRIES))
            taken = {old, *ids.values()}
            ids[old] = next(
                (new for new in made if new not in taken and str(new) not in facts), old
            )
        return ids.get(old, old)

    rewording = TextRewriter(
        _option_swaps(real, call, *seen) | swaps_between(was, now), real.day, gone_by
    )
    return Imitation(was, now, is_write, rewording, new_id, set() if is_write else settled)


def _has_id(row: Any, model: ShownRecord) -> bool:
    return isinstance(row, dict) and is_scalar(row.get(model.field))


def _option_swaps(real: Call, call: Call, before: Episode, so_far: Episode) -> dict[str, str]:
    """Where both calls pick an option out of a sentence, the words in which the two differ."""

    def option(value: Any, calls: Episode) -> str:
        texts = (each.result for each in reversed(calls) if isinstance(each.result, str))
        return next(filter(None, (option_with(str(value), text) for text in texts)), "")

    swaps: dict[str, str] = {}
    for name in (name for name in real.fields if is_distinctive(call.fields.get(name))):
        swaps |= differences(option(real.fields[name], before), option(call.fields[name], so_far))
    return swaps
