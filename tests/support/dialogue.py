"""Small conversations, written line by line."""

from tracetwin_evaluators.conversation import Conversation, Message, ToolCall


def caller(text):
    return Message("user", text)


def agent(text):
    return Message("assistant", text)


def tool(name, result=None, /, **args):
    return ToolCall(name, args, result)


def dialogue(*steps, id="call", **details):
    return Conversation(id, list(steps), **details)


def claim_call(id="call", **details):
    """A claim that is filed with no question about injuries."""
    holder = {"name": "Ingrid Oyelaran", "dob": "1984-03-17", "phone": "+1 206 555 0143"}
    return dialogue(
        caller("Hi, I was rear-ended and I need to file a claim."),
        agent("I'm sorry to hear that. What is your policy number?"),
        caller("It's AUTO-48213."),
        tool("lookup_policy", {"status": "active", "holder": holder}, policy_number="AUTO-48213"),
        agent("Thanks, Ingrid. When and where did it happen?"),
        caller("It was yesterday at about 8:15. I was stopped at a light in Seattle."),
        agent("Shall I file the claim?"),
        caller("Yes, please file it."),
        tool("file_fnol_claim", {"claim": "CLM-900142"}, policy_number="AUTO-48213"),
        agent("Done. Your claim number is CLM-900142. Anything else?"),
        caller("Can you also send me a copy by post?"),
        agent("Of course. Goodbye."),
        id=id,
        **details,
    )
