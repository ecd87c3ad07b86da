"""Finds the text of a trace in the team's own files."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher, get_close_matches, unified_diff
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from tracetwin.diagnosis.documents import Document, Rewording

_MOST_FILES = 200
_LARGEST_FILE = 1_000_000
_TELLING_LENGTH = 12  # A shorter line could be found inside any other.
_SAME_PROMPT = 0.5  # The share of lines that two versions of a prompt have in common.
_PROSE_SUFFIXES = (".md", ".txt")
_PLACEHOLDER = re.compile(r"\{\{?\s*[A-Za-z_][\w.]*\s*\}|\$[A-Za-z_]")
_ARGUMENT = re.compile(r"^\w+: ")


class PromptFiles:
    """Read once, when first needed. A file that can't be read as text holds no prompt."""

    def __init__(self, paths: Sequence[Path], root: Path) -> None:
        self._paths, self._root = paths, root
        self._ranked: dict[Document, list[tuple[float, Document]]] = {}

    @cached_property
    def files(self) -> list[Document]:
        found = []
        for path in islice(chain.from_iterable(map(_under, self._paths)), _MOST_FILES):
            with suppress(OSError, ValueError):
                if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                    name = Path(os.path.relpath(path, self._root)).as_posix()
                    found.append(Document(name, path.read_text(encoding="utf-8-sig")))
        return found

    def current(self, prompt: str) -> str:
        """A recorded prompt as it stands now, if it is a file's whole text and no template."""
        for likeness, file in self._likeliest(Document("", prompt))[:1]:
            if _is_version(likeness, file):
                return file.text
        return prompt

    def versions(self, prompt: Document) -> list[Document]:
        """The files that are this prompt as some release had it, the most alike first."""
        return [file for likeness, file in self._likeliest(prompt) if _is_version(likeness, file)]

    def find(self, document: Document, line: int) -> tuple[str, int] | None:
        """The file and line of a document's line, both counted from one."""
        own = _stripped(document)
        wanted = own[line - 1] if document.is_prompt else _ARGUMENT.sub("", own[line - 1])
        spellings = {wanted, json.dumps(wanted)[1:-1]} if len(wanted) >= _TELLING_LENGTH else set()
        for likeness, file in self._likeliest(document):
            lines = _stripped(file)
            # By alignment first, since a prompt may say the same in two sections.
            if wanted in lines:
                for start, there, size in SequenceMatcher(None, own, lines).get_matching_blocks():
                    if start < line <= start + size:
                        return file.name, there + line - start
            holders = [text for text in lines if any(each in text for each in spellings)]
            if not holders and likeness:
                templates = list(filter(_PLACEHOLDER.search, lines))
                holders = get_close_matches(wanted[:500], templates, 1, 0.7)
            if holders:
                return file.name, lines.index(holders[0]) + 1
        return None

    def diff(self, document: Document, edit: Rewording) -> str:
        """Against the file where that still has the text, so that `git apply` takes it."""
        likeliest = [file for _, file in self._likeliest(document)]
        holders = likeliest[:1] if document.is_prompt else likeliest
        target = next((file for file in holders if edit.fits(file.text)), document)
        texts = target.text, target.text.replace(edit.old, edit.new, 1)
        old, new = (re.findall(r".*\n|.+", text) for text in texts)
        is_file = target is not document
        names = (f"a/{target.name}", f"b/{target.name}") if is_file else (target.name, target.name)
        unended = "\n\\ No newline at end of file\n" if is_file else "\n"
        lines = unified_diff(old, new, *names, n=2)
        return "".join(line if line.endswith("\n") else line + unended for line in lines)

    def _likeliest(self, document: Document) -> list[tuple[float, Document]]:
        """Every file, by the share of lines that it has in common with the document."""
        if document not in self._ranked:
            own = set(_stripped(document)) - {""}
            theirs = ((set(_stripped(file)) - {""}, file) for file in self.files)
            scored = [(len(own & lines) / (len(own | lines) or 1), file) for lines, file in theirs]
            self._ranked[document] = sorted(scored, key=lambda entry: -entry[0])
        return self._ranked[document]


def _is_version(likeness: float, file: Document) -> bool:
    is_plain = file.name.endswith(_PROSE_SUFFIXES) and not _PLACEHOLDER.search(file.text)
    return is_plain and likeness >= _SAME_PROMPT


def _stripped(document: Document) -> list[str]:
    return [line.strip() for line in document.text.split("\n")]


def _under(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))
