"""All that the detector gets to know of a conversation. None of it is its text."""

from datetime import datetime
from functools import lru_cache
from typing import Self
from zlib import crc32

from msgspec import Struct

from tracetwin.regression.settings import DetectionSettings
from tracetwin.regression.traits import LABEL, Trait, traits_of_time
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.verdict import UNPROVED, Outcome, Report, Verdict

_LONGEST_NAME = 100
_MOST_OF_A_KIND = 8
_NOBODY = {"anonymous", "anon", "unknown", "guest", "default", "none", "null", "undefined", "0"}


class Observation(Struct):
    outcomes: tuple[tuple[str, Outcome], ...]
    """By check."""
    traits: tuple[Trait, ...] = ()
    at: datetime | None = None
    caller: str | None = None
    complete: bool = True
    resting: tuple[str, ...] = ()
    """The checks that it fails unless it goes on."""

    @classmethod
    def of(
        cls,
        conversation: Conversation,
        report: Report,
        settings: DetectionSettings,
        language: str = "",
    ) -> Self:
        user = conversation.user_id
        return cls(
            tuple((verdict.check, counted_outcome(verdict)) for verdict in report.verdicts),
            (*_traits(conversation), *_labels(conversation, settings.segments, language)),
            conversation.ended_at or conversation.started_at,
            _short_hash(user) if user and user.lower() not in _NOBODY else None,
            conversation.complete,
            tuple(report.resting),
        )

    @property
    def every_trait(self) -> tuple[Trait, ...]:
        return self.traits + traits_of_time(self.at) if self.at else self.traits


def counted_outcome(verdict: Verdict) -> Outcome:
    """A breach counts in a trace with gaps, so its absence must too, or gaps would raise rates."""
    return (
        "pass" if verdict.outcome == "skip" and verdict.signature == UNPROVED else verdict.outcome
    )


def _traits(conversation: Conversation) -> tuple[Trait, ...]:
    traits = [
        (dimension, name[:_LONGEST_NAME])
        for dimension, name in (("release", conversation.release), ("model", conversation.model))
        if name
    ]
    prompts = conversation.setup.prompts[:_MOST_OF_A_KIND]
    traits += [("prompt", prompt_digest(prompt.text)) for prompt in prompts]
    for step in conversation.steps:
        if step.agent:
            traits.append(("sub-agent", step.agent[:_LONGEST_NAME]))
        if type(step) is ToolCall:
            traits.append(("tool", step.tool[:_LONGEST_NAME]))
    return tuple(dict.fromkeys(traits))


def _labels(conversation: Conversation, segments: tuple[str, ...], language: str) -> list[Trait]:
    """An agent may set tags by what it did, so a tag counts only if `segments` names it."""
    labels: dict[str, object] = {"environment": conversation.environment, "language": language}
    for tag in conversation.tags:
        key, value = (
            (tag, "tagged") if tag in segments else tag.replace("=", ":").partition(":")[::2]
        )
        if key in segments:
            labels[key] = value
    labels |= {key: conversation.metadata[key] for key in segments if key in conversation.metadata}
    return [(LABEL + key, _short_hash(str(value))) for key, value in labels.items() if value]


@lru_cache(maxsize=64)
def prompt_digest(text: str) -> str:
    """Leaves digits out, because many prompts hold the date and time."""
    return f"{crc32(text.encode(errors='replace').translate(None, b'0123456789')):08x}"


def _short_hash(text: str) -> str:
    """Twenty bits: enough to tell recent callers apart, and too few to identify one."""
    return f"{crc32(text.encode(errors='replace')) & 0xFFFFF:x}"
