"""The dimensions along which conversations are told apart."""

from datetime import datetime
from functools import lru_cache

Trait = tuple[str, str]
"""A dimension and a value, such as ("release", "2.1")."""

VERSIONS = ("release", "model", "prompt")
"""Those along which a team ships changes."""
_ZONES = (-8, -4, 0, 4, 8)
WEEKENDS = tuple(f"weekend{zone:+}" for zone in _ZONES)
"""Traces don't say where the callers are, so one of these is found to fit."""
TIMES = (*WEEKENDS, "quarter", "hour", "weekday")
ODD_DAY = ("day", "odd")
LABEL = "label:"
"""Before the name of a label that tells kinds of call apart."""


def is_kind(dimension: str) -> bool:
    """Whether it tells kinds of call apart, which is so only if the agent can't cause it."""
    return dimension in TIMES or dimension.startswith(LABEL)


def traits_of_time(at: datetime) -> tuple[Trait, ...]:
    return _traits_of_hour(int(at.timestamp() // 3600))


@lru_cache(maxsize=8)
def _traits_of_hour(hours: int) -> tuple[Trait, ...]:
    hours += 3 * 24  # The epoch fell on a Thursday.
    day, hour = divmod(hours, 24)
    weekends = (int((hours + zone) // 24 % 7 >= 5) for zone in _ZONES)
    values = map(str, (*weekends, hour // 6, hour, day % 7))
    return (*zip(TIMES, values, strict=True), *[ODD_DAY] * (day % 2))
