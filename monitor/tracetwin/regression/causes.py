"""What lies behind a rise: something that was shipped, or only a different mix of traffic."""

from tracetwin.regression.incidents import Suspect
from tracetwin.regression.observation import VERSIONS
from tracetwin.regression.rates import Rate, evidence_of_rise
from tracetwin.regression.rise import SHORTEST_BASELINE
from tracetwin.regression.timeline import EVERYONE, TrafficTimeline

# These four are log-likelihood ratios.
_COINCIDES_WITHIN = 5
_CONCENTRATED_BY = 4
_TIED_WITHIN = 2
_SHIFTED = 5

_MOST_SUSPECTS = 3
_FEWEST_HITS = 3
_RISKIEST_KIND = 0.6


def find_suspects(timeline: TrafficTimeline, watch: str, began: int) -> list[Suspect]:
    """The traits that account for the failures about as well as the time of onset does, or better.

    A release that came with the rise does so across the whole timeline. An old sub-agent that has
    gone bad does so within the time since.
    """
    window = timeline.since(began)
    everything, after = timeline.rate(watch, EVERYONE), timeline.rate(watch, window)
    by_time = evidence_of_rise(everything - after, after)
    scored = []
    for dimension in (*VERSIONS, "sub-agent"):
        for value, members in timeline.traits.get(dimension, {}).items():
            lately = timeline.rate(watch, members & window)
            if lately.hits < _FEWEST_HITS:
                continue
            ever = timeline.rate(watch, members)
            score = evidence_of_rise(everything - ever, ever)
            concentrated = evidence_of_rise(everything - lately, lately)
            if concentrated >= by_time + _CONCENTRATED_BY:
                score = max(score, concentrated - _TIED_WITHIN)
            elif not _coincides(score, by_time, lately, after, ever, everything):
                continue
            scored.append((score, Suspect(dimension, value, lately, lately.total / after.total)))
    scored.sort(key=lambda pair: -pair[0])
    return [s for score, s in scored[:_MOST_SUSPECTS] if score >= scored[0][0] - _TIED_WITHIN]


def _coincides(
    score: float, by_time: float, lately: Rate, after: Rate, ever: Rate, everything: Rate
) -> bool:
    earlier_share = Rate(ever.total - lately.total, everything.total - after.total)
    grew = evidence_of_rise(earlier_share, Rate(lately.total, after.total)) >= _SHIFTED
    # In a long incident the evidence is large, and so is the cost of missing the onset by a little.
    return grew and score >= max(_CONCENTRATED_BY, min(by_time - _COINCIDES_WITHIN, by_time * 0.8))


def evidence_beyond_mix(
    timeline: TrafficTimeline, watch: str, began: int, among: int, suspects: list[Suspect]
) -> float | None:
    """The evidence that is left once like traffic is compared with like. None if no mix shifted.

    Labels tell kinds of traffic apart. So do the tools and sub-agents used, unless something was
    shipped that may have changed them.
    """
    shipped = any(
        suspect.dimension in ("release", "model") or timeline.is_new(timeline.having(suspect.trait))
        for suspect in suspects
    )
    earlier, window = ~timeline.since(began), timeline.since(began) & among
    before, after = timeline.rate(watch, earlier), timeline.rate(watch, window)
    left = []
    for dimension in ("segment",) if shipped else ("segment", "tool", "sub-agent"):
        for members in timeline.traits.get(dimension, {}).values():
            having = timeline.rate(watch, members & earlier), timeline.rate(watch, members & window)
            lacking = before - having[0], after - having[1]
            safer, riskier = sorted((having, lacking), key=lambda kind: kind[0].value)
            share_before = Rate(riskier[0].total, before.total)
            if (
                min(safer[0].total, riskier[0].total) >= SHORTEST_BASELINE
                # A kind that nearly always fails is the failure itself under another name.
                and riskier[0].value <= _RISKIEST_KIND
                and evidence_of_rise(safer[0], riskier[0]) >= _TIED_WITHIN
                and evidence_of_rise(share_before, Rate(riskier[1].total, after.total)) >= _SHIFTED
            ):
                left.append(evidence_of_rise(*safer) + evidence_of_rise(*riskier))
    return min(left, default=None)
