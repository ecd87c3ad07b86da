"""Folds a batch of spans into the drafts of their conversations."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from tracetwin.config import SourceConfig
from tracetwin.privacy.drafts import add_redacted, keep_starts
from tracetwin.privacy.redaction import Redactor
from tracetwin.store.conversations import Judged
from tracetwin.store.database import Database, Session
from tracetwin.store.drafts import Drafts
from tracetwin.store.settling import withdraw
from tracetwin.store.tables.conversations import DraftRow
from tracetwin.store.tombstones import Tombstones, covers
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.assembly.continuation import HistoryLink, chains
from tracetwin_connectors.assembly.grouping import sessions_of
from tracetwin_connectors.span import Reject, Span
from tracetwin_evaluators.conversation import Conversation

log = logging.getLogger(__name__)

AT_ONCE = datetime.fromtimestamp(0, UTC)
# One line of a file may hold any number, and a statement takes only so many parameters.
_PAGE = 5000


@dataclass
class Ingest:
    """The work of one transaction."""

    session: Session
    database: Database
    source: SourceConfig
    redactor: Redactor
    now: datetime
    former_sources: Sequence[str] = ()
    has_news: bool = False
    """Readers deliver spans again for hours, which must not pass for traffic."""
    withdrawn: list[Judged] = field(default_factory=list)
    """Conversations that had settled, and have turned out to be part of another."""

    def __post_init__(self) -> None:
        self._drafts = Drafts(self.session, self.source.name)
        self._tombstones = Tombstones(
            self.session, self.database, self.source.name, self.former_sources
        )

    def add(self, spans: Sequence[Span], conversations: Sequence[Conversation]) -> list[Reject]:
        """Returns what was set aside."""
        rejects = []
        for at in range(0, len(spans), _PAGE):
            rejects += self._add_spans(spans[at : at + _PAGE])
        for at in range(0, len(conversations), _PAGE):
            rejects += self._add_conversations(conversations[at : at + _PAGE])
        return rejects

    def _add_conversations(self, conversations: Sequence[Conversation]) -> list[Reject]:
        """Queue finished conversations, so that they too settle in order of their end."""
        deleted = self._tombstones.of_names([each.id for each in conversations])
        erased_users = self._tombstones.of_users(each.user_id for each in conversations)
        rows, rejects = {}, []
        for conversation in conversations:
            # One with no time is new: `erase` refuses by name those that the files held then.
            at = conversation.started_at or conversation.ended_at or self.now
            if covers(erased_users.get(conversation.user_id or ""), at):
                continue
            if covers(deleted.get(conversation.id), conversation.started_at):
                continue
            ended_at = conversation.ended_at or conversation.started_at or self.now
            row = {
                "name": conversation.id,
                "due_at": AT_ONCE,
                "opened_at": ended_at,
                "ended_at": ended_at,
                "ingested_at": self.now,
                "user_hash": self.database.user_hash(conversation.user_id),
                "whole": True,
            }
            try:
                body = msgspec.json.encode(self.redactor.conversation(conversation))
            except Exception as error:
                log.exception("conversation set aside", extra={"source": self.source.name})
                rejects.append(Reject(conversation.id, f"can't be stored: {type(error).__name__}"))
            else:
                rows[conversation.id] = row, body
        self._drafts.open(list(rows.values()))
        self.has_news |= bool(rows)
        return rejects

    def _add_spans(self, spans: Sequence[Span]) -> list[Reject]:
        traces: dict[str, list[Span]] = defaultdict(list)
        for span in spans:
            traces[span.trace_id].append(span)
        linked = self._drafts.names_of_traces(traces)
        sessions = sessions_of(spans, self.source.connector)
        sessions |= {id: name for id, name in linked.items() if name != id}
        names = {id: sessions.get(id, id) for id in traces}
        # These were filed under their own id until a span came that names their session.
        adopted = {id for id, name in linked.items() if name != names[id]}

        groups: dict[str, list[str]] = defaultdict(list)
        for trace_id, name in names.items():
            groups[name].append(trace_id)
        stored = self._drafts.load({*groups, *adopted})
        deleted = self._tombstones.of_names({*groups, *traces})

        rejects: list[Reject] = []
        changed: dict[str, Draft] = {}
        for name, trace_ids in groups.items():
            draft, earlier = self._reopen(name, stored), []
            for trace_id in trace_ids:
                started_at = min(span.started_at for span in traces[trace_id])
                tombstones = (deleted.get(id) for id in (trace_id, name))
                if tombstone := next((t for t in tombstones if covers(t, started_at)), None):
                    # The trace's other spans may not name the session.
                    self._tombstones.refuse([trace_id], tombstone.expires_at)
                    del traces[trace_id]
                elif trace_id in adopted:
                    earlier.append(self._reopen(trace_id, stored))
            fresh = [span for trace_id in trace_ids for span in traces.get(trace_id, ())]
            rejects += add_redacted(self.redactor, draft, fresh, earlier)
            if draft.changed:
                changed[name] = draft
                if draft.notes and name in traces and any(link.rank for link in draft.links()):
                    before, raw = self._reopen(name, stored), self._reopen(name, {})
                    keep_starts(self.redactor, draft, before, raw, traces[name])

        self._remove(adopted | self._take_out_erased_users(changed))
        links = {name: self._links(draft) for name, draft in changed.items()}
        joined = self._join_continued(changed, links, stored)
        self._drafts.open(
            [(self._row(name, draft, stored), draft.dump()) for name, draft in changed.items()]
        )
        fresh_links = {id: names[id] for id in traces if id in adopted or id not in linked}
        self._drafts.link(fresh_links | {id: n for n in joined for id in changed[n].trace_ids})
        # A draft that is named after one of its traces may have had links before it had a session.
        lone = {n: found for n, found in links.items() if found or n in changed[n].trace_ids}
        if lone:
            self._drafts.set_links(lone)
        self.has_news |= bool(changed)
        return rejects

    def _links(self, draft: Draft) -> list[HistoryLink]:
        links = draft.links() if draft.has_roots else []
        for link in links:
            link.user = self.database.user_hash(link.user)
        return links

    def _join_continued(
        self,
        changed: dict[str, Draft],
        links: dict[str, list[HistoryLink]],
        stored: dict[str, tuple[DraftRow, bytes]],
    ) -> set[str]:
        """Merge each draft into the one that it continues. Returns the names of those that grew."""
        if not (fresh := [link for each in links.values() for link in each]):
            return set()
        known = [link for link in self._drafts.links_like(fresh) if link.name not in changed]
        first_of = chains(fresh + known)
        grown = set(first_of.values())
        stored |= self._drafts.load((first_of.keys() | grown) - changed.keys())
        for name, first in first_of.items():
            if first not in changed:
                changed[first] = self._reopen(first, stored)
            later = changed.pop(name) if name in changed else self._reopen(name, stored)
            add_redacted(self.redactor, changed[first], [], [later])
            links.pop(name, None)
        links |= {name: self._links(changed[name]) for name in grown}
        self._remove(set(first_of))
        return grown

    def _reopen(self, name: str, stored: dict[str, tuple[DraftRow, bytes]]) -> Draft:
        if name in stored and not stored[name][0].whole:
            return Draft.load(stored[name][1], self.source.connector)
        return Draft(name, self.source.connector)

    def _take_out_erased_users(self, changed: dict[str, Draft]) -> set[str]:
        erased = self._tombstones.of_users(draft.user_id for draft in changed.values())
        names = {
            name
            for name, draft in changed.items()
            if covers(erased.get(draft.user_id or ""), draft.started_at)
        }
        for name in names:
            self._tombstones.refuse({name, *changed.pop(name).trace_ids})
        return names

    def _remove(self, names: set[str]) -> None:
        if names:
            self._drafts.delete(names)
            self.withdrawn += withdraw(self.session, self.source.name, names)

    def _row(
        self, name: str, draft: Draft, stored: dict[str, tuple[DraftRow, bytes]]
    ) -> dict[str, Any]:
        settle = self.source.settle
        # A sender whose clock runs ahead must not keep its conversations open.
        ended_at = min(draft.ended_at or self.now, self.now)
        if name not in stored:
            opened_at = min(draft.started_at or ended_at, ended_at)
        else:
            before = stored[name][0]
            opened_at = ended_at if before.due_at is None else before.opened_at
        idle_at = ended_at if draft.has_end_marker else ended_at + settle.idle
        return {
            "name": name,
            "due_at": min(idle_at, opened_at + settle.max_age),
            "opened_at": opened_at,
            "ended_at": ended_at,
            "ingested_at": self.now,
            "user_hash": self.database.user_hash(draft.user_id),
            "whole": False,
        }
