"""Other traffic of the same agent: answers to reuse, and evidence of what its tools do."""

import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from tracetwin.replay.twin.calls import Episode, episode_of
from tracetwin.replay.twin.learning.call_index import CallIndex
from tracetwin.replay.twin.learning.examples import first_seen_in
from tracetwin.replay.twin.learning.learned_tools import Access, LearnedTools
from tracetwin.replay.twin.snapshot import as_tables
from tracetwin.replay.twin.world import World
from tracetwin_evaluators.conversation import Conversation, ToolSchema
from tracetwin_evaluators.tools.effects import Declarations, ToolDeclaration, ToolEffects
from tracetwin_evaluators.values import copied

_ENOUGH_CALLS = 5
_REMEMBERED_STATES = 8


class Library:
    """Build one and share it: it learns a tool when first asked, and twins then reuse that."""

    def __init__(
        self, conversations: Iterable[Conversation] = (), tools: Declarations | None = None
    ) -> None:
        self._declared = tools or {}
        self._schemas: dict[str, ToolSchema] = {}
        self._ids: set[str] = set()
        self._episodes: list[Episode] = []
        for conversation in conversations:
            self._ids.add(conversation.id)
            self._schemas |= {schema.name: schema for schema in conversation.setup.tools}
            self._episodes.append(episode_of(conversation))
        self._indexes: dict[Hashable, CallIndex] = {}
        self._learned: dict[Hashable, LearnedTools] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._episodes)

    def __iter__(self) -> Iterator[Episode]:
        return iter(self._episodes)

    def access(self, state: Mapping[str, Any] | None = None) -> dict[str, Access]:
        """For each tool, the kinds of record that it reads and writes."""
        learned = self._shared(World(as_tables(state or {})), {})
        return {tool: learned.access(tool) for tool in learned.index.places}

    def tables(self) -> dict[str, dict[str, Any]]:
        """The records that the traffic looked up, as they were before it changed them."""
        learned = self._shared(World(), {})
        tables: dict[str, dict[str, Any]] = {}
        for episode in range(len(self)):
            for name, records in first_seen_in(learned.examples(episode)).items():
                if name in learned.catalog.lookups:
                    tables.setdefault(name, {}).update(copied(records))
        return tables

    def learned(
        self, recording: Conversation | None, snapshot: World, declared: Declarations
    ) -> LearnedTools:
        """What a twin goes by. The recording is evidence too, of tools that are rare here."""
        # The recording's definitions outweigh other releases', as they do for its checks.
        schemas = recording.setup.tools if recording else []
        if changed := [each for each in schemas if each != self._schemas.get(each.name)]:
            own = ToolEffects({**self._declared, **declared}, changed)
            effects = {each.name: own.effect(each.name) for each in changed}
            declared = {
                **declared,
                **{n: ToolDeclaration(effect=e) for n, e in effects.items() if e},
            }
        shared = self._shared(snapshot, declared)
        if recording is None or recording.id in self._ids:
            return shared
        episode = episode_of(recording)
        if all(len(shared.index.places.get(call.tool, ())) >= _ENOUGH_CALLS for call in episode):
            return shared
        return LearnedTools(self._indexed([*self._episodes, episode], declared), snapshot)

    def _indexed(self, episodes: list[Episode], declared: Declarations) -> CallIndex:
        tools = ToolEffects({**self._declared, **declared}, self._schemas.values(), episodes)
        return CallIndex(episodes, tools)

    def _shared(self, snapshot: World, declared: Declarations) -> LearnedTools:
        effects = frozenset((name, each.effect) for name, each in declared.items())
        # Tables are told apart by identity, which stays valid as `LearnedTools` holds them.
        key = (effects, tuple((name, *map(id, table.bases)) for name, table in snapshot.items()))
        with self._lock:
            if effects not in self._indexes:
                self._indexes[effects] = self._indexed(self._episodes, declared)
            learned = self._learned.pop(key, None)
            self._learned[key] = learned or LearnedTools(self._indexes[effects], snapshot)
            if len(self._learned) > _REMEMBERED_STATES:
                del self._learned[next(iter(self._learned))]
            return self._learned[key]
