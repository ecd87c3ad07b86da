"""Which releases, models and prompts changed around the start of an incident."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct
from sqlmodel import Session, col, select

from tracetwin.regression.observation import prompt_digest
from tracetwin.regression.rates import Rate, evidence_of_rise
from tracetwin.store.packing import unpack
from tracetwin.store.tables.conversations import ConversationRow, SetupRow
from tracetwin.store.tables.incidents import IncidentRow
from tracetwin_evaluators.conversation import Setup

_DIMENSIONS = ("release", "model", "prompt")
# Conversations: those since the onset, as many that lead up to it, and as many to compare with.
_STRETCH = 200
_SHIFTED = 8  # A log-likelihood ratio.
_MOST_VALUES = 3


class Versions(Struct):
    """A dimension that is in none of the three lists could not be compared."""

    compared: int = 0
    """Conversations. 0 if too few are stored from before it began, or from since."""
    changed: dict[str, list[str]] = {}
    """By dimension, the values that were new or grew. An empty one stands for none given."""
    unchanged: list[str] = []
    unrecorded: list[str] = []
    """Not in the traces."""


class _Seen(NamedTuple):
    sequence: int
    release: str
    model: str
    prompt: str


def versions_around(session: Session, incident: IncidentRow) -> Versions:
    began = incident.began_sequence
    first, last = max(1, began - 2 * _STRETCH), min(incident.opened_sequence, began + _STRETCH)
    # The onset is an estimate, and a rare failure comes some time after its cause.
    lead_in = (first + began + 1) // 2
    seen = _seen(session, incident.source, first, last)
    usual = [each for each in seen if each.sequence < lead_in]
    around = seen[len(usual) :]
    since = [each for each in around if each.sequence >= began]
    if not (usual and since) or len(seen) * 2 <= last - first:
        return Versions()
    found = Versions(len(seen))
    for dimension in _DIMENSIONS:
        before, *later = (
            Counter(getattr(each, dimension) for each in part) for part in (usual, around, since)
        )
        values = {*before, *later[0]}
        if values == {""}:
            found.unrecorded.append(dimension)
        # A prompt that is written anew for each caller is no version.
        elif len(values) <= max(_MOST_VALUES, len(seen) / 4):
            if grown := [value for value in later[0] if _has_grown(value, before, later)]:
                found.changed[dimension] = grown[-_MOST_VALUES:]
            else:
                found.unchanged.append(dimension)
    return found


def _has_grown(value: str, before: Counter[str], later: list[Counter[str]]) -> bool:
    usual = Rate(before[value], before.total())
    return not usual.hits or any(
        evidence_of_rise(usual, Rate(part[value], part.total())) >= _SHIFTED for part in later
    )


def _seen(session: Session, source: str, first: int, last: int) -> list[_Seen]:
    table = ConversationRow
    rows = session.exec(
        select(table.sequence, table.release, table.model, table.setup_digest)
        .where(table.source == source, col(table.sequence).between(first, last))
        .order_by(col(table.sequence))
    ).all()
    setups = select(SetupRow).where(col(SetupRow.digest).in_({row[-1] for row in rows}))
    prompts = {
        row.digest: ", ".join(prompt_digest(each.text) for each in unpack(row.body, Setup).prompts)
        for row in session.exec(setups)
    }
    return [
        _Seen(sequence, release or "", model or "", prompts.get(digest, ""))
        for sequence, release, model, digest in rows
    ]
