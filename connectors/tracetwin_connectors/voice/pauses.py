"""The waits and silences of a call, from the times at which its messages were spoken."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise

from tracetwin_evaluators.conversation import Conversation, Message, Wait

Sound = tuple[Message, datetime | None, datetime | None]
"""A message, with the start and end of its audio where they are known."""


def mark_pauses(conversation: Conversation) -> None:
    """For a call whose messages' `started_at` and `seconds` are those of their audio.

    A wait that the platform measured is kept. Nothing is measured across a message without times.
    """
    messages = [message for _, message in conversation.messages()]
    conversation.spoken = True
    conversation.final_silence = mark_silences(map(_sound, messages), conversation.ended_at)
    for question, reply in pairwise(messages):
        is_reply = (question.role, reply.role) == ("user", "assistant")
        if is_reply and reply.wait is None and reply.silence is not None:
            reply.wait = Wait(reply.silence)


def _sound(message: Message) -> Sound:
    start, seconds = message.started_at, message.seconds
    return message, start, None if seconds is None else start and start + timedelta(seconds=seconds)


def mark_silences(sounds: Iterable[Sound], ended_at: datetime | None) -> float | None:
    """Returns the silence after the last."""
    quiet_since: datetime | None = None
    for message, start, end in sounds:
        if start and quiet_since:
            message.silence = seconds_between(quiet_since, start)
        quiet_since = end and max(end, quiet_since or end)
    return seconds_between(quiet_since, ended_at) if quiet_since and ended_at else None


def seconds_between(start: datetime, end: datetime) -> float:
    """To the millisecond, and zero where the two sides overlap."""
    return max(round((end - start).total_seconds(), 3), 0.0)
