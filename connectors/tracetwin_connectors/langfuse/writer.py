"""Writes scores and dataset items to Langfuse."""

import uuid
from collections.abc import Sequence
from typing import Any

import httpx
import msgspec

from tracetwin_connectors.http import HttpError
from tracetwin_connectors.polling.pages import chunks, decode
from tracetwin_connectors.writer import Example, Scores, Writer, stable_id

_EVENTS_A_REQUEST = 1000  # Half a megabyte, of the 4.5 allowed.
_INGESTION = "/api/public/ingestion"


class _Refusal(msgspec.Struct):
    status: int


class _Receipt(msgspec.Struct):
    errors: list[_Refusal] = []


class LangfuseWriter(Writer):
    def write_scores(self, conversations: Sequence[Scores]) -> None:
        # Every release takes this route, and it doesn't count against the limit on reading.
        events = []
        for scores in conversations:
            for check, passed in scores.passed.items():
                if passed is None:
                    self._delete_score(_score_id(scores, check))
                else:
                    events.append(_event(scores, check, passed))
        for batch in chunks(events, _EVENTS_A_REQUEST):
            answer = self.api.send("POST", _INGESTION, paced=False, json={"batch": batch})
            if errors := decode(answer, _Receipt, self.api.vendor).errors:
                raise self.api.refusal(max(e.status for e in errors), f"POST {_INGESTION}", {})

    def _delete_score(self, score_id: str) -> None:
        try:
            self.api.send("DELETE", f"/api/public/scores/{score_id}")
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


def _event(scores: Scores, check: str, passed: bool) -> dict[str, Any]:
    target = {"sessionId": scores.session_id} if scores.session_id else {"traceId": scores.trace_id}
    return {
        # Langfuse drops an event whose id it has seen, and a verdict can change back.
        "id": str(uuid.uuid4()),
        "type": "score-create",
        "timestamp": scores.at.isoformat(),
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
