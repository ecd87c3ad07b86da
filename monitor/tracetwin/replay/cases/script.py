"""The caller's side of a conversation, as turns."""

from itertools import groupby

from tracetwin.replay.cases.profile import Turn
from tracetwin_evaluators.conversation import Conversation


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
