import copy
import threading
import time
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Any, Protocol, Self

import msgspec

from tracetwin.models import provider
from tracetwin.models.provider import FailedTryError, Spending
from tracetwin.models.settings import Budget, ModelSettings
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.conversation import Conversation

RETRY_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 60
_BYTES_A_TOKEN = 3  # Low, so that the estimate errs on the dear side.


class ModelStore(Protocol):
    """What a model shares with other processes: a key, its responses and the day's spending."""

    def pseudonym_key(self) -> bytes: ...

    def response(
        self, request: bytes, conversation_id: int | None, ask: Callable[[], dict[str, Any]]
    ) -> dict[str, Any]:
        """The stored response to a request, or else what `ask` gives, which is then stored."""

    def reserve(self, budget: Budget, most: Spending) -> date:
        """Books the most that a request could cost, so that requests under way can't overspend."""

    def correct(self, day: date, booked: Spending, spent: Spending) -> None: ...


class Model:
    """Thread-safe. Not for use inside a transaction, since its store opens its own."""

    def __init__(
        self, settings: ModelSettings, store: ModelStore, privacy: PrivacySettings | None = None
    ) -> None:
        self._settings, self._store, self._privacy = settings, store, privacy
        self.parallel = settings.parallel
        self._slots = threading.Semaphore(settings.parallel)
        self._seed = 0
        self._subject: Conversation | None = None
        self._conversation_id: int | None = None

    def about(self, subject: Conversation, conversation_id: int | None, seed: int) -> Self:
        """The model for one replay. Responses are erased with the stored conversation."""
        scoped = copy.copy(self)
        scoped._subject, scoped._conversation_id, scoped._seed = subject, conversation_id, seed
        return scoped

    def price(self, tokens_in: int, tokens_out: int, name: str | None = None) -> float:
        """In dollars, or 0 if it is not known."""
        return provider.price(self._named(name), tokens_in, tokens_out).dollars

    def _named(self, name: str | None) -> str:
        return provider.qualified(name, self._settings.name) if name else self._settings.name

    def ask(self, instructions: str, text: str) -> str:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        return self.complete(messages)["content"] or ""

    def complete(
        self,
        messages: list[dict[str, Any]],
        tools: Sequence[dict[str, Any]] = (),
        name: str | None = None,
        temperature: float | None = None,
    ) -> dict[str, Any]:
        """The next message of a chat in OpenAI's format. `name` picks another model."""
        pseudonyms = Pseudonymiser(self._store.pseudonym_key(), self._privacy)
        if self._subject:
            pseudonyms.learn(msgspec.to_builtins(self._subject.steps))
        messages = copy.deepcopy(messages)
        places = _places_of_text(messages)
        texts = pseudonyms.replace([holder[key] for holder, key in places])
        for (holder, key), text in zip(places, texts, strict=True):
            holder[key] = text
        request = {
            "model": self._named(name),
            "messages": messages,
            "tools": list(tools) or None,
            "temperature": temperature,
            # One seed for a whole call would give every turn the same draws, and so loops.
            "seed": (self._seed + len(messages)) % 2**31,
            "max_tokens": self._settings.max_tokens,
            "api_base": self._settings.api_base,
        }
        encoded = msgspec.json.encode(request)
        ask = partial(self._request, request, len(encoded) // _BYTES_A_TOKEN)
        reply = self._store.response(encoded, self._conversation_id, ask)
        for holder, key in _places_of_text([reply]):
            holder[key] = pseudonyms.restore(holder[key])
        return reply

    def _request(self, request: dict[str, Any], tokens_in: int) -> dict[str, Any]:
        with self._slots:
            for pause in RETRY_PAUSES:
                try:
                    return self._try(request, tokens_in)
                except FailedTryError as error:
                    if not error.may_pass:
                        raise
                    time.sleep(max(pause, min(error.retry_after, _LONGEST_PAUSE)))
            return self._try(request, tokens_in)

    def _try(self, request: dict[str, Any], tokens_in: int) -> dict[str, Any]:
        settings, spent = self._settings, None
        booked = provider.price(request["model"], tokens_in, settings.max_tokens)
        day = self._store.reserve(settings.budget, booked)
        try:
            reply, spent = provider.request_completion(
                **request,
                api_key=self._key_for(request["model"]),
                timeout=settings.timeout.total_seconds(),
            )
        except FailedTryError as error:
            spent = error.spent  # The call itself still counts.
            raise
        finally:
            self._store.correct(day, booked, spent or booked)
        return reply

    def _key_for(self, model: str) -> str | None:
        """The configured key must not go to another provider that a recording names."""
        settings = self._settings
        same_provider = model.partition("/")[0] == settings.name.partition("/")[0]
        if settings.api_key and (same_provider or settings.api_base):
            return settings.api_key.get_secret_value()
        return None


def _places_of_text(messages: list[dict[str, Any]]) -> list[tuple[dict[str, Any], str]]:
    """Where a chat holds what was said or passed, as opposed to roles, ids and tool names."""
    places = [(message, "content") for message in messages if message.get("content")]
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    return places + [(call["function"], "arguments") for call in calls]
