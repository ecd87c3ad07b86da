"""Writes scores and dataset items to Phoenix."""

from collections.abc import Sequence

import httpx

from tracetwin_connectors.http import HttpError, VendorApi
from tracetwin_connectors.writer import Example, Scores, Writer

_RESULTS = {
    True: {"label": "pass", "score": 1},
    False: {"label": "fail", "score": 0},
    None: {"label": "skip"},
}


class PhoenixWriter(Writer):
    def __init__(self, api: VendorApi, project: str) -> None:
        super().__init__(api)
        # Projects that use the same session id share that session's annotations.
        self.identifier = f"tracetwin:{project}"

    def write_scores(self, conversations: Sequence[Scores]) -> None:
        sessions = [scores for scores in conversations if scores.session_id]
        lone = [scores for scores in conversations if not scores.session_id]
        # Phoenix knows a session only by `session.id`. A trace that it doesn't know was deleted.
        self._annotate("trace", lone + self._annotate("session", sessions))

    def write_example(self, dataset: str, example: Example) -> None:
        from phoenix.client import Client
        from phoenix.client.exceptions import PhoenixException

        datasets = Client(http_client=self.api.client).datasets
        item = {
            "id": example.name,
            "input": example.input,
            "output": example.output,
            "metadata": example.metadata,
        }
        try:
            # By name alone, the client looks the dataset up first, and fails if there is none.
            datasets.add_examples_to_dataset(dataset={"id": "", "name": dataset}, examples=[item])
        except (httpx.HTTPError, PhoenixException) as error:
            cause = error.__cause__ if isinstance(error, PhoenixException) else error
            if not isinstance(cause, httpx.HTTPStatusError):
                raise self.api.unreachable(error) from None
            answer = cause.response
            raise self.api.refusal(answer.status_code, "a dataset item", answer.headers) from None

    def _annotate(self, kind: str, conversations: list[Scores]) -> list[Scores]:
        """Returns those whose target Phoenix doesn't have. One of them fails a whole request."""
        if not conversations:
            return []
        annotations = [
            {
                f"{kind}_id": scores.session_id if kind == "session" else scores.trace_id,
                "name": "note check" if check == "note" else check,  # Phoenix reserves that name.
                "annotator_kind": "CODE",
                "identifier": self.identifier,
                "result": _RESULTS[passed],
                "metadata": {"tracetwin": scores.link},
            }
            for scores in conversations
            for check, passed in scores.passed.items()
        ]
        try:
            self.api.send("POST", f"/v1/{kind}_annotations?sync=true", json={"data": annotations})
        except HttpError as error:
            if error.status != 404:
                raise
            if not (half := len(conversations) // 2):
                return conversations
            return [
                *self._annotate(kind, conversations[:half]),
                *self._annotate(kind, conversations[half:]),
            ]
        return []
