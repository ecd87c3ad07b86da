"""What an agent was told: its prompts and its tools' descriptions, and how they changed."""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import lru_cache

from msgspec import Struct

from tracetwin.diagnosis.locator import Locator
from tracetwin.diagnosis.passages import Passage, passages
from tracetwin_evaluators.conversation import Setup, ToolSchema

_MOST_PROMPTS = 5
# A name in a prompt differs from call to call, and is a pseudonym in an exported case.
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+( [A-Z][a-z]+)*")


class Document(Struct, frozen=True):
    name: str
    """The same from one release to the next."""
    text: str
    agent: str | None = None
    is_prompt: bool = True


class Rewording(Struct, frozen=True):
    old: str
    """Text that occurs once."""
    new: str

    def fits(self, text: str) -> bool:
        return text.find(self.old) == text.rfind(self.old) >= 0


class Change(Struct):
    """Lines that differ between two versions of a document, counted from zero."""

    before: Document
    after: Document
    old: range
    new: range

    @property
    def removed(self) -> str:
        return "\n".join(self.before.text.split("\n")[self.old.start : self.old.stop])

    @property
    def added(self) -> str:
        return "\n".join(self.after.text.split("\n")[self.new.start : self.new.stop])


def documents(setup: Setup, agent: str | None, tools: set[str]) -> tuple[Document, ...]:
    """A sub-agent's own prompts, or else all, and the definitions of these tools."""
    prompts = [prompt for prompt in setup.prompts if prompt.agent == agent] or setup.prompts
    seen: Counter[str | None] = Counter()
    found = []
    for prompt in prompts[:_MOST_PROMPTS]:
        seen[prompt.agent] += 1
        name = "system prompt" + (f" {seen[prompt.agent]}" if seen[prompt.agent] > 1 else "")
        name += f" of {prompt.agent}" if prompt.agent else ""
        found.append(Document(name, prompt.text.replace("\r\n", "\n"), prompt.agent))
    return (*found, *(_definition(tool) for tool in setup.tools if tool.name in tools))


def _definition(tool: ToolSchema) -> Document:
    properties = (tool.parameters or {}).get("properties")
    arguments = [
        f"{name}: {schema['description']}"
        for name, schema in (properties.items() if isinstance(properties, dict) else ())
        if isinstance(schema, dict) and schema.get("description")
    ]
    text = "\n\n".join([tool.description, *arguments])
    return Document(f"definition of {tool.name}", text, is_prompt=False)


@lru_cache(maxsize=32)
def indexed(told: tuple[Document, ...]) -> tuple[Locator, dict[Passage, Document]]:
    owners = {passage: document for document in told for passage in _passages(document.text)}
    return Locator(list(owners)), owners


_passages = lru_cache(maxsize=32)(passages)


@lru_cache(maxsize=32)
def changes(before: Document, after: Document) -> list[Change]:
    old, new = (
        [_NAME.sub("N", line.rstrip()) for line in each.text.split("\n")]
        for each in (before, after)
    )
    return [
        Change(before, after, range(start, end), range(new_start, new_end))
        for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]


def undoing(change: Change) -> Rewording:
    """With enough lines on both sides to say where, and to tell that it is not yet undone."""
    lines, (start, end) = change.after.text.split("\n"), (change.new.start, change.new.stop)
    restored = change.before.text.split("\n")[change.old.start : change.old.stop]
    reach = 1
    while True:
        above, below = lines[max(start - reach, 0) : start], lines[end : end + reach]
        edit = Rewording(
            *("\n".join([*above, *own, *below]) for own in (lines[start:end], restored))
        )
        if edit.fits(change.after.text):
            return edit
        reach *= 2
