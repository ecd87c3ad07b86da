"""Tells one caller who keeps retrying from an id that many people share."""

from msgspec import Struct

from tracetwin.regression.rates import times_odds

_RECENT_CALLERS = 200
_MOST_CALLS = 250  # No one person makes more with so few other callers in between.
_FEWEST_OF_A_RELEASE, _MOST_OF_A_RELEASE = 10, 0.8


class RecentCaller(Struct, array_like=True):
    calls: int = 0
    """Before the present one."""
    hits: dict[str, int] = {}
    is_shared: bool = False
    in_new_release: tuple[str, int] = ("", 0)
    """The new release that took their latest calls, and how many."""
    latest: int = 0
    """The sequence of their latest call."""

    def is_retrying(self, watch: str, hit: bool, baseline: float) -> bool:
        """Whether their earlier calls failed so often that this one tells nothing new.

        It rests on earlier calls alone, so leaving these out biases no rate.
        """
        earlier = self.hits.get(watch, 0)
        if hit:
            self.hits[watch] = earlier + 1
        return earlier > self.calls * (times_odds(baseline, 2) + 0.1)


class RecentCallers(Struct):
    recent: dict[str, RecentCaller] = {}

    def visit(
        self, key: str, sequence: int, new_release: tuple[str, int] | None
    ) -> RecentCaller | None:
        """None for a shared id. `new_release` took this call, and so many in all."""
        if caller := self.recent.pop(key, None):
            caller.calls += 1
        self.recent[key] = caller = caller or RecentCaller()
        caller.latest = sequence
        if len(self.recent) > _RECENT_CALLERS:
            del self.recent[next(iter(self.recent))]
        caller.is_shared |= caller.calls >= _MOST_CALLS
        if new_release:
            # An id that comes with a release, and on nearly all of its calls, is the release's own.
            (release, size), (last, own) = new_release, caller.in_new_release
            caller.in_new_release = release, (own := own * (release == last) + 1)
            caller.is_shared |= own >= max(_FEWEST_OF_A_RELEASE, size * _MOST_OF_A_RELEASE)
        return None if caller.is_shared else caller

    def withdraw(self, sequence: int, hits: set[str]) -> None:
        """Forget a call and the watches that it hit, or it would come back as its own retry."""
        for caller in self.recent.values():
            if caller.latest == sequence:
                caller.calls -= 1
                for watch in hits & caller.hits.keys():
                    caller.hits[watch] -= 1
