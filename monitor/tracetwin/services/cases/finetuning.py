"""Judged conversations as examples in OpenAI's chat format for fine-tuning."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from tracetwin.privacy.conversation_ids import public_name
from tracetwin.privacy.pseudonyms import key_from
from tracetwin.privacy.replacing.business import MOST_OBSERVED
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.services.cases.export import (
    ATTEMPTS,
    NotExportableError,
    VerdictsChangedError,
    masked_checks,
    refuse_leftovers,
    refuse_other_verdicts,
    unlinked,
)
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
                    example = _verified(unlinked(conversation, ""), report, suite, masks)
                except NotExportableError as error:
                    self.refused.append((public_name(conversation, position), error.cause))
                else:
                    self._written += 1
                    yield msgspec.json.encode(example) + b"\n"

    def summary(self) -> str:
        return f"{self._written} written; left out {self._incomplete} incomplete" + (
            f" and {self._failing} failing, which --failures adds" if self._failing else ""
        )


def _is_teachable(conversation: Conversation) -> bool:
    """Evidence that is missing would teach a model to leave it out too."""
    answered = all(call.answered for _, call in conversation.calls())
    spoke = conversation.messages("assistant") or conversation.calls()
    return conversation.complete and answered and bool(spoke)


def _verified(conversation: Conversation, report: Report, suite: Suite, masks: Masks) -> Any:
    before, attempt = suite.run(conversation), 0
    while True:
        mask = masks.new(attempt)
        masked = mask.conversation(conversation)
        refuse_leftovers(mask, {"conversation": msgspec.to_builtins(masked)})
        checks = masked_checks(suite, mask)
        own = [
            type(old).model_validate(new)
            for old, new in zip(suite.checks, checks, strict=True)
            if new != old.to_dict()
        ]
        after = (suite.with_checks(own) if own else suite).run(masked)
        try:
            refuse_other_verdicts(before, after, {c.name for c in suite.checks if c.deterministic})
        except VerdictsChangedError:
            if (attempt := attempt + 1) == ATTEMPTS:
                raise
        else:
            # A reason quotes the conversation, so it is taken from the one that is written.
            reasons = {verdict.check: verdict.reason for verdict in after.failures}
            return _example(masked, report, reasons)


def _example(conversation: Conversation, report: Report, reasons: dict[str, str]) -> Any:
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
    notes = [{"check": v.check, "reason": reasons.get(v.check, "")} for v in failures]
    metadata = {"passed": report.passed, "failures": notes}
    return {"messages": messages} | ({"tools": tools} if tools else {}) | {"metadata": metadata}
