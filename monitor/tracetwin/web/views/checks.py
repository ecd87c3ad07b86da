from fastapi import HTTPException
from msgspec import Struct

from tracetwin.store.reviews import Precision, Review, marked_wrong, precisions
from tracetwin.store.search import Filters, search
from tracetwin.store.summaries import ConversationSummary, summaries
from tracetwin.store.trends import Counts, Period, TimeAxis, Trend, tallies
from tracetwin.web.views.incidents import IncidentFilters, IncidentSummary, find_incidents
from tracetwin.web.visit import CurrentVisit
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.options import suggest
from tracetwin_evaluators.yaml_text import to_yaml

_LATEST = 10


class CheckSummary(Struct):
    name: str
    type: str
    severity: str
    shadow: bool
    description: str
    trend: Trend
    precision: Precision

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """Sorts those first that most need a look."""
        findings = self.trend.total.failed + self.trend.total.errors
        return not findings, self.shadow, -findings


class CheckView(Struct):
    source: str
    check: CheckSummary
    policy: str
    definition: str
    """In YAML."""
    timeline: TimeAxis
    releases: dict[str, Counts]
    """The latest first. The empty name is for traces that give none."""
    incidents: list[IncidentSummary]
    failures: list[ConversationSummary]
    marked_wrong: list[Review]


def check_summary(check: Check, trend: Trend, precision: Precision) -> CheckSummary:
    return CheckSummary(
        check.name, check.type, check.severity, check.shadow, check.description, trend, precision
    )


def get_check(visit: CurrentVisit, source: str, name: str, period: Period = "7d") -> CheckView:
    """One check: its rate over time and by release, its precision and its latest failures."""
    checks = {check.name: check for check in visit.source(source).suite.checks}
    if (check := checks.get(name)) is None:
        raise HTTPException(404, f'{source} has no check "{name}"; {suggest(name, checks)}')
    incident_filters = IncidentFilters(source=source, check=name, limit=_LATEST)
    with visit.read() as session:
        counted = tallies(session, source, period, visit.now)
        precision = precisions(session, source, [check])[name]
        failing = search(session, source, Filters(check=name, limit=_LATEST))
        return CheckView(
            source=source,
            check=check_summary(check, counted.trends(name)[name], precision),
            policy=check.policy,
            definition=to_yaml(check.to_dict()),
            timeline=counted.timeline,
            releases=counted.by_release(name),
            incidents=find_incidents(session, incident_filters, visit.now).items,
            failures=summaries(session, failing.ids, name),
            marked_wrong=marked_wrong(session, source, check, _LATEST),
        )
