"""What a user may say about how their traces are read."""

from collections.abc import Collection
from hashlib import sha256
from typing import Any

from pydantic import Field

from tracetwin_connectors.span import Span
from tracetwin_connectors.values import as_dict, label
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.options import Options
from tracetwin_evaluators.patterns import Pattern


class ReadingRules(Options):
    session_attribute: str | None = None
    """The attribute or metadata key that holds the conversation's id, if no usual one does."""
    release_attribute: str | None = None
    """Likewise for the release."""
    user_attribute: str | None = None
    """Likewise for the user's id."""
    tool_error_pattern: Pattern | None = None
    """A tool result in which this is found is a failure. It replaces the default rule."""
    end_marker: str | None = None
    """The name of a span, a tool, a tag or a true attribute that ends a conversation."""
    environments: list[str] = Field(default=[])
    """Keep only conversations from one of these environments."""
    tags: list[str] = Field(default=[])
    """Keep only conversations with one of these tags."""
    names: list[str] = Field(default=[])
    """Keep only conversations that have a trace with one of these names."""
    sample: float = Field(default=1.0, gt=0, le=1)
    """The share of conversations to keep. Each is kept or left whole, the same way every time."""

    def session_of(self, span: Span) -> str | None:
        return attribute(span, self.session_attribute) or label(span.session_id)

    @property
    def is_filtering(self) -> bool:
        return bool(self.environments or self.tags or self.names or self.sample < 1)

    def keeps(self, name: str, **labels: Collection[str | None]) -> bool:
        """Whether a conversation is sampled, and passes the filters that `labels` are named for."""
        for key, found in labels.items():
            if (wanted := getattr(self, key)) and not any(each in found for each in wanted):
                return False
        if self.sample == 1:
            return True
        return int.from_bytes(sha256(name.encode()).digest()[:8]) < self.sample * 2**64

    def keeps_whole(self, conversation: Conversation) -> bool:
        """For a conversation that came as a message list, and so has no trace names."""
        return not self.is_filtering or self.keeps(
            conversation.id, environments=[conversation.environment], tags=conversation.tags
        )

    def is_evaluation(self, environment: str | None) -> bool:
        """Langfuse traces its judges and experiments into the project that they evaluate."""
        if environment is None or environment in self.environments:
            return False
        return environment.startswith("langfuse-") or environment == "sdk-experiment"


DEFAULT_RULES = ReadingRules.model_construct()


def attribute(span: Span, key: str | None) -> str | None:
    """The value of an attribute, or of a metadata key, that the user has named."""
    return key and (metadata_value(span.attributes, key) or metadata_value(span.metadata, key))


def metadata_value(metadata: dict[str, Any], key: str | None) -> str | None:
    """Dots in the key may also lead into nested values."""
    if key is None:
        return None
    key = key.removeprefix("metadata.")
    nested: Any = metadata
    for step in key.split("."):
        nested = as_dict(nested).get(step)
    return label(metadata.get(key)) or label(nested)
