"""When each release was first seen, which the timeline forgets."""

from collections.abc import Iterator

from msgspec import Struct

from tracetwin.regression.timeline import TrafficTimeline

_MOST_RELEASES = 50
_TOGETHER_WITHIN = 100  # Conversations.
_MOST_COMPARED = 6


class Arrivals(Struct):
    first_seen: dict[str, int] = {}
    """Sequences by release, the one longest unseen first."""

    def add(self, release: str, sequence: int) -> None:
        self.first_seen[release] = self.first_seen.pop(release, sequence)
        if len(self.first_seen) > _MOST_RELEASES:
            del self.first_seen[next(iter(self.first_seen))]

    def side_by_side(
        self, timeline: TrafficTimeline, sequence: int
    ) -> Iterator[tuple[str, int, int]]:
        """Each release in use, its conversations, and those of the releases that came with it.

        One that came later is left out: it is a canary, or the fix for the one before it.
        """
        lately = timeline.since(sequence - _TOGETHER_WITHIN)
        in_use = {
            release: members
            for release in list(self.first_seen)[-_MOST_COMPARED:]
            if (members := timeline.having(("release", release))) & lately
        }
        for release, members in in_use.items():
            peers = 0
            for other, theirs in in_use.items():
                apart = abs(self.first_seen[other] - self.first_seen[release])
                if other != release and apart <= _TOGETHER_WITHIN:
                    peers |= theirs
            # Only while both ran, or a release that replaced another would be compared with it.
            together = timeline.since(max(map(timeline.earliest, (members, peers or members))))
            if peers & together:
                yield release, members & together, peers & together
