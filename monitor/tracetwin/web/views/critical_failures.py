"""The list of critical failures: its page, and what the API shares with it."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import ConfigDict

from tracetwin.alerts.critical_failures import CriticalFailure
from tracetwin.services.incidents.actions import handle_failure
from tracetwin.store import critical_failures
from tracetwin.store.critical_failures import FailureFilters
from tracetwin.store.rows import Page
from tracetwin.support.request_fields import Id, RequestFields
from tracetwin.web.rendering import redirect, render
from tracetwin.web.visit import CurrentVisit

FailureQuery = Annotated[FailureFilters, Query()]

router = APIRouter(include_in_schema=False)


class HandleOrder(RequestFields):
    model_config = ConfigDict(extra="forbid")

    earlier: bool = False
    """Also those of the same source and check that were listed before it."""


def list_critical_failures(visit: CurrentVisit, filters: FailureQuery) -> Page[CriticalFailure]:
    """Failures of critical checks that nobody has marked as handled, the newest first."""
    with visit.read() as session:
        return critical_failures.listed(session, filters)


def handle_critical_failure(
    visit: CurrentVisit, id: Id, order: HandleOrder
) -> list[CriticalFailure]:
    """Take it off the list. Returns those that were not handled before."""
    with visit.write() as session:
        return handle_failure(session, id, order.earlier, visit.user, visit.now)


@router.get("/critical-failures")
def failure_list(visit: CurrentVisit, filters: FailureQuery) -> Response:
    page = list_critical_failures(visit, filters)
    with visit.read() as session:
        counts = critical_failures.count_unhandled(session)
    counts = {key: count for key, count in counts.items() if filters.source in (None, key[0])}
    # The list spans sources, so each of its rows decides whether it has a form.
    visit.request.state.may_act = True
    return render(
        visit.request, "critical_failures.html", page=page, filters=filters, counts=counts
    )


@router.post("/critical-failures/{id}/handle")
def handle(visit: CurrentVisit, id: Id, order: Annotated[HandleOrder, Form()]) -> Response:
    handle_critical_failure(visit, id, order)
    return redirect(visit.request, "critical-failures")
