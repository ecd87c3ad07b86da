"""The state layer: answers a call from the world by its tool's learned rule. Changes nothing."""

from tracetwin.replay.twin.answer import Answer, unresolved
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.effects import Effects
from tracetwin.replay.twin.learning.call_index import pairing
from tracetwin.replay.twin.learning.learned_tools import LearnedTools
from tracetwin_evaluators.values import copied, scalars


def from_state(call: Call, effects: Effects, learned: LearnedTools) -> Answer:
    if obstacle := _obstacle(call, effects, learned):
        return unresolved(obstacle)
    rule, scope = learned.rule(call.tool), effects.scope(call)
    if refusal := rule.refusal(scope):
        return refusal
    ref, record = scope.subject, effects.record(call)
    if rule.is_blank and ref and record is not None and learned.catalog.looks_up(call, ref):
        answer = Answer(record, "state")
    elif rule.doubt:
        return unresolved(rule.doubt)
    elif (answer := rule.compute(scope)).note:
        return unresolved(answer.note)
    note = "the new id is the twin's choice" if "fresh" in rule.result.roots() else ""
    if ref not in effects.inexact:
        return Answer(copied(answer.result), "state", answer.error, note)
    note = f"shows only a part of what {effects.inexact[ref]} did"
    # A result that is one plain value was computed without the fields that are missing.
    lacks = effects.withheld.get(ref) if isinstance(answer.result, dict | list) else None
    if lacks:
        note = f"it is not known what {effects.inexact[ref]} left in {', '.join(sorted(lacks))}"
    return Answer(copied(answer.result), "state", answer.error, note, partial=bool(lacks))


def guess_behind(call: Call, answer: Answer, effects: Effects, learned: LearnedTools) -> str:
    """What an answer from the state takes for granted, if anything."""
    rule, refs = learned.rule(call.tool), learned.catalog.refs(call)
    is_joined = answer.error or "tables" in rule.result.roots()
    mentioned = set(scalars([call.args, effects.record(call)])) if is_joined else set()
    for ref, tool in effects.assumed.items():
        if ref in refs or ref.key in mentioned or (rule.search and rule.search.table == ref.table):
            return f"it rests on an assumed answer of {tool}"
    subject = next(iter(refs), None)
    if subject in effects.inexact:
        return answer.note
    if rule.is_blank and subject and subject.table in learned.catalog.listed_only:
        return "the record is taken to be as a list showed it"
    if rule.is_fallible and answer.error is None:
        return "some real calls went otherwise, for no reason that is known"
    return ""


def not_found(call: Call, effects: Effects, learned: LearnedTools) -> Answer | None:
    """The tool's own words for a record that does not exist."""
    ref, rule = learned.catalog.subject(call), learned.rule(call.tool)
    if not ref or not rule.absence or rule.search or _hidden_change(call, effects, learned):
        return None
    return rule.absence.answer(effects.scope(call)) if effects.is_absent(ref) else None


def _obstacle(call: Call, effects: Effects, learned: LearnedTools) -> str | None:
    """Why the world is not known well enough for this call."""
    if not isinstance(call.args, dict):
        return "the arguments are not an object"
    ref, rule = learned.catalog.subject(call), learned.rule(call.tool)
    needs_state = rule.is_blank or rule.reads_record or rule.search
    if needs_state and (culprit := _hidden_change(call, effects, learned)):
        return f"it is not known what {culprit} did to the record"
    if ref is None or rule.search:
        return None
    if ref in effects.inexact and "after" in rule.result.roots():
        return f"it is not known exactly what {effects.inexact[ref]} did to the record"
    if absent := next(filter(effects.is_absent, learned.catalog.refs(call)), None):
        return f"{absent.table} has no such record"
    if rule.reads_record and effects.record(call) is None:
        return f"nothing shows this record of {ref.table}"
    return None


def _hidden_change(call: Call, effects: Effects, learned: LearnedTools) -> str | None:
    """A tool that may have changed the answer in a way that the world does not show."""
    if search := learned.rule(call.tool).search:
        unknown = effects.lost | {at: effects.inexact[at] for at in effects.withheld}
        return next((tool for at, tool in unknown.items() if at.table == search.table), None)
    if (ref := learned.catalog.subject(call)) is None:
        return None
    for write in effects.writes:
        pair = pairing(write, call)
        is_side_effect = learned.index.noticed.get(pair) and not pair.shared
        if is_side_effect and all(ref.table != at.table for at in write.changed):
            return write.tool
    return effects.lost.get(ref)
