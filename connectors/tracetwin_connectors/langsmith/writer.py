"""Writes scores and dataset items to LangSmith."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

from tracetwin_connectors.http import HttpError, VendorApi
from tracetwin_connectors.langsmith.projects import find_project, server_version
from tracetwin_connectors.polling.pages import release_number
from tracetwin_connectors.source import SourceError
from tracetwin_connectors.writer import Example, Scores, Writer, stable_id

_THREAD_FEEDBACK_SINCE = (0, 19)
_FEEDBACK_A_MINUTE = 2000  # It has a limit of its own, of 5,000.


class LangSmithWriter(Writer):
    def __init__(self, api: VendorApi, project: str) -> None:
        super().__init__(api)
        self._project = project
        api.account, api.per_minute = f"{api.account} feedback", _FEEDBACK_A_MINUTE

    def write_scores(self, conversations: Sequence[Scores]) -> None:
        # The only batch route extends the traces' retention, at ten times their price.
        for scores in conversations:
            for check, passed in scores.passed.items():
                self._write_feedback(scores, check, None if passed is None else int(passed))

    def write_example(self, dataset: str, example: Example) -> None:
        from langsmith import Client
        from langsmith.utils import LangSmithError, LangSmithNotFoundError
        from urllib3.util import Retry

        client = Client(
            f"{self.api.url}/api/v1",
            api_key=self.api.client.headers["X-Api-Key"],
            workspace_id=self.api.client.headers.get("X-Tenant-Id"),
            auto_batch_tracing=False,
            retry_config=Retry(0),
            timeout_ms=20_000,
        )
        try:
            with closing(client):
                try:
                    dataset_id = client.read_dataset(dataset_name=dataset).id
                except LangSmithNotFoundError:
                    dataset_id = client.create_dataset(dataset).id
                item = {
                    "id": (item_id := stable_id(str(dataset_id), example.name)),
                    "inputs": example.input,
                    "reference_outputs": example.output,
                    "metadata": example.metadata,
                }
                if not any(client.list_examples(dataset_id, example_ids=[item_id])):
                    client.create_examples(dataset_id=dataset_id, examples=[item])
        except LangSmithError as error:
            # The client's messages quote the request.
            cause = type(error).__name__
            raise SourceError(
                f"LangSmith at {self.api.url} took no dataset item: {cause}"
            ) from None

    @cached_property
    def _project_id(self) -> str:
        return find_project(self.api, self._project).id

    @cached_property
    def _takes_thread_feedback(self) -> bool:
        """An older server would ignore the thread, and attach the feedback to nothing."""
        return not () < release_number(server_version(self.api)) < _THREAD_FEEDBACK_SINCE

    def _write_feedback(self, scores: Scores, check: str, score: int | None) -> None:
        feedback_id = stable_id(self._project_id, scores.session_id or scores.trace_id, check)
        target = {"run_id": scores.trace_id, "trace_id": scores.trace_id}
        if scores.session_id and self._takes_thread_feedback:
            target = {"feedback_thread_id": scores.session_id}
        feedback = {
            "id": feedback_id,
            "session_id": self._project_id,
            **target,
            "key": check,
            "score": score,
            "comment": scores.link,
            "feedback_source": {"type": "api"},
            "extend_trace_retention": False,
        }
        # A score is blanked in place, as deleted feedback is known to come back.
        if score is None or self._send("POST", "/api/v1/feedback", feedback) == 409:
            self._send("PATCH", f"/api/v1/feedback/{feedback_id}", {"score": score})

    def _send(self, method: str, path: str, body: dict[str, Any]) -> int | None:
        """The status, if it says that the feedback exists or that its target is gone."""
        try:
            self.api.send(method, path, json=body)
        except HttpError as error:
            if error.status not in (404, 409):
                raise
            return error.status
        return None
