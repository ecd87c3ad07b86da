"""One look at a source, with no daemon and no database: what it holds, and what was left out."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tracetwin_connectors.assembly.grouping import Grouping
from tracetwin_connectors.settings import SourceSettings
from tracetwin_connectors.span import Reject, Span
from tracetwin_evaluators.conversation import Conversation


@dataclass
class SourceScan:
    connector: SourceSettings
    on_reject: Callable[[Reject], object]
    on_progress: Callable[[float | None], None]
    most_records: int | None = None
    """Stop after about this many spans, whole conversations or rejects."""
    spans: Counter[str] = field(default_factory=Counter)
    """By kind."""
    filtered: int = 0
    silent: int = 0
    """Sessions and lone traces with no message and no tool call, or that were replays."""
    cut_short: bool = False

    def conversations(self) -> Iterator[Conversation]:
        """Raises `SourceError` if the source can't be read."""
        with closing(Grouping(self.connector)) as grouping:
            yield from self._read(grouping)
            for draft in grouping.drafts():
                if not draft.is_kept:
                    self.filtered += 1
                elif conversation := draft.assemble():
                    yield conversation
                else:
                    self.silent += 1

    def _read(self, grouping: Grouping) -> Iterator[Conversation]:
        offered: set[str] = set()
        records = 0
        with closing(self.connector.open()) as reader:
            reader.final = True
            with closing(reader.read(None, datetime.now(UTC))) as batches:
                for batch in batches:
                    starts = session_starts(batch.spans, self.connector)
                    new = {name: start for name, start in starts.items() if name not in offered}
                    offered.update(new)
                    spans = [*(reader.read_earlier(batch.cursor, new) if new else ()), *batch.spans]
                    self.spans.update(span.kind for span in spans)
                    for reject in (*batch.rejects, *grouping.add(spans)):
                        self.on_reject(reject)
                    yield from batch.conversations
                    self.on_progress(batch.progress)
                    records += len(spans) + len(batch.conversations) + len(batch.rejects)
                    if self.most_records and records >= self.most_records:
                        self.cut_short = True
                        break
        self.on_progress(None)


def session_starts(spans: list[Span], connector: SourceSettings) -> dict[str, datetime]:
    """When each session that these spans name was first seen in them."""
    starts: dict[str, datetime] = {}
    for span in spans:
        if name := connector.session_of(span):
            starts[name] = min(span.started_at, starts.get(name, span.started_at))
    return starts
