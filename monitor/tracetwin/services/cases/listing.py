"""One line about each case, of a dataset or of the store."""

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.cases.staleness import stale_against
from tracetwin_evaluators.conversation import ToolSchema

if TYPE_CHECKING:
    from tracetwin.store.database import Session


class CaseLine(Struct):
    id: int | str
    kind: str
    source: str | None
    checks: list[str]
    """Those that its recording fails."""
    stale: list[str]
    retired: str | None = None


def of_dataset(
    path: Path, source: str | None, check: str | None, tools: list[ToolSchema]
) -> list[CaseLine]:
    entries = (_entry(case.id, case, tools) for case in load_dataset(path).cases)
    return [e for e in entries if source in (None, e.source) and check in (None, *e.checks)]


def of_store(
    session: "Session",
    source: str | None,
    check: str | None,
    retired: bool,
    tools: list[ToolSchema] | None,
) -> list[CaseLine]:
    """Without `tools`, cases are held against those of their source's latest conversations."""
    from tracetwin.store.cases import current_tools, list_cases, load_cases

    current = cache(partial(current_tools, session))
    return [
        _entry(row.id or 0, case, tools or current(row.source), row.retired_reason)
        for row, case in load_cases(session, list_cases(session, source, check, retired=retired))
    ]


def _entry(
    id: int | str, case: Case, tools: list[ToolSchema], retired: str | None = None
) -> CaseLine:
    checks = [failure.check for failure in case.failures]
    return CaseLine(id, case.kind, case.source, checks, stale_against(case, tools), retired)
