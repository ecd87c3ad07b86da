"""Failures of critical checks, as people are told of them. They hold no conversation text."""

from datetime import datetime

from msgspec import Struct

from tracetwin.regression.wording import moment


class CriticalFailure(Struct):
    id: int
    source: str
    check: str
    conversation_id: int
    ended_at: datetime
    announced_at: datetime | None
    """Null while it waits for its batch, and for history, which is only listed."""
    handled_at: datetime | None
    handled_by: str | None

    @property
    def line(self) -> str:
        return f"{self.check} in conversation {self.conversation_id}, {moment(self.ended_at)}"

    def link(self, public_url: str) -> str:
        return f"{public_url}/conversations/{self.conversation_id}"


class FailureBatch(Struct):
    """The failures of one source that are announced together."""

    source: str
    counts: dict[str, int]
    """By check."""
    first: list[CriticalFailure]
    unhandled: int
    """On the source's list, these included."""

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def summary(self) -> str:
        failures = "critical failure" if self.size == 1 else "critical failures"
        return f"{self.size:,} new {failures} of {', '.join(self.counts)}"

    @property
    def lines(self) -> list[str]:
        rest = self.size - len(self.first)
        more = [f"and {rest:,} more"] if rest else []
        return [f"Not yet handled: {self.unhandled:,}", *(each.line for each in self.first), *more]

    def links(self, public_url: str) -> dict[str, str]:
        calls = {f"Conversation {one.conversation_id}": one.link(public_url) for one in self.first}
        return {"Unhandled": f"{public_url}/critical-failures", **calls}
