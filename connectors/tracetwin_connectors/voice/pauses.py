"""The waits and silences of a call, from the times at which its messages were spoken."""

from datetime import datetime, timedelta

from tracetwin_evaluators.conversation import Conversation, Message, Wait


def mark_pauses(conversation: Conversation) -> None:
    """For a call whose messages' `started_at` and `seconds` are those of their audio.

    A wait that the platform measured is kept. Nothing is measured across a message without times.
    """
    conversation.spoken = True
    quiet_since: datetime | None = None
    previous: Message | None = None
    for _, message in conversation.messages():
        start = message.started_at
        if start and quiet_since and previous:
            message.silence = seconds_between(quiet_since, start)
            if message.wait is None and (previous.role, message.role) == ("user", "assistant"):
                message.wait = Wait(message.silence)
        if start is None or message.seconds is None:
            quiet_since = None
        else:
            end = start + timedelta(seconds=message.seconds)
            quiet_since = max(end, quiet_since or end)
        previous = message
    if quiet_since and conversation.ended_at:
        conversation.final_silence = seconds_between(quiet_since, conversation.ended_at)


def seconds_between(start: datetime, end: datetime) -> float:
    """To the millisecond, and zero where the two sides overlap."""
    return max(round((end - start).total_seconds(), 3), 0.0)
