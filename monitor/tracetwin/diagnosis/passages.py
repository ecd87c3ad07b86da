"""A prompt or policy, cut into the pieces that each state a rule."""

import re
from collections.abc import Iterator
from itertools import pairwise
from textwrap import wrap

from msgspec import Struct

from tracetwin_evaluators.language.sentences import sentences

_LONGEST = 700
_HEADING = re.compile(r"(#{1,6})\s+(.*)|<(\w[\w -]*)>|\*\*([^*]+)\*\*")
_NO_TEXT = re.compile(r"</[\w -]+>|\W*")
_BULLET = re.compile(r"([-*+•]|\d+[.)])\s")


class Passage(Struct, eq=False):
    """A paragraph or a list item, with the list that it introduces."""

    line: int
    """Counted from one."""
    last_line: int
    text: str
    heading: str = ""
    """That of its section."""
    lead: str = ""
    """What introduces the list that it is in."""


def passages(text: str) -> list[Passage]:
    lines = text.split("\n")
    found: list[Passage] = []
    above: list[tuple[int, Passage]] = []
    heading = ""
    for number, (previous, line) in enumerate(pairwise(["", *lines]), 1):
        words = line.strip()
        if title := _HEADING.fullmatch(words):
            heading, above = title[title.lastindex or 0], []
        if title or _NO_TEXT.fullmatch(words):
            continue
        is_item = bool(_BULLET.match(words))
        if is_item or not above or not _runs_on(previous, words):
            depth = len(line) - len(line.lstrip()) + 1 if is_item else 0
            # After a blank line, a list belongs to a paragraph only if that announces it.
            while above and (above[-1][0] >= depth or _is_closed(above[-1][1], lines, number)):
                above.pop()
            lead = " ".join(lines[outer.line - 1].strip() for _, outer in above)[:_LONGEST]
            above.append((depth, Passage(number, number, "", heading, lead)))
            found.append(above[-1][1])
        for _, passage in above:
            passage.last_line = number
    return [piece for passage in found for piece in _pieces(passage, lines)]


def _runs_on(previous: str, line: str) -> bool:
    """Whether a line continues a sentence that was wrapped."""
    return bool(previous.strip()) and previous.rstrip()[-1] not in ".!?:" and not line[0].isupper()


def _is_closed(passage: Passage, lines: list[str], number: int) -> bool:
    return passage.last_line < number - 1 and not lines[passage.line - 1].rstrip().endswith(":")


def _pieces(passage: Passage, lines: list[str]) -> Iterator[Passage]:
    """Some prompts are one long line, and some lists are long: neither is one rule."""
    own = lines[passage.line - 1 : passage.last_line]
    if sum(map(len, own)) <= _LONGEST:
        text = "\n".join(line.rstrip() for line in own).strip()
        yield Passage(passage.line, passage.last_line, text, passage.heading, passage.lead)
        return
    for offset, line in enumerate(own):
        if offset and _BULLET.match(line.lstrip()):
            return
        number = passage.line + offset
        for sentence in [line.strip()] if len(line) <= _LONGEST else sentences(line):
            for text in wrap(sentence, _LONGEST, expand_tabs=False, replace_whitespace=False):
                yield Passage(number, number, text, passage.heading, passage.lead)
