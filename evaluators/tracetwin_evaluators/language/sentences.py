"""Cuts text into sentences, whether it is speech, Markdown or a prompt."""

import re

from tracetwin_evaluators.values import decoded, leaves

_CLOSERS = "\"'”’»)]}*_"
_CLOSING = rf"[{re.escape(_CLOSERS)}]*+"
_TITLE = r"(?<=\b(?:[MD][rs]|[SHF]r))|(?<=\b(?:Mrs|Sra|Dra))"
# German writes "on the 3rd of March" as "am 3. März".
_ORDINAL = "|".join(
    rf"(?<=\b(?:{words}) {digits})"
    for words in ("(?<!I )[Aa]m|[Aa]b", "[Dd]e[mnr]|[Vv]om|zum|bis")
    for digits in (r"\d", r"\d\d")
)
_ABBREVIATED = rf"(?=\.)(?:{_TITLE}|{_ORDINAL}|(?<=\be\.g|\bi\.e)|(?<=\.[A-Za-z])(?!\. [A-Z]))"
# In a reply that is wrapped in JSON, a line break is spelt out. Typists drop the space.
_NEXT = r"\s|\\n|$|(?<=[a-zа-я]{3}.)(?:[A-ZА-Я][a-zа-я]*+)[ ,']"
_SENTENCE = re.compile(
    r"(?=\S)(?:[*# ]{0,8}\d\d?\.)?"  # The number of a list's item ends nothing.
    rf"(?:[^.!?\n]++|[.!?](?!{_CLOSING}(?:{_NEXT}))|(?:{_ABBREVIATED})\.)*+(?:[.!?]{_CLOSING})?"
)
_ENTRY = re.compile(r"\||(?:[-*•+]|\d\d?[.)]) [^:\d?]{0,40}+(?:\d|:[* ]*+\S)")
_PROSE = re.compile(r"\?|(?: [^\W\d_A-ZА-Я]++){4}")


def sentences(text: str) -> list[str]:
    """Each is a part of the text as it stands, and none goes past the end of a line."""
    return [sentence.rstrip() for sentence in _SENTENCE.findall(text)]


def is_question(sentence: str) -> bool:
    return sentence.rstrip(_CLOSERS).endswith("?")


def is_entry(sentence: str) -> bool:
    """Whether it is a row of a table, or a list's item that only gives a value: "- Seat: 4A"."""
    return _ENTRY.match(sentence) is not None and _PROSE.search(sentence) is None


def plain(text: str) -> str:
    """Without Markdown's emphasis, curly quotes, or the JSON that some agents wrap a reply in."""
    if isinstance(wrapped := decoded(text), dict):
        text = "\n".join(value for _, value in leaves(wrapped) if isinstance(value, str))
    return text.replace("*", "").replace("’", "'")
