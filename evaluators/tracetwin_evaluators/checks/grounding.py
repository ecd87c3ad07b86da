"""The check that the agent's arguments come from somewhere."""

import re
from collections.abc import Iterator
from datetime import time
from functools import lru_cache
from typing import Any

from pydantic import Field

from tracetwin_evaluators import paths
from tracetwin_evaluators.checks.selection import CallCheck
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.finding import Finding, passed, safe_name, skipped
from tracetwin_evaluators.identifiers import looks_like_an_id, names_an_id
from tracetwin_evaluators.language import lexicon
from tracetwin_evaluators.language.calendar import Day, parse_date
from tracetwin_evaluators.language.fields import values_of
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.secret_tokens import TOKEN, hides_words
from tracetwin_evaluators.values import is_mask, is_number, leaves, shown

_CONTACTS = {"phone", "zip", "email"}
_MADE_UP_ON_PURPOSE = {
    *("idempotency", "nonce", "request", "correlation", "trace", "expression"),
    *("tz", "timezone", "format", "locale", "reason"),
}


@lru_cache(maxsize=4096)
def _named_as_an_id(path: str) -> bool | None:
    """None for an argument that the agent is meant to make up."""
    field = path.rpartition(".")[2]
    name = name_words(field)
    if _MADE_UP_ON_PURPOSE.intersection(name):
        return None
    return names_an_id(field) or not _CONTACTS.isdisjoint(name[-1:])


def is_grounded(provenance: Provenance, value: Any, end: int) -> bool | None:
    """None if the trace can't say. True, false and null need no source."""
    if is_number(value):
        return (
            provenance.has_number(value, end)
            or provenance.has_text(str(value), end)
            or provenance.was_agreed(value, end)
        )
    if not isinstance(value, str):
        return True
    if full := parse_date(value):
        day = Day.of(full)
        known = provenance.dates.has(day, end)
        if not (known or provenance.was_agreed(day, end)):
            return known
        return _has_its_time(provenance, value, end) if _times_in(value) else True
    if _times_in(value):
        return _has_its_time(provenance, value, end)
    if provenance.has_text(value, end):
        return True
    return bool(re.fullmatch(r"\d+(\.\d+)?", value)) and provenance.has_number(float(value), end)


def _times_in(value: str) -> list[time]:
    """Not that of a timestamp in UTC or with seconds, which nobody says as it stands."""
    if ":" not in value or re.search(r":\d\d:(?!00)", value):
        return []
    parts = (part for part in values_of(value) if part.kind == "time" and not part.rough)
    return [moment for part in parts for moment in part.readings]


def _has_its_time(provenance: Provenance, value: str, end: int) -> bool | None:
    answers = {provenance.times.has(moment, end) for moment in _times_in(value)}
    if True in answers or any(provenance.was_agreed(moment, end) for moment in _times_in(value)):
        return True
    return None if None in answers else False


def needs_a_source(path: str, value: Any, in_a_write: bool = False) -> bool:
    """Ids always do. Dates and times do in a write, while an agent may try any in a search."""
    if (named := _named_as_an_id(path)) is None:
        return False
    if not isinstance(value, str):
        return named and is_number(value) and value >= 100
    if parse_date(value) or _times_in(value):
        return in_a_write
    return named or looks_like_an_id(value)


def _without_ends(values: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """An agent may choose how long a visit lasts: the `end` of a start on the same day."""
    timed = [(path, value) for path, value in values if isinstance(value, str) and _times_in(value)]
    ends = [(path, value) for path, value in timed if "end" in name_words(path)]
    days = {parse_date(value) for path, value in timed if (path, value) not in ends}
    return (leaf for leaf in values if leaf not in ends or parse_date(leaf[1]) not in days)


def _gave_a_secret(context: Context, end: int) -> bool:
    said = context.whole.messages("user")
    return any(index < end and TOKEN.search(message.content) for index, message in said)


class ArgsGrounded(CallCheck):
    """Arguments come from the caller, a tool or the prompt, and are not made up."""

    revision = 3
    prompt_words = "invent collect"

    args: paths.ArgumentPaths = Field(default_factory=list)
    """The arguments to trace back. Left out: every id, and the dates and times of writes."""
    ignore: paths.ArgumentPaths = Field(default_factory=list)
    """Arguments that the agent may make up."""

    def data_version(self) -> str:
        return lexicon.version()

    def reads_tools(self) -> bool:
        return not self.args

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        provenance, traced = context.whole.derived(Provenance), False
        for index, call in calls:
            for path, value in self._values(call, context.tools.writes(call.tool)):
                if is_mask(value):
                    doubt = f"{call.tool}: {path} was masked"
                    continue
                traced = True
                if grounded := is_grounded(provenance, value, index):
                    continue
                if hides_words(value) and _gave_a_secret(context, index):
                    doubt = f"{call.tool}: {path} was redacted, and may have been spelt out"
                    continue
                if why_not := provenance.doubt(grounded, index):
                    doubt = why_not
                    continue
                reason = (
                    f"{call.tool}: {path} {shown(value)} came from neither the caller nor a tool"
                )
                name = safe_name(re.split(r"[.\[]", path)[0])
                return context.absent(reason, index, f"{safe_name(call.tool)}: made-up {name}")
        if not (traced or doubt):
            return skipped(
                f"no call had {' or '.join(self.args) or 'an id, a date or a time'} to trace"
            )
        return skipped(doubt) if doubt else passed()

    def _values(self, call: ToolCall, writes: bool) -> Iterator[tuple[str, Any]]:
        args = paths.without(call.args, self.ignore)
        for path in self.args:
            for found in paths.find(args, path):
                yield from leaves(found, path)
        if not self.args and isinstance(args, dict):
            yield from _without_ends(
                [leaf for leaf in leaves(args) if needs_a_source(*leaf, writes)]
            )
