from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct

from tracetwin_evaluators.conversation import Setup
from tracetwin_evaluators.language.sentences import sentences

_CONTEXT = 2


class DiffLine(Struct):
    change: Literal["same", "removed", "added", "gap"]
    text: str = ""


def prompt_diff(before: Setup, after: Setup) -> list[DiffLine]:
    old, new = _sentences(before), _sentences(after)
    lines: list[DiffLine] = []
    for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        if lines:
            lines.append(DiffLine("gap"))
        for change, start, end, new_start, new_end in hunk:
            if change == "equal":
                lines += [DiffLine("same", text) for text in old[start:end]]
            else:
                lines += [DiffLine("removed", text) for text in old[start:end]]
                lines += [DiffLine("added", text) for text in new[new_start:new_end]]
    return lines


def _sentences(setup: Setup) -> list[str]:
    # A prompt often has a paragraph on one line, in which a changed sentence would be lost.
    return [sentence for prompt in setup.prompts for sentence in sentences(prompt.text)]
