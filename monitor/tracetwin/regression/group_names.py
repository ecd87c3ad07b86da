"""A failure group in words. Its signature is a terse key, under which stored cases are filed."""

import re

_SENTENCES = {
    r"said": "Something forbidden was said",
    r"text (\d+) said": r"Forbidden phrase \1 was said",
    r"not said": "Something required was never said",
    r"text (\d+) not said": r"Required phrase \1 was never said",
    r"at (\S+)": r"A call of \1 broke the rule",
    r"(\S+) before (\S+)": r"\1 was called before \2",
    r"(\S+) with (no successful .+ before it)": r"\1 was called with \2",
    r"(\S+) not confirmed": r"\1 was called without the caller's go-ahead",
    r"(\S+) against the caller's word": r"\1 was called against the caller's word",
    r"(\S+) with another (\S+)": r"\1 was called with another \2 than was agreed",
    r"(\S+): (made-up|wrong|invalid) (.+)": r"\1 was called with \2 \3",
    r"(\S+): (?:missing|no) (.+)": r"\1 was called without \2",
    r"(\S+) error hidden": r"The caller was not told that \1 had failed",
    r"(\S+) loops": r"\1 was called again and again",
    r"missing (\S+)": r"An expected call of \1 was never made",
    r"unexpected (\S+)": r"\1 was called unexpectedly",
    r"unsupported (.+)": r"The agent stated what nothing supports (\1)",
    r"success claimed (.+)": r"The agent claimed success \1",
    r"unknown tool": "A tool that doesn't exist was called",
    r"parallel calls": "Tools were called in parallel",
    r"go-ahead not acted on": "The caller's go-ahead was not acted on",
    r"frustration": "The caller was frustrated",
    r"hung up": "The caller hung up in the middle",
    r"no reply": "The caller got no reply",
    r"left at a question": "The caller left at the agent's question",
    r"too (many \w+|costly)": r"Over the limit: too \1",
}


def group_name(check: str, signature: str) -> str:
    """A signature that is a sentence already, or comes from a custom check, stays as it is."""
    if signature in ("", check):
        return f"{check} failed"
    for pattern, sentence in _SENTENCES.items():
        if found := re.fullmatch(pattern, signature):
            return found.expand(sentence)
    return signature
