from datetime import timedelta
from typing import Annotated

from pydantic import Field

from tracetwin_evaluators.options import Duration, Options

_Proportion = Annotated[float, Field(ge=0, lt=1)]


class DetectionSettings(Options):
    """When a source's traffic opens an incident."""

    false_incidents_per_month: float = Field(default=1, gt=0, le=100)
    """The most that chance alone may open, on average, for the whole suite."""
    min_rise: _Proportion = 0.01
    """The smallest rise of a failure rate that is worth an incident; 0.01 is one point."""
    min_odds_ratio: float = Field(default=1.5, ge=1, le=100)
    """The odds of failing must also grow by this factor."""
    ceiling: _Proportion | None = None
    """A failure rate that no check may pass, whatever its baseline."""
    ceilings: dict[str, _Proportion] = Field(default_factory=dict)
    """The same by check name, in place of `ceiling`."""
    segments: tuple[str, ...] = (
        *("intent", "topic", "call_type", "channel", "queue", "campaign"),
        *("language", "locale", "region", "tenant"),
    )
    """Metadata keys and tags that tell kinds of call apart. A new mix is no regression."""
    max_silence: Duration | None = None
    """The longest time without traces. By default it follows the source's weekly rhythm."""
    max_outage: Duration = timedelta(minutes=10)
    """How long reading the source may fail."""
