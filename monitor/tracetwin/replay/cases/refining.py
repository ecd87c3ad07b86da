"""Has a model improve on a derived profile. It may reword and add, but not invent."""

from typing import get_args

import msgspec

from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import Checkpoint, Persona
from tracetwin_evaluators import TextModel
from tracetwin_evaluators.language.spelling import mentions
from tracetwin_evaluators.replies import read_reply

_INSTRUCTIONS = f"""\
Describe the customer in this conversation, so that an actor could play them again.
Answer with one JSON object and nothing else:
{{"objective": "all that they want, in the first person, in a sentence or two",
 "persona": "one of {", ".join(get_args(Persona))}",
 "facts": {{"what it is": "a value that the customer gave, copied exactly"}},
 "checkpoints": ["something that must happen for them to be satisfied"]}}"""


class _Description(msgspec.Struct):
    objective: str = ""
    persona: str = ""
    facts: dict[str, str | int | float | bool | None] = {}
    checkpoints: list[str] = []


def refine(case: Case, model: TextModel) -> Case:
    """The case as it was, if the model's answer is of no use."""
    if case.caller is None or case.conversation is None:
        return case
    speakers = {"user": "Customer", "assistant": "Agent"}
    lines = [f"{speakers[m.role]}: {m.content}" for _, m in case.conversation.messages()]
    answer = model.ask(_INSTRUCTIONS, "\n".join(lines))
    try:
        found = read_reply(answer, _Description)
    except ValueError:
        return case
    said, caller = " ".join(turn.say for turn in case.turns), case.caller
    facts = {name: str(value) for name, value in found.facts.items() if mentions(said, str(value))}
    changes = {
        "objective": found.objective or caller.objective,
        "persona": found.persona if found.persona in get_args(Persona) else caller.persona,
        "facts": facts | caller.facts,
        # A model's opinion never fails a case until a person has made it required.
        "checkpoints": caller.checkpoints
        + [Checkpoint(name=name, required=False) for name in found.checkpoints],
    }
    return case.model_copy(update={"caller": caller.model_copy(update=changes)})
