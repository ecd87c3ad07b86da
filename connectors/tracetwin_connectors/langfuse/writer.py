"""Writes scores and dataset items to Langfuse."""

import math
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any

import httpx
import msgspec

from tracetwin_connectors.http import HttpError
from tracetwin_connectors.polling.pages import chunks, decode
from tracetwin_connectors.writer import Example, Scores, Writer, stable_id

_EVENTS_A_REQUEST = 1000  # Half a megabyte, of the 4.5 allowed.
_ROOM_FOR_REWRITING = timedelta(minutes=15)
_INGESTION = "/api/public/ingestion"


class _Refusal(msgspec.Struct):
    status: int


class _Receipt(msgspec.Struct):
    errors: list[_Refusal] = []


class LangfuseWriter(Writer):
    def write_scores(self, conversations: Sequence[Scores]) -> None:
        # Every release takes this route, and it doesn't count against the limit on reading.
        events, retracted = [], []
        for scores in conversations:
            at = _timestamp(scores, datetime.now(UTC))
            for check, passed in scores.passed.items():
                if passed is None:
                    retracted.append(_score_id(scores, check))
                else:
                    events.append(_event(scores, check, passed, at))
        for batch in chunks(events, _EVENTS_A_REQUEST):
            answer = self.api.send("POST", _INGESTION, paced=False, json={"batch": batch})
            if errors := decode(answer, _Receipt, self.api.vendor).errors:
                raise self.api.refusal(max(e.status for e in errors), f"POST {_INGESTION}", {})
        for score_id in retracted:
            self._delete_score(score_id)

    def _delete_score(self, score_id: str) -> None:
        try:
            # Deleting has a small daily quota of its own, whose end must not pause the reading.
            self.api.send("DELETE", f"/api/public/scores/{score_id}", paced=False)
        except HttpError as error:
            if error.status != 404:
                raise

    def write_example(self, dataset: str, example: Example) -> None:
        from langfuse.api import LangfuseAPI
        from langfuse.api.core import ApiError

        sdk = LangfuseAPI(base_url=self.api.url, httpx_client=self.api.client, timeout=30)

        def add() -> None:
            sdk.dataset_items.create(
                dataset_name=dataset,
                id=stable_id(dataset, example.name),
                input=example.input,
                expected_output=example.output,
                metadata=example.metadata,
                request_options={"max_retries": 0},
            )

        try:
            try:
                add()
            except ApiError as error:
                if error.status_code != 404:
                    raise
                sdk.datasets.create(name=dataset, request_options={"max_retries": 0})
                add()
        except ApiError as error:
            status = error.status_code or 500
            raise self.api.refusal(status, "a dataset item", error.headers or {}) from None
        except httpx.HTTPError as error:
            raise self.api.unreachable(error) from None


def _score_id(scores: Scores, check: str) -> str:
    return stable_id(scores.session_id or scores.trace_id, check)


def _timestamp(scores: Scores, now: datetime) -> datetime:
    """Within the day on which the conversation began, and later with each writing.

    Of a score's events the one with the latest timestamp wins, and a tie is broken at random.
    The square root of its age keeps writings apart, and yet near the conversation.
    """
    day_ends = datetime.combine(scores.at.astimezone(UTC), time(23, 59, 59, 999_000), UTC)
    first = min(scores.ended_at or scores.at, day_ends - _ROOM_FOR_REWRITING)
    age = max((now - scores.at).total_seconds(), 0)
    return min(first + timedelta(seconds=math.sqrt(age)), day_ends)


def _event(scores: Scores, check: str, passed: bool, at: datetime) -> dict[str, Any]:
    target = {"sessionId": scores.session_id} if scores.session_id else {"traceId": scores.trace_id}
    return {
        # Langfuse drops an event whose id it has seen, and a verdict can change back.
        "id": str(uuid.uuid4()),
        "type": "score-create",
        "timestamp": at.isoformat(),
        "body": {
            "id": _score_id(scores, check),
            **target,
            "name": check,
            "dataType": "BOOLEAN",
            "value": int(passed),
            "comment": scores.link,
            "environment": scores.environment or "default",
        },
    }
