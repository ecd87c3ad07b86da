"""Reading what a model wrote."""

import re


def json_object(answer: str) -> str | None:
    """The JSON in a model's answer, without the prose or code fence around it."""
    match = re.search(r"\{.*\}", answer, re.S)
    return match and match[0]
