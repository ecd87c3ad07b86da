from typing import Annotated

from pydantic import Field

from tracetwin_evaluators.options import Options

_FieldName = Annotated[str, Field(pattern=r"\w")]


class PrivacySettings(Options):
    """Fields to protect besides the built-in ones. Letter case and separators don't matter."""

    redact_fields: list[_FieldName] = Field(default_factory=list)
    """Their values become tokens before they are stored."""
    personal_fields: list[_FieldName] = Field(default_factory=list)
    """Their values are stored, and replaced in exports and in requests to a model."""
    keep_names: list[_FieldName] = Field(default_factory=list)
    """Names of the business's people, places and products, which get no pseudonym."""
