from typing import Annotated

from pydantic import BeforeValidator, Field

from tracetwin_evaluators.options import Options


def _as_text(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, int | float) else value


SpokenText = Annotated[str, BeforeValidator(_as_text)]
"""Something that a caller could say, which YAML may have read as a number."""
Facts = dict[str, SpokenText]
"""Answers, each under the name of what it answers or under the question itself."""


class CaseSettings(Options):
    """Which of a source's conversations become cases."""

    per_group: int = Field(default=5, ge=0)
    """The most cases of one kind of failure."""
    per_check: int = Field(default=25, ge=0)
    """The most cases of one check, over all its kinds of failure."""
    guards: int = Field(default=10, ge=0)
    """The most passing conversations, kept to show that a fix broke nothing else."""
    facts: Facts = Field(default_factory=dict)
    """What this agent's callers answer when their own recording doesn't say."""
