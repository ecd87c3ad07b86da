"""Judged conversations as examples in OpenAI's chat format for fine-tuning."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from tracetwin.privacy.conversation_ids import public_name
from tracetwin.privacy.pseudonyms import key_from
from tracetwin.privacy.replacing.business import MOST_OBSERVED
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.services.cases.export import NotExportableError, unlinked, verified_conversation
from tracetwin.services.cases.masks import Masks, business_of
from tracetwin_connectors import to_openai_messages
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report


class Examples:
    """The lines of the file, made one conversation at a time."""

    def __init__(
        self, with_failures: bool, privacy: PrivacySettings | None, pseudonyms: bool = True
    ) -> None:
        self._with_failures, self._privacy, self._pseudonyms = with_failures, privacy, pseudonyms
        self._written = self._failing = self._incomplete = 0
        self.refused: list[tuple[str, str]] = []
        """Each conversation that could not be made safe, with the reason."""

    def lines(self, judged: Iterable[tuple[Conversation, Report]], suite: Suite) -> Iterator[bytes]:
        judged = iter(judged)
        first = list(islice(judged, MOST_OBSERVED))
        business = business_of((conversation for conversation, _ in first), suite, self._privacy)
        for position, (conversation, report) in enumerate(chain(first, judged), 1):
            if not _is_teachable(conversation):
                self._incomplete += 1
            elif not report.passed and not self._with_failures:
                self._failing += 1
            else:
                key = key_from(conversation)
                masks = Masks(key, self._privacy, business, self._pseudonyms)
                try:
                    plain = unlinked(conversation, "")
                    masked, after = verified_conversation(plain, suite.run(plain), suite, masks)
                except NotExportableError as error:
                    self.refused.append((public_name(conversation, position), error.cause))
                else:
                    self._written += 1
                    yield msgspec.json.encode(_example(masked, report, after)) + b"\n"

    def summary(self) -> str:
        return f"{self._written} written; left out {self._incomplete} incomplete" + (
            f" and {self._failing} failing, which --failures adds" if self._failing else ""
        )


def _is_teachable(conversation: Conversation) -> bool:
    """Evidence that is missing would teach a model to leave it out too."""
    answered = all(call.answered for _, call in conversation.calls())
    spoke = conversation.messages("assistant") or conversation.calls()
    return conversation.complete and answered and bool(spoke)


def _example(conversation: Conversation, report: Report, after: Report) -> Any:
    """From the first failing step on, the agent's messages have a weight of zero."""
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
    # A reason quotes the conversation, so it is taken from the one that is written.
    reasons = {verdict.check: verdict.reason for verdict in after.failures}
    notes = [{"check": v.check, "reason": reasons.get(v.check, "")} for v in failures]
    metadata = {"passed": report.passed, "failures": notes}
    return {"messages": messages} | ({"tools": tools} if tools else {}) | {"metadata": metadata}
