"""Sorts a stream of spans into conversations, in memory that doesn't grow with the stream."""

import sqlite3
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import closing

from tracetwin_connectors.assembly.continuation import HistoryLink, chains
from tracetwin_connectors.assembly.draft import Draft
from tracetwin_connectors.rules import DEFAULT_RULES, ReadingRules
from tracetwin_connectors.span import Reject, Span
from tracetwin_evaluators.conversation import Conversation

_DRAFTS_IN_MEMORY = 1000


def sessions_of(spans: Iterable[Span], rules: ReadingRules) -> dict[str, str]:
    """By trace id. A sub-agent may name a session of its own, so the outermost span's counts."""
    innermost_first = sorted(
        spans, key=lambda span: (span.parent_id is not None, span.started_at, span.id), reverse=True
    )
    return {span.trace_id: name for span in innermost_first if (name := rules.session_of(span))}


class Grouping:
    def __init__(self, rules: ReadingRules) -> None:
        self._rules = rules
        self._sessions: dict[str, str] = {}
        """By trace id."""
        self._recent: OrderedDict[str, Draft] = OrderedDict()
        self._starts: dict[str, float] = {}
        """Of every draft, in memory or not."""
        self._links: dict[str, list[HistoryLink]] = {}
        """Of the drafts that are not in memory."""
        self._spill: sqlite3.Connection | None = None

    def add(self, spans: list[Span]) -> list[Reject]:
        for trace_id, session in sessions_of(spans, self._rules).items():
            if trace_id not in self._sessions:
                self._sessions[trace_id] = session
                if trace_id in self._starts and trace_id != session:
                    self._join(trace_id, session)
        groups: dict[str, list[Span]] = {}
        for span in spans:
            groups.setdefault(self._sessions.get(span.trace_id, span.trace_id), []).append(span)
        rejects = []
        for name, group in groups.items():
            draft = self._take(name)
            rejects += draft.add(group)
            self._put(draft, min(span.started_at for span in group).timestamp())
        return rejects

    def drafts(self) -> Iterator[Draft]:
        """Every draft, filtered out or not, in order of its start. Each can be taken once."""
        lone = [draft for draft in self._recent.values() if self._may_be_lone(draft)]
        links = [*self._links.values(), *(draft.links() for draft in lone)]
        first_of = chains(link for each in links for link in each)
        followers: dict[str, list[str]] = {}
        for name, first in first_of.items():
            followers.setdefault(first, []).append(name)
        for name in sorted(self._starts.keys() - first_of, key=lambda n: (self._starts[n], n)):
            draft = self._take(name)
            for follower in followers.get(name, ()):
                draft.merge(self._take(follower))
            yield draft

    def conversations(self) -> Iterator[Conversation]:
        for draft in self.drafts():
            if draft.is_kept and (conversation := draft.assemble()):
                yield conversation

    def close(self) -> None:
        if self._spill:
            self._spill.close()

    def _join(self, trace_id: str, session: str) -> None:
        draft = self._take(session)
        draft.merge(self._take(trace_id))
        self._put(draft, self._starts.pop(trace_id))

    def _may_be_lone(self, draft: Draft) -> bool:
        return self._sessions.keys().isdisjoint(draft.trace_ids)

    def _take(self, name: str) -> Draft:
        self._links.pop(name, None)
        if name in self._recent:
            return self._recent.pop(name)
        if self._spill and name in self._starts:
            [data] = self._spill.execute("SELECT data FROM draft WHERE name = ?", [name]).fetchone()
            return Draft.load(data, self._rules)
        return Draft(name, self._rules)

    def _put(self, draft: Draft, start: float) -> None:
        self._recent[draft.name] = draft
        self._starts[draft.name] = min(start, self._starts.get(draft.name, start))
        if len(self._recent) > _DRAFTS_IN_MEMORY:
            if self._spill is None:
                self._spill = sqlite3.connect("")  # A private file, deleted when it is closed.
                self._spill.execute("CREATE TABLE draft (name TEXT PRIMARY KEY, data BLOB)")
            name, oldest = self._recent.popitem(last=False)
            self._spill.execute("REPLACE INTO draft VALUES (?, ?)", [name, oldest.dump()])
            if self._may_be_lone(oldest) and (links := oldest.links()):
                self._links[name] = links


def assemble(spans: Iterable[Span], rules: ReadingRules | None = None) -> list[Conversation]:
    """The conversations of these spans, in order of their start."""
    with closing(Grouping(rules or DEFAULT_RULES)) as grouping:
        grouping.add(list(spans))
        return list(grouping.conversations())
