"""Reads example sentences, each under a heading that says who speaks and what they do."""

from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from tracetwin_evaluators.errors import InputError, file_errors
from tracetwin_evaluators.language.acts.features import tokens
from tracetwin_evaluators.language.acts.labels import ACTS_OF, Act, Role, with_broader

_ROLES: dict[str, Role] = {"agent": "assistant", "caller": "user"}
_MOST_BYTES = 2_000_000


class LabelledSentence(NamedTuple):
    role: Role
    text: str
    acts: Act


def read_examples(path: Path) -> list[LabelledSentence]:
    with file_errors(path):
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"is larger than {_MOST_BYTES:,} bytes", path)
        try:
            return parse_examples(path.read_text(encoding="utf-8-sig"), path)
        except UnicodeDecodeError:
            raise InputError("is not UTF-8 text; save it as UTF-8", path) from None


def sentence_part(text: str) -> str:
    """Without the last sections, which hold lists of words."""
    return text.partition("\n[words]\n")[0].partition("\n[values]\n")[0].rstrip()


def parse_examples(text: str, path: Path | None = None) -> list[LabelledSentence]:
    examples: list[LabelledSentence] = []
    heading: tuple[Role, Act] | None = None
    for number, line in enumerate(map(str.strip, sentence_part(text).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        try:
            if line.startswith("["):
                heading = parse_heading(line)
            elif heading is None:
                raise ValueError("a sentence needs a heading above it, such as [caller agrees]")
            elif not tokens(line):
                raise ValueError("this sentence has no words")
            else:
                examples.append(LabelledSentence(heading[0], line, heading[1]))
        except ValueError as error:
            raise InputError(str(error), path, number) from None
    return examples


def parse_heading(line: str) -> tuple[Role, Act]:
    """Who speaks and what they do, from `[caller agrees instructs]`."""
    if not line.endswith("]"):
        raise ValueError('a heading ends with "]", and its sentences go on the lines below')
    speaker, *names = line[1:-1].lower().replace(",", " ").split() or [""]
    if speaker not in _ROLES:
        raise ValueError('a heading starts with "agent" or "caller"')
    known = {str(act.name).lower(): act for act in ACTS_OF[_ROLES[speaker]]}
    acts = Act(0)
    for name in names:
        if name not in known:
            choices = ", ".join(get_close_matches(name, known) or known)
            raise ValueError(f'"{name}" is no act of the {speaker}; try {choices}')
        acts |= known[name]
    return _ROLES[speaker], with_broader(acts)
