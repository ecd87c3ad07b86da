"""Sends verdicts and cases to a source's vendor, through the outbox."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from tracetwin.alerts.sending import DeliveryError, Payload, Sender
from tracetwin.config import Config, SourceConfig
from tracetwin.store.conversations import Judged, load
from tracetwin.store.database import Database, Session
from tracetwin.store.evidence import active_cases
from tracetwin.store.outbox import enqueue
from tracetwin_connectors.polling.settings import VendorSettings
from tracetwin_connectors.source import RequestBudget, SourceError
from tracetwin_connectors.writer import Example, Scores
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.verdict import Report

_QUEUES = ("scores", "retractions", "dataset")
_NEVER_ACCEPTED = (400, 413, 422)


def queue(
    session: Session, config: Config, source: SourceConfig, judged: Sequence[Judged], now: datetime
) -> None:
    """Call it once the cases have been kept. Messages hold no text, so erasure reaches all."""
    vendor = source.connector
    if not isinstance(vendor, VendorSettings):
        return
    if vendor.write_back.scores:
        for at in range(0, len(judged), vendor.SCORED_AT_ONCE):
            some = judged[at : at + vendor.SCORED_AT_ONCE]
            payload = {"conversations": [[item.id, []] for item in some]}
            enqueue(session, f"scores:{source.name}", payload, now)
            # Langfuse takes few deletions a day, and other scores must not wait behind them.
            if taken_back := [[item.id, names] for item in some if (names := _scored_before(item))]:
                enqueue(session, f"retractions:{source.name}", {"conversations": taken_back}, now)
    if vendor.write_back.dataset:
        for case in active_cases(session, [item.id for item in judged]):
            enqueue(session, f"dataset:{source.name}", {"case": case.id}, now)


def _scored(report: Report) -> dict[str, bool]:
    return {
        verdict.check: verdict.outcome == "pass"
        for verdict in report.verdicts
        if verdict.outcome in ("pass", "fail") and not verdict.shadow
    }


def _scored_before(judged: Judged) -> list[str]:
    """The checks that had a score, and have none now."""
    former = _scored(judged.former.report) if judged.former else {}
    return sorted(former.keys() - _scored(judged.report).keys())


def channels(config: Config, database: Database, budget: RequestBudget) -> dict[str, Sender]:
    # The outbox turns to these for a source that is no longer in the config.
    found: dict[str, Sender] = {f"{kind}:*": _Nowhere() for kind in _QUEUES}
    for source in config.sources:
        if isinstance(vendor := source.connector, VendorSettings):
            channel = _VendorSender(config, database, budget, vendor)
            found |= {f"{kind}:{source.name}": channel for kind in _QUEUES}
    return found


class _Nowhere:
    def send(self, payload: Payload) -> None:
        raise DeliveryError("the source is no longer configured", permanent=True)


@dataclass
class _VendorSender:
    config: Config
    database: Database
    budget: RequestBudget
    vendor: VendorSettings

    def send(self, payload: Payload) -> None:
        """Writes what the store holds now. What has been erased or switched off is dropped."""
        wanted = self.vendor.write_back
        try:
            with closing(self.vendor.open_writer(self.budget)) as writer:
                if wanted.scores and "conversations" in payload:
                    writer.write_scores(self._scores(dict(payload["conversations"])))
                elif wanted.dataset and (example := self._example(payload.get("case", 0))):
                    writer.write_example(wanted.dataset, example)
        except SourceError as error:
            is_final = error.status in _NEVER_ACCEPTED
            raise DeliveryError(
                str(error), retry_after=error.retry_after, permanent=is_final
            ) from None

    def _scores(self, scored_before: dict[int, list[str]]) -> list[Scores]:
        with self.database.read() as session:
            stored = load(session, list(scored_before))
        found = []
        for judged in stored:
            conversation = judged.conversation
            passed = dict.fromkeys(scored_before[judged.id]) | _scored(judged.report)
            if passed and conversation.trace_ids:
                is_known = self.vendor.knows_session(conversation)
                scores = Scores(
                    session_id=conversation.session_id if is_known else None,
                    trace_id=conversation.trace_ids[0],
                    at=conversation.started_at or judged.ended_at,
                    ended_at=judged.ended_at,
                    environment=conversation.environment,
                    passed=passed,
                    link=f"{self.config.public_url}/conversations/{judged.id}",
                )
                found.append(scores)
        return found

    def _example(self, case_id: int) -> Example | None:
        # It brings the pseudonymiser and the twin, which most daemons never need.
        from tracetwin.services.cases.build import exported_data
        from tracetwin.services.cases.export import NotExportableError

        try:
            case = exported_data(self.database, self.config, case_id)
        except NotExportableError as error:
            raise DeliveryError(error.cause, permanent=True) from None
        except InputError:
            return None
        return Example(
            # The case's own id follows its content, which a late span changes.
            name=self.database.digest("dataset item", str(case_id)),
            input=case,
            output={"passes": [failure["check"] for failure in case.get("failures", [])]},
            metadata={"kind": case["kind"], "link": f"{self.config.public_url}/cases/{case_id}"},
        )
