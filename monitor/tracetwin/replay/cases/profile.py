"""Who calls: what they want, what they know and what they said."""

from itertools import groupby
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tracetwin.replay.cases.settings import Facts, SpokenText
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.options import Options, key_error

AnyLetterCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
"""For a choice among words, which people also write with capitals."""
Persona = Literal["cooperative", "impatient", "confused", "withholding", "oversharing"]


class Turn(Options):
    """Something that the caller says. Text alone stands for `say`."""

    say: SpokenText
    asked: str = ""
    """What the agent says that this answers. Without it, the caller brings it up unasked."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"say": data} if isinstance(data, str | int | float) else data


class Checkpoint(Options):
    """Something that should happen in the call. Text alone stands for `name`.

    With no `gives`, `hears` or `tool`, the name is what a model is asked to look for.
    """

    name: str
    required: bool = True
    """A case fails when a required checkpoint is missed."""
    gives: str | None = None
    """The name of a fact that the caller gets to give."""
    hears: SpokenText | None = None
    """Words that the agent says, in any letter case."""
    tool: str | None = None
    """A tool that the agent calls with success."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class CallerProfile(Options):
    objective: str = ""
    """What the caller wants, in their own words. It opens the call if nothing else does."""
    persona: Annotated[Persona, AnyLetterCase] = "cooperative"
    facts: Facts = Field(default_factory=dict)
    """What the caller says when asked."""
    on_file: Facts = Field(default_factory=dict)
    """What they never said but would know, from their own record in the backend."""
    turns: list[Turn] = Field(default_factory=list)
    """A script. Without one, the turns are those of the case's conversation."""
    checkpoints: list[Checkpoint] = Field(default_factory=list)
    noise: float = Field(default=0, ge=0, le=1)
    """The share of utterances that speech recognition gets wrong."""

    @model_validator(mode="after")
    def _name_known_facts(self) -> Self:
        for checkpoint in self.checkpoints:
            if checkpoint.gives and checkpoint.gives not in self.facts | self.on_file:
                cause = f'checkpoint "{checkpoint.name}": no fact is named "{checkpoint.gives}"'
                raise key_error("checkpoints", cause)
        return self


def recorded_turns(conversation: Conversation) -> list[Turn]:
    """Each thing the caller said, with all that the agent had said since the one before."""
    turns, asked = [], ""
    messages = (message for _, message in conversation.messages())
    for role, run in groupby(messages, key=lambda message: message.role):
        if role == "assistant":
            asked = "\n".join(message.content for message in run)
            continue
        for message in run:
            turns.append(Turn(say=message.content, asked=asked))
            asked = ""
    return turns


def last_words(conversation: Conversation) -> str:
    """What the agent said after the caller's last turn."""
    start = max((index for index, _ in conversation.messages("user")), default=-1)
    after = (said.content for index, said in conversation.messages("assistant") if index > start)
    return "\n".join(after)
