"""Holds a value against the result that has just come, which needs no name to be the subject."""

from collections.abc import Hashable, Iterator

from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.facts.ledger import KnownValues
from tracetwin_evaluators.facts.records import Field, ToolRecord, keys_of
from tracetwin_evaluators.facts.subjects import AgentReply, Rival
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.fields import (
    holds_money,
    is_a_length,
    is_a_listed_thing,
    names_the_results,
    names_what_is_counted,
)
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.sentences import is_question
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.values import field_at, walk

_ROOT, _SHORTEST_ROOT = 5, 3
"""In letters: as much of a word as stays the same in all its forms."""


def written_instead(fact: Mention, reply: AgentReply, ledger: KnownValues) -> Rival | None:
    """What a write has just returned outranks what was asked for, or offered before it."""
    if fact.kind not in ("date", "time", "amount") or len(writes := ledger.fresh_writes()) != 1:
        return None
    step, in_role, holders = writes[0].step, _in_role(writes, fact, reply), reply.holders(fact)
    if any(reply.states(each, fact.kind) for each in in_role):
        return None
    if any(each.record.step >= step for each in holders):
        return None
    if fact.kind == "amount" and not (len(in_role) == 1 and _is_no_share(fact, in_role[0])):
        return None
    # A field that was asked for or spoken of is no mere timestamp.
    call = ledger.context.steps[step]
    assert type(call) is ToolCall
    names = {each.name for each in holders} | {field_at(at) for at, _ in walk(call.args)}
    for each in in_role:
        if each.name in names or not ledger.spoken.isdisjoint(_keys(each)):
            # A lone such value is of the write, unless the agent has moved on to ask about it.
            is_alone = sum(said.kind == fact.kind for said in reply.said) == len(in_role) == 1
            sentence = reply.sentence(fact)
            is_meant = is_alone and not (is_question(sentence) or reply.speaks_of_others())
            return Rival(each, "") if is_meant or ledger.does(Act.CLAIMS_DONE, sentence) else None
    return None


def _keys(found: Field) -> Iterator[Hashable]:
    return (key for part in found.parts for key in keys_of(part))


def _is_no_share(amount: Mention, total: Field) -> bool:
    """Unlike the price of each of several."""
    return all(said and total.parts[0].readings[0] % said for said in amount.readings)


def counted_instead(fact: Mention, reply: AgentReply, ledger: KnownValues) -> Rival | None:
    """For a count that nothing ties to one record, and that no record holds."""
    if fact.kind not in ("count", "number") or reply.holders(fact):
        return None
    in_role = _in_role(ledger.fresh_writes() or ledger.fresh, fact, reply)
    if fact.kind == "count" and not (in_role or ledger.fresh_writes()) and len(ledger.fresh) == 1:
        in_role = _sizes(ledger.fresh[0], fact) or _asked_for(fact, ledger)
    is_a_sum = sum(each.parts[0].readings[0] for each in in_role) in fact.readings
    if not in_role or is_a_sum or any(reply.states(each, fact.kind) for each in in_role):
        return None
    return Rival(in_role[0], "")


def _asked_for(fact: Mention, ledger: KnownValues) -> list[Field]:
    """A result's only count is of what the caller asked about, whatever its field is called."""
    (result,), thing = ledger.fresh, "".join(fact.counted[:1])[:_ROOT]
    if len(thing) < _SHORTEST_ROOT or not any(
        w.startswith(thing) for w in folded(ledger.heard).split()
    ):
        return []
    fields = [each for record in result.family() for each in record.fields]
    counts = [each for each in fields if each.parts and not holds_money(each.name)]
    counts = [each for each in counts if any(p.kind in ("number", "count") for p in each.parts)]
    if len(counts) != 1 or type((only := counts[0]).value) is not int:
        return []
    if may_name_an_id(only.name) or is_a_length(only.name) or is_a_listed_thing(fact.counted):
        return []
    # "16 are left" follows from the 9 that were used, if 25 is known.
    said, known = fact.readings[0], ledger.provenance
    follows = any(known.has_number(said + sign * only.value, result.step) for sign in (1, -1))
    return [] if follows else counts


def is_cut_short(result: ToolRecord) -> bool:
    """Whether it says that it found more records than it shows."""
    return any(each.parts[0].readings[0] > len(result.children) for each in _totals(result))


def _in_role(results: list[ToolRecord], fact: Mention, reply: AgentReply) -> list[Field]:
    fields = (each for root in results for record in root.family() for each in record.fields)
    return [each for each in fields if reply.has_the_role(each, fact)]


def _totals(result: ToolRecord) -> list[Field]:
    """The fields in which it says how many it found."""
    fields = (each for record in [result, *result.children[:1]] for each in record.fields)
    return [
        each
        for each in fields
        if names_the_results(each.name) and not (each.is_prose or isinstance(each.value, list))
        if each.parts[0].kind in ("number", "count")
    ]


def _sizes(result: ToolRecord, fact: Mention) -> list[Field]:
    """What says how many results there are. An agent may speak of fewer than a list holds."""
    if totals := _totals(result):
        is_fewer = min(fact.readings) <= len(result.children)
        return totals if fact.counted and not (is_fewer or is_a_listed_thing(fact.counted)) else []
    lists = [each for each in result.fields if isinstance(each.value, list)]
    is_of_results = "results" in fact.counted or names_what_is_counted(result.tool, fact.counted)
    exceeds = len(lists) == 1 and min(fact.readings) > len(lists[0].value)
    is_flat = not any(child.children for child in result.children)
    return lists if is_of_results and exceeds and is_flat else []
