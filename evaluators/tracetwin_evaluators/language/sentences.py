"""Cuts text into sentences, whether it is speech, Markdown or a prompt."""

import re

from tracetwin_evaluators.values import decoded, leaves

_CLOSERS = "\"'”’»)]}*_"
_CLOSING = rf"[{re.escape(_CLOSERS)}]*+"
_ABBREVIATED = r"(?<=\b[MD][rs])|(?<=\bMrs)|(?<=\be\.g|\bi\.e)|(?<=\.[A-Za-z])(?!\. [A-Z])"
# In a reply that is wrapped in JSON, a line break is spelt out.
_SENTENCE = re.compile(
    r"(?=\S)(?:[*# ]{0,8}\d\d?\.)?"  # The number of a list's item ends nothing.
    rf"(?:[^.!?\n]++|[.!?](?!{_CLOSING}(?:\s|\\n|$))|(?:{_ABBREVIATED})\.)*+(?:[.!?]{_CLOSING})?"
)


def sentences(text: str) -> list[str]:
    """Each is a part of the text as it stands, and none goes past the end of a line."""
    return [sentence.rstrip() for sentence in _SENTENCE.findall(text)]


def is_question(sentence: str) -> bool:
    return sentence.rstrip(_CLOSERS).endswith("?")


def plain(text: str) -> str:
    """Without Markdown's emphasis, curly quotes, or the JSON that some agents wrap a reply in."""
    if isinstance(wrapped := decoded(text), dict):
        text = "\n".join(value for _, value in leaves(wrapped) if isinstance(value, str))
    return text.replace("*", "").replace("’", "'")
