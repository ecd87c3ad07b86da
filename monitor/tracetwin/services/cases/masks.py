"""What is hidden in all that leaves: personal data and secrets or, on request, secrets alone."""

from collections.abc import Iterable
from typing import Any

import msgspec

from tracetwin.config import Config, SourceConfig
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.replacing.business import Business
from tracetwin.privacy.replacing.leftovers import Leftover
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.store.conversations import page
from tracetwin.store.database import Database
from tracetwin.store.sources import source_row
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation

_LATEST = 200
"""So many of a source's stored conversations show what its callers share."""


class SecretsOnly:
    """Stands where a `Pseudonymiser` would, for a private repository."""

    def __init__(self, key: bytes, privacy: PrivacySettings | None) -> None:
        self._redactor = Redactor(privacy or PrivacySettings(), key)

    def conversation(self, conversation: Conversation) -> Conversation:
        return self._redactor.conversation(conversation)

    def learn(self, value: Any) -> None:
        """A secret is known by what stands around it."""

    def replace(self, value: Any, learn: bool = True) -> Any:
        return self._redactor.scrub(value)

    def leftover(self, replaced: Any) -> Leftover | None:
        return None


Mask = Pseudonymiser | SecretsOnly


class Masks(msgspec.Struct):
    """Makes the masks of one export."""

    key: bytes
    privacy: PrivacySettings | None = None
    business: Business | None = None
    pseudonyms: bool = True

    def new(self, attempt: int = 0) -> Mask:
        """A later `attempt` chooses other pseudonyms."""
        if not self.pseudonyms:
            return SecretsOnly(self.key, self.privacy)
        return Pseudonymiser(self.key + bytes(attempt * [attempt]), self.privacy, self.business)


def business_of(
    traffic: Iterable[Conversation], suite: Suite | None, privacy: PrivacySettings | None
) -> Business:
    """The suite's example sentences are left out, as they are taken from calls."""
    return Business(traffic, [check.to_dict() for check in suite.checks] if suite else [], privacy)


def latest_traffic(database: Database, source: SourceConfig) -> list[Conversation]:
    with database.read() as session:
        after = source_row(session, source.name).settled - _LATEST
        return [each.conversation for each in page(session, source.name, after, _LATEST)]


def stored_masks(
    database: Database,
    config: Config,
    source: SourceConfig | None,
    pseudonyms: bool,
    suite: Suite | None = None,
    traffic: Iterable[Conversation] | None = None,
) -> Masks:
    """With the store's keys and, unless others are given, the source's suite and traffic."""
    if not pseudonyms:
        return Masks(database.secret("redaction"), config.privacy, pseudonyms=False)
    if traffic is None and source:
        traffic = latest_traffic(database, source)
    business = business_of(
        traffic or (), suite or (source.suite if source else None), config.privacy
    )
    business.people.clear()  # They change with the traffic, and a customer's pseudonym must not.
    return Masks(database.secret("pseudonyms"), config.privacy, business)
