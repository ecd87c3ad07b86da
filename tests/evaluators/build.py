"""Short ways to write conversations."""

from tracetwin_evaluators import Conversation, Handoff, Message, ToolCall


def user(content, **fields):
    return Message(role="user", content=content, **fields)


def agent(content, **fields):
    return Message(role="assistant", content=content, **fields)


def call(tool, args=None, result=None, **fields):
    return ToolCall(tool=tool, args={} if args is None else args, result=result, **fields)


def handoff(source, target):
    return Handoff(from_agent=source, to_agent=target)


def talk(*steps, **fields):
    return Conversation("c1", list(steps), **fields)


def outcome(check, *steps, **fields):
    return check.run(talk(*steps, **fields)).outcome
