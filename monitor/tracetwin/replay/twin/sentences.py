"""Options that a tool lists in a sentence, as tools that feed a voice often do."""

import re
from difflib import SequenceMatcher

_LONGEST = 4000
_WORD = r"\w+(?:[-:./#]\w+)*"


def options_in(text: str) -> tuple[str, list[str], str]:
    """What leads up to the options, the options, and what stands between them."""
    separator = next((each for each in ("\n", "; ", " | ", ", ") if each in text), None)
    if separator is None or len(text) > _LONGEST:
        return text, [], ""
    first, *others = text.split(separator)
    lead, colon, option = first.rpartition(": ")
    return lead + colon, [option, *others], separator


def option_with(value: str, text: str) -> str | None:
    """The only option that holds a value."""
    holding = [option for option in options_in(text)[1] if value in re.findall(_WORD, option)]
    return holding[0] if len(holding) == 1 else None


def differences(one: str, other: str) -> dict[str, str]:
    """For each word in which two options of one form differ, the other's."""
    old, new = (re.findall(_WORD, option) for option in (one, other))
    swaps: dict[str, str] = {}
    for change, start, end, since, until in SequenceMatcher(None, old, new).get_opcodes():
        if change == "replace" and end - start == until - since:
            swaps |= zip(old[start:end], new[since:until], strict=True)
    return swaps
