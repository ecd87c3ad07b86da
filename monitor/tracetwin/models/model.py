import copy
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import msgspec
from sqlalchemy.exc import IntegrityError

from tracetwin.models import ModelError, provider
from tracetwin.models.settings import ModelSettings
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.store import model_budget
from tracetwin.store.database import Database, insert
from tracetwin.store.packing import pack, unpack
from tracetwin.store.tables.replays import ModelResponseRow
from tracetwin_evaluators.conversation import Conversation

_BYTES_A_TOKEN = 3  # Low, so that the estimate errs on the dear side.


class Model:
    """Thread-safe. Not for use inside a transaction, since it has its own."""

    def __init__(
        self, settings: ModelSettings, database: Database, privacy: PrivacySettings | None = None
    ) -> None:
        self._settings, self._database, self._privacy = settings, database, privacy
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
        pseudonyms = Pseudonymiser(self._database.secret("model pseudonyms"), self._privacy)
        if self._subject:
            pseudonyms.learn(msgspec.to_builtins(self._subject.steps))
        messages = copy.deepcopy(messages)
        places = _places_of_text(messages)
        texts = pseudonyms.replace([holder[key] for holder, key in places])
        for (holder, key), text in zip(places, texts, strict=True):
            holder[key] = text
        request = {
            "model": name or self._settings.name,
            "messages": messages,
            "tools": list(tools) or None,
            "temperature": temperature,
            "seed": self._seed,
            "max_tokens": self._settings.max_tokens,
            "api_base": self._settings.api_base,
        }
        reply = self._stored_or_fresh(request)
        for holder, key in _places_of_text([reply]):
            holder[key] = pseudonyms.restore(holder[key])
        return reply

    def _stored_or_fresh(self, request: dict[str, Any]) -> dict[str, Any]:
        encoded = msgspec.json.encode(request)
        digest = self._database.digest(str(self._conversation_id), encoded.decode())
        with self._database.read() as session:
            if row := session.get(ModelResponseRow, digest):
                return unpack(row.body, dict[str, Any])
        reply = self._request(request, len(encoded) // _BYTES_A_TOKEN)
        # Its conversation may have been erased meanwhile.
        with suppress(IntegrityError), self._database.write() as session:
            statement = insert(session, ModelResponseRow).values(
                digest=digest,
                conversation_id=self._conversation_id,
                created_at=self._database.now(session),
                body=pack(reply),
            )
            session.exec(statement.on_conflict_do_nothing())
            # Of two equal requests at once, both take the response that a rerun will get.
            return unpack(session.get_one(ModelResponseRow, digest).body, dict[str, Any])
        return reply

    def _request(self, request: dict[str, Any], tokens_in: int) -> dict[str, Any]:
        settings = self._settings
        with self._slots:
            booked = provider.price(request["model"], tokens_in, settings.max_tokens)
            day = model_budget.reserve(self._database, settings.budget, booked)
            spent = booked
            try:
                reply, reported = provider.request_completion(
                    **request,
                    api_key=self._key_for(request["model"]),
                    timeout=settings.timeout.total_seconds(),
                )
                spent = reported or booked
            except ModelError:
                spent = provider.Spending(0, 0)  # The call itself still counts.
                raise
            finally:
                with self._database.write() as session:
                    model_budget.correct(session, day, booked, spent)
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
