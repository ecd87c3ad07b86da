"""The waits and silences of a voice call, with how sure the trace is of each."""

from itertools import pairwise

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation, Message, Wait


def exceeds(pause: Wait | None, limit: float, stage: str | None = None) -> bool | None:
    """None where the trace can't tell."""
    if pause is None:
        return None
    seconds = pause.stages.get(stage) if stage else pause.seconds
    if seconds is not None and (stage or seconds > limit):
        return seconds > limit
    is_short = pause.margin is not None and pause.seconds + pause.margin <= limit
    # Most replies use no tool, so one that was timed and shows none had none.
    return False if is_short or (stage == "tools" and pause.model is not None) else None


def spoken_waits(context: Context) -> list[tuple[int, Wait | None, bool]]:
    """Each time that the caller waited, by the step that ended it, and whether that is a reply."""
    conversation = context.conversation
    waits, last_role = [], ""
    for index, message in context.whole.messages():
        if message.wait or (last_role, message.role) == ("user", "assistant"):
            waits.append((index, message.wait, message.role == "assistant"))
        last_role = message.role
    is_left_waiting = last_role == "user" and type(conversation.steps[-1]) is Message
    if is_left_waiting and conversation.ending in (None, "hung_up"):
        waits.append((len(conversation.steps) - 1, _last_wait(conversation), False))
    in_scope = {index for index, _ in context.messages()}
    return [wait for wait in waits if wait[0] in in_scope]


def _last_wait(conversation: Conversation) -> Wait | None:
    """After the caller's last words. With no end to their speech, its start gives a bound."""
    if conversation.final_silence is not None:
        return Wait(conversation.final_silence)
    since, until = conversation.steps[-1].started_at, conversation.ended_at
    return Wait(0, margin=max((until - since).total_seconds(), 0)) if since and until else None


def silences(context: Context) -> list[tuple[int, Wait | None]]:
    """The silence before each message but the first, and the one that ended the call."""
    messages = context.whole.messages()
    found = [(index, _silence(before, said)) for (_, before), (index, said) in pairwise(messages)]
    if messages and (seconds := context.conversation.final_silence):
        found.append((messages[-1][0], Wait(seconds)))
    return found


def _silence(before: Message, message: Message) -> Wait | None:
    if message.silence is not None:
        return Wait(message.silence)
    if message.wait or not (before.started_at and message.started_at):
        return message.wait
    return Wait(0, margin=(message.started_at - before.started_at).total_seconds())
