"""Tests what a replay got done, by the state that it left."""

from hashlib import sha256
from typing import Any

from tracetwin.replay.twin.settings import EndState
from tracetwin.replay.twin.twin import Twin
from tracetwin.replay.twin.world import Ref
from tracetwin_evaluators.finding import safe_name
from tracetwin_evaluators.matching import mismatch
from tracetwin_evaluators.values import key, scalars
from tracetwin_evaluators.verdict import Outcome, Verdict


def check_end_state(expected: EndState, twin: Twin) -> Verdict:
    """Skips where the outcome hangs on a write that the twin could not follow, or assumed."""
    version = sha256(key(expected.model_dump()).encode()).hexdigest()[:12]

    def verdict(outcome: Outcome, reason: str = "", signature: str = "") -> Verdict:
        return Verdict("end-state", "EndState", version, outcome, reason, signature=signature)

    uncertain = twin.uncertain
    wanted = [
        (Ref(table, str(name)), fields, False)
        for table, records in expected.records.items()
        for name, fields in records.items()
    ]
    start, doubt = twin.afresh(), ""
    if expected.calls is not None:
        for call in expected.calls:
            answer = start.resolve(call.tool, call.args)
            if answer.source == "unresolved":
                doubt = f"the twin has no answer to the expected call of {call.tool}"
            elif answer.error is not None:
                return verdict("error", f"the expected call of {call.tool} fails: {answer.error}")
        uncertain |= start.uncertain
    if expected.calls is not None or expected.only:
        listed = {ref for ref, _, _ in wanted}
        should = start.world.changed()
        for ref in dict.fromkeys([*should, *twin.world.changed(), *uncertain]):
            if ref not in listed:
                record = start.world.read(ref) if ref in should else twin.world.initial(ref)
                wanted.append((ref, record, True))

    # An assumed answer may have led the agent astray, and an assumed write may have been refused.
    assumed = [*twin.assumed_calls, *start.assumed_calls]
    named, is_whole = {ref.key for ref, _, _ in wanted}, expected.calls is not None or expected.only
    for write in filter(twin.writes, assumed):
        if is_whole or not named.isdisjoint(scalars(write.args)):
            doubt = f"it rests on an assumed answer of {write.tool}"
    for ref, fields, exact in wanted:
        if ref in uncertain:
            doubt = f"it is not known exactly what {uncertain[ref]} did to {ref.table} {ref.key}"
        elif difference := _difference(fields, twin.world.read(ref), exact):
            if assumed:
                return verdict("skip", f"it rests on an assumed answer of {assumed[0].tool}")
            reason = f"{ref.table} {ref.key}: {difference}"
            return verdict("fail", reason, f"wrong {safe_name(ref.table)}")
    return verdict("skip", doubt) if doubt else verdict("pass")


def _difference(fields: Any, record: Any, exact: bool) -> str:
    if record is None:
        return "" if fields is None else "there is no such record"
    if fields is None:
        return "the record should not exist"
    return str(mismatch(fields, record, exact) or "")
