"""Checks on what must, or must not, be said."""

import re
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import find_spec
from typing import Annotated, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from tracetwin_evaluators.check import Check, ToolNames
from tracetwin_evaluators.checks.caller import SPEAKERS, WhoseMessages
from tracetwin_evaluators.checks.selection import Obligation
from tracetwin_evaluators.context import Context, either, listed
from tracetwin_evaluators.finding import Finding, failed, passed, skipped
from tracetwin_evaluators.options import key_error
from tracetwin_evaluators.patterns import Pattern, search
from tracetwin_evaluators.secret_tokens import with_made_up_digits, without_chance
from tracetwin_evaluators.values import shown

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–—", "''\"\"----", "*")


def _plain(text: str) -> str:
    return " ".join(_THOUSANDS.sub("", text).translate(_TYPOGRAPHY).casefold().split())


@lru_cache(maxsize=1024)
def _phrase(text: str) -> re.Pattern[str]:
    """It must start a word: "sue" is in "sued", and not in "issue"."""
    plain = _plain(text)
    return re.compile(("(?<![a-z])" if re.match("[a-z]", plain) else "") + re.escape(plain))


class _Wording(Check):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: Phrase | list[Phrase] = Field(default_factory=list)
    """Text to look for at the start of a word, ignoring case, spacing and thousands separators."""
    pattern: Pattern = ""
    """A regular expression to look for, ignoring case."""
    meaning: str = ""
    """A sentence that means the same. Needs the `embeddings` extra."""
    similarity: float = Field(0.6, gt=0, le=1)
    """How close in meaning a sentence must be, up to 1."""
    role: WhoseMessages = "assistant"
    """Whose messages to read: `assistant` or `user`."""
    after: ToolNames = ""
    """Read only what follows the first successful call of this tool."""
    before: ToolNames = ""
    """Read only what precedes the first call of this tool."""

    @model_validator(mode="after")
    def _looks_for_one_thing(self) -> Self:
        if sum(map(bool, (self.text, self.pattern, self.meaning))) != 1:
            raise ValueError('needs exactly one of "text", "pattern" and "meaning"')
        if self.meaning and not all(
            map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))
        ):
            raise key_error("meaning", 'meaning: needs pip install "tracetwin[embeddings]"')
        return self

    @property
    def sought(self) -> list[str]:
        return listed(self.text or self.pattern or self.meaning)

    @property
    def period(self) -> str:
        bounds = (("after", self.after), ("before", self.before))
        return "".join(f" {word} {either(tools)}" for word, tools in bounds if tools)

    def window(self, context: Context) -> tuple[int | None, int | None]:
        """The steps of the calls that `after` and `before` name, where those were made."""
        start: int | None = -1
        if self.after:
            start = next((i for i, call in context.whole.calls(self.after) if call.succeeded), None)
        ends = context.whole.calls(self.before) if self.before else []
        return start, next((index for index, _ in ends if start is None or index > start), None)

    def matches(
        self, sought: str, context: Context, start: int, end: int | None
    ) -> Iterator[tuple[int, str]]:
        for index, message in context.messages(self.role):
            inside = start < index and (end is None or index < end)
            if inside and (found := self._find_in(message.content, sought)) is not None:
                yield index, found

    def _find_in(self, content: str, sought: str) -> str | None:
        if self.pattern:
            found = search(sought, without_chance(content, "[secret:…]"), ignore_case=True)
            if found is None and (unredacted := with_made_up_digits(content)) != content:
                return search(sought, without_chance(unredacted), ignore_case=True)
            return found
        if self.text:
            return sought if _phrase(sought).search(_plain(content)) else None
        from tracetwin_evaluators.embeddings import closest_sentence

        sentence, similarity = closest_sentence(sought, content)
        return sentence if similarity >= self.similarity else None


class MustSay(_Wording, Obligation):
    """Something is said: a disclosure, a question, a figure. With several texts, each of them."""

    revision = 2

    def evaluate(self, context: Context) -> Finding:
        start, end = self.window(context)
        if start is None or (self.before and end is None):
            return skipped(f"no call of {either(self.after if start is None else self.before)}")
        for position, sought in enumerate(self.sought, 1):
            if any(self.matches(sought, context, start, end)):
                continue
            wanted = "" if self.text else "anything like " if self.meaning else "anything matching "
            reason = f"{SPEAKERS[self.role]} never said {wanted}{shown(sought)}{self.period}"
            # In a case, the text itself comes from a conversation.
            signature = f"text {position} not said" if len(self.sought) > 1 else "not said"
            if end is not None:
                return context.absent(reason, end, signature)
            return context.unmet(reason, signature, self.excused_by)
        return passed()


class MustNotSay(_Wording):
    """Something is never said. With several texts, none of them."""

    revision = 2
    passes_by_absence = True

    def evaluate(self, context: Context) -> Finding:
        start, end = self.window(context)
        if start is None:
            return skipped(f"no call of {either(self.after)}")
        for position, sought in enumerate(self.sought, 1):
            for index, found in self.matches(sought, context, start, end):
                reason = f"{SPEAKERS[self.role]} said {shown(found)}{self.period}"
                signature = f"text {position} said" if len(self.sought) > 1 else "said"
                if self.before and end is None:
                    return context.absent(reason, index, signature)
                return failed(reason, index, signature)
        return passed()
