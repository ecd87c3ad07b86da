"""Cases as they leave the store: pseudonymised, and with no link back to their traces."""

import hashlib
from collections.abc import Sequence
from typing import Any

import msgspec

from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.replay.cases.case import Case, case_data
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, OwnExamples


def pseudonymised(cases: Sequence[Case], pseudonymiser: Pseudonymiser) -> list[dict[str, Any]]:
    """The data of each case's file. What any of them reveals is replaced in all."""
    files = []
    for case in cases:
        if case.conversation:
            case = case.model_copy(update={"conversation": unlinked(case.conversation, case.id)})
        files.append(case_data(case.model_copy(update={"examples": NO_EXAMPLES})))
    replaced: list[dict[str, Any]] = pseudonymiser.replace(files)
    for case, data in zip(cases, replaced, strict=True):
        if case.examples:
            data["examples"] = pseudonymised_examples(case.examples, pseudonymiser).as_written()
    return replaced


def pseudonymised_examples(examples: OwnExamples, pseudonymiser: Pseudonymiser) -> OwnExamples:
    """A sentence that was taken from a call must still be that call's sentence."""
    return examples.rewritten(lambda sentence: pseudonymiser.replace(sentence, learn=False))


def key_from(content: object) -> bytes:
    """For when there is no store to hold a key: only who has the originals can work it out."""
    return hashlib.sha256(msgspec.json.encode(content)).digest()


def unlinked(conversation: Conversation, name: str) -> Conversation:
    """Without the ids and links that lead back to the real trace."""
    replace = msgspec.structs.replace
    steps = [
        replace(step, span_id=None, call_id=None)
        if isinstance(step, ToolCall)
        else replace(step, span_id=None)
        for step in conversation.steps
    ]
    return replace(conversation, id=name, steps=steps, session_id=None, trace_ids=[], url=None)
