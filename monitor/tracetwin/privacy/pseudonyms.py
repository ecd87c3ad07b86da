"""Replaces personal data with made-up data of the same form, the same wherever it appears."""

import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from tracetwin.privacy.made_up_names import name_key
from tracetwin.privacy.replacing.business import Business
from tracetwin.privacy.replacing.leftovers import Leftover, LeftoverSearch
from tracetwin.privacy.replacing.readings import TextReading, texts_in
from tracetwin.privacy.replacing.stand_ins import StandIns
from tracetwin.privacy.replacing.substitutions import Substitutions
from tracetwin.privacy.replacing.tables import StandInTables, TableMaker
from tracetwin.privacy.scanner import Scanner
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.values import Location, field_at, rewritten

_STRUCTURE = frozenset({"role", "type", "tool", "kind", "channel", "direction", "persona", "model"})
_LARGEST_QUANTITY = 99_999
_REMEMBERED_TEXTS = 20_000


class Pseudonymiser:
    """What it learns from one value it also replaces in the next. One key gives one result."""

    def __init__(
        self, key: bytes, settings: PrivacySettings | None = None, business: Business | None = None
    ) -> None:
        settings = settings or PrivacySettings()
        self._scanner, self._stand_ins = Scanner(settings), StandIns(key)
        self._business, self._knows_traffic = (
            business or Business(privacy=settings),
            business is not None,
        )
        for name in settings.keep_names:
            self._business.shared.add(name.title())
        self._kept = {name_key(name) for name in settings.keep_names}
        self._read = lru_cache(_REMEMBERED_TEXTS)(TextReading)
        self._made: dict[str, str] = {}
        self._tables: StandInTables | None = None
        self._search: LeftoverSearch | None = None

    def learn(self, value: Any) -> None:
        self._scanner.scan(value)
        self._business.learn([*texts_in(value)])
        self._tables = self._search = None

    def replace(self, value: Any, learn: bool = True) -> Any:
        """A JSON value or a text, pseudonymised. Without `learn`, only what is known goes."""
        if learn:
            self.learn(value)
        substitutions = self._substitutions(value)
        replaced = self._rewritten(value, substitutions)
        self._made = substitutions.made | self._made
        return replaced

    def quoting(self, subject: Any) -> Callable[[str], str]:
        """Rewrites texts about a value that was learned, which shows whose a name or a date is."""
        return self._substitutions(subject).rewrite

    def restore(self, value: Any) -> Any:
        """Puts the real data back into what was written about the made-up data."""
        found = self._scanner.found.values
        spelt = {text.lower(): text for text in [*found["literal"], *found["email"]]}
        inverse = self._current_tables().inverted(self._made, spelt)
        return self._rewritten(value, Substitutions(inverse, [*texts_in(value)], Business()))

    def conversation(self, conversation: Conversation) -> Conversation:
        if not self._knows_traffic:
            self._business.observe([conversation])
        return msgspec.convert(self.replace(msgspec.to_builtins(conversation)), Conversation)

    def leftover(self, replaced: Any) -> Leftover | None:
        """The first place at which a value still gives away something that was learned."""
        self._search = self._search or LeftoverSearch(
            self._current_tables(), self._business, self._read
        )
        leaves = (leaf for leaf in texts_in(replaced) if not _is_structure(leaf.field, leaf.text))
        return next(self._search.search(leaves), None)

    def _substitutions(self, value: Any) -> Substitutions:
        return Substitutions(self._current_tables(), [*texts_in(value)], self._business, self._read)

    def _current_tables(self) -> StandInTables:
        if self._tables is None:
            self._business.presume(map(name_key, self._scanner.found.values["name"]))
            maker = TableMaker(self._scanner, self._stand_ins, self._business, self._kept)
            self._tables = maker.tables
        return self._tables

    def _rewritten(self, value: Any, substitutions: Substitutions) -> Any:
        def change(at: Location, leaf: Any) -> Any:
            if type(leaf) not in (str, int):
                return leaf
            key = field_at(at)
            if (key, str(leaf)) in self._business.verbatim:
                return leaf
            kind = self._scanner.kind_of(key, leaf)
            if isinstance(leaf, str):
                return leaf if _is_structure(key, leaf) else substitutions.rewrite(leaf, kind, at)
            if kind or leaf > _LARGEST_QUANTITY:
                new = substitutions.rewrite(str(leaf), kind)
                return int(new) if new.isdigit() else leaf
            return leaf

        return rewritten(value, change, substitutions.rewrite)


def key_from(content: object) -> bytes:
    """For when there is no store to hold a key: only who has the originals can work it out."""
    return hashlib.sha256(msgspec.json.encode(content)).digest()


def _is_structure(field: str, text: str) -> bool:
    return field in _STRUCTURE and " " not in text
