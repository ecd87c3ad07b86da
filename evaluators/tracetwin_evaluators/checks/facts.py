"""The check that what the agent states as fact comes from somewhere."""

from collections.abc import Iterator
from itertools import filterfalse
from typing import Literal

from pydantic import Field

from tracetwin_evaluators.check import Check
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.facts.statements import ACTS_ASKED, Statement, Statements
from tracetwin_evaluators.finding import Finding, passed, skipped
from tracetwin_evaluators.identifiers import is_id_in_prose
from tracetwin_evaluators.language import lexicon
from tracetwin_evaluators.provenance import FOREIGN, Provenance
from tracetwin_evaluators.values import shown

Fact = Literal["id", "date", "time", "amount", "count"]

_NOT_IN_AN_ID = bytes(
    c if (chr(c).isalnum() and c < 128) or chr(c) in "_-@" else 32 for c in range(256)
)


class FactsSupported(Check):
    """The agent's ids, dates, times, amounts and counts come from a tool, caller or prompt."""

    revision = 3
    prompt_words = "invent information knowledge provided"
    reads_acts = ACTS_ASKED

    facts: list[Fact] = Field(default=["id", "date", "time", "amount", "count"], min_length=1)
    """The kinds to check. An amount may also be a sum, difference or multiple of recent ones."""

    def reads_tools(self) -> bool:
        return set(self.facts) != {"id"}

    def data_version(self) -> str:
        return lexicon.version()

    def evaluate(self, context: Context) -> Finding:
        provenance, doubt, stated = context.whole.derived(Provenance), "", False
        values = Statements(context, self.facts) if self.reads_tools() else None
        if values and provenance.is_foreign():
            return skipped(FOREIGN)
        for index, message in context.messages("assistant"):
            statements = [*_ids(message.content, provenance, index)] if "id" in self.facts else []
            if values and provenance.is_foreign(index):
                doubt = FOREIGN
            elif values:
                statements += values.of(index, message.content)
            stated = stated or bool(statements)
            for kind, words, supported, instead, evidence in statements:
                if supported:
                    continue
                if supported is None:
                    doubt = f"the trace can't show where the {kind} {shown(words)} came from"
                    continue
                if not (why_not := provenance.doubt(supported, index)):
                    outcome = f"but {instead}" if instead else "which no tool had returned"
                    reason = f"the agent stated the {kind} {shown(words)}, {outcome}"
                    return context.absent(reason, index, f"unsupported {kind}", evidence)
                doubt = why_not
        if not (stated or doubt):
            kinds = " or ".join(filter(None, [", ".join(self.facts[:-1]), self.facts[-1]]))
            return skipped(f"the agent stated no {kinds}")
        return skipped(doubt) if doubt else passed()


def _ids(text: str, provenance: Provenance, end: int) -> Iterator[Statement]:
    words = text.replace("‑", "-").encode().translate(_NOT_IN_AN_ID).decode().split()
    bare = {word.strip("-_") for word in filterfalse(str.isalpha, set(words))}
    ids = sorted(word for word in bare if len(word) > 4 and is_id_in_prose(word))
    for word in ids if ids and not lexicon.has_a_word_of(text, "example") else ():
        # Two ids may be joined by a dash, as the flights of one trip are.
        joins_ids = "-" in word and all(map(is_id_in_prose, word.split("-")))
        yield Statement(
            "id", word, provenance.has_text(word.replace("-", " ") if joins_ids else word, end)
        )
