"""Calls with no answer that can safely be taken to succeed."""

from typing import Any

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.learning.call_index import CallIndex
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import copied, key, rewritten, same


def assumed_transfer(call: Call, index: CallIndex) -> Answer | None:
    """It changes no record, and what the agent does next hardly depends on its result."""
    if index.tools.effect(call.tool) not in ("handoff", "hang_up"):
        return None
    seen = {key(each.result): each.result for each in index.calls(call.tool) if each.succeeded}
    result = copied(*seen.values()) if len(seen) == 1 else {"status": "ok"}
    return Answer(result, "assumed", note="it is taken to have succeeded")


def assumed_write(
    call: Call, recording: Conversation, writes: list[Call], index: CallIndex
) -> Answer | None:
    """The recording's write, where only its free text, times or made-up ids differ."""
    if not all(each.succeeded or each.is_outage for each in index.calls(call.tool)):
        return None  # The tool refuses some calls, perhaps over that very text.
    known = Context(recording).derived(Provenance)
    for step, recorded in recording.calls(call.tool):
        was = Call(recorded.tool, recorded.args).fields
        if not (recorded.succeeded and was) or was.keys() != call.fields.keys():
            continue
        changed = {name: value for name, value in was.items() if not same(value, call.fields[name])}
        kept = {name: value for name, value in was.items() if name not in changed}
        is_afresh = all(
            isinstance(value, str)
            and (" " in value or ":" in value or not known.has_text(value, step))
            for value in changed.values()
        )
        is_repeat = any(write.tool == call.tool and write.has(kept) for write in writes)
        if changed and is_afresh and not is_repeat:
            echoes = {value: call.fields[name] for name, value in changed.items()}
            note = f"it is taken to go as recorded, with another {' and '.join(changed)}"
            return Answer(_echoing(recorded.result, echoes), "assumed", note=note)
    return None


def _echoing(result: Any, echoes: dict[str, Any]) -> Any:
    return rewritten(result, lambda _, leaf: echoes.get(leaf, leaf))
