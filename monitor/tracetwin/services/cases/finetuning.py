"""Judged conversations as examples in OpenAI's chat format for fine-tuning."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.services.cases.export import key_from, unlinked
from tracetwin_connectors import to_openai_messages
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report


class Examples:
    """The lines of the file, made one conversation at a time."""

    def __init__(
        self,
        judged: Iterable[tuple[Conversation, Report]],
        with_failures: bool,
        privacy: PrivacySettings | None = None,
    ) -> None:
        self._judged, self._with_failures, self._privacy = judged, with_failures, privacy
        self._written = self._failing = self._incomplete = 0

    def __iter__(self) -> Iterator[bytes]:
        for conversation, report in self._judged:
            if not _is_teachable(conversation):
                self._incomplete += 1
            elif not report.passed and not self._with_failures:
                self._failing += 1
            else:
                self._written += 1
                pseudonymiser = Pseudonymiser(key_from(conversation), self._privacy)
                yield msgspec.json.encode(_example(conversation, report, pseudonymiser)) + b"\n"

    def summary(self) -> str:
        return f"{self._written} written; left out {self._incomplete} incomplete" + (
            f" and {self._failing} failing, which --failures adds" if self._failing else ""
        )


def _is_teachable(conversation: Conversation) -> bool:
    """Evidence that is missing would teach a model to leave it out too."""
    answered = all(call.answered for _, call in conversation.calls())
    spoke = conversation.messages("assistant") or conversation.calls()
    return conversation.complete and answered and bool(spoke)


def _example(conversation: Conversation, report: Report, pseudonymiser: Pseudonymiser) -> Any:
    """From the first failing step on, the agent's messages have a weight of zero."""
    conversation = pseudonymiser.conversation(unlinked(conversation, ""))
    messages = to_openai_messages(conversation)
    while messages[-1]["role"] != "assistant":
        messages.pop()
    if failures := report.failures:
        sound = conversation.steps[: min(verdict.step or 0 for verdict in failures)]
        before = to_openai_messages(msgspec.structs.replace(conversation, steps=sound))
        for at, message in enumerate(messages):
            if message["role"] == "assistant":
                message["weight"] = int(before[at : at + 1] == [message])
    tools = [
        {"type": "function", "function": msgspec.to_builtins(tool)}
        for tool in conversation.setup.tools
    ]
    notes = [{"check": v.check, "reason": v.reason} for v in failures]
    metadata = {"passed": report.passed, "failures": pseudonymiser.replace(notes)}
    return {"messages": messages} | ({"tools": tools} if tools else {}) | {"metadata": metadata}
