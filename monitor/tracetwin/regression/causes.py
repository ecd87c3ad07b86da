"""Which release, model, prompt or sub-agent lies behind failures."""

from tracetwin.regression.incidents import Detection, Suspect
from tracetwin.regression.rates import Rate, evidence_of_rise, evidence_over
from tracetwin.regression.timeline import EVERYONE, TrafficTimeline
from tracetwin.regression.traits import VERSIONS, Trait

# These four are log-likelihood ratios.
_COINCIDES_WITHIN = 5
_CONCENTRATED_BY = 4
_TIED_WITHIN = 2
_SHIFTED = 5

_MOST_SUSPECTS = 3
_FEWEST_HITS = 3
_JUST_SHIPPED = 200  # Conversations of its own.


def suspect(timeline: TrafficTimeline, watch: str, trait: Trait, began: int) -> Suspect:
    window = timeline.since(began)
    own = timeline.shown_rate(watch, window & timeline.having(trait))
    return Suspect(*trait, own, own.total / timeline.shown_rate(watch, window).total)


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
            scored.append((score, suspect(timeline, watch, (dimension, value), began)))
    scored.sort(key=lambda pair: -pair[0])
    return [s for score, s in scored[:_MOST_SUSPECTS] if score >= scored[0][0] - _TIED_WITHIN]


def _coincides(
    score: float, by_time: float, lately: Rate, after: Rate, ever: Rate, everything: Rate
) -> bool:
    earlier_share = Rate(ever.total - lately.total, everything.total - after.total)
    grew = evidence_of_rise(earlier_share, Rate(lately.total, after.total)) >= _SHIFTED
    # In a long incident the evidence is large, and so is the cost of missing the onset by a little.
    return grew and score >= max(_CONCENTRATED_BY, min(by_time - _COINCIDES_WITHIN, by_time * 0.8))


def newcomers_behind(timeline: TrafficTimeline, watch: str, began: int) -> list[Suspect]:
    """For failures too few to test: the new versions that took most of them."""
    failures, found = timeline.shown_rate(watch, timeline.since(began)).hits, []
    for trait, members in _versions(timeline):
        own, others = timeline.shown_rate(watch, members), timeline.shown_rate(watch, ~members)
        earlier = timeline.shown_rate(watch, ~timeline.since(timeline.earliest(members))).total
        share = own.total / max(own.total + others.total - earlier, 1)
        evidence = evidence_of_rise(others, own)
        is_telling = evidence >= _TIED_WITHIN or (evidence and own.total <= _JUST_SHIPPED)
        # A prompt that is written anew for each caller is always new.
        if is_telling and earlier * share >= _FEWEST_HITS and not _is_one_of_many(timeline, trait):
            found.append(suspect(timeline, watch, trait, began))
    return [each for each in found if each.rate.hits * 2 > failures][:_MOST_SUSPECTS]


def is_superseded(timeline: TrafficTimeline, detection: Detection) -> bool:
    """Whether another version of a suspect's kind has shipped since the detection opened."""
    blamed = {each.dimension for each in detection.suspects}
    earlier = ~timeline.since(detection.opened + 1)
    return any(
        trait[0] in blamed and not members & earlier and members.bit_count() >= _FEWEST_HITS
        for trait, members in _versions(timeline)
    )


def successors(
    timeline: TrafficTimeline, detection: Detection, since: int, usual: float
) -> list[Suspect]:
    """The versions that have come after a suspect, and fail as it did."""
    watch, first, found = detection.subject, detection.suspects[0], []
    known = {each.trait for each in detection.suspects}
    for trait, members in _versions(timeline):
        is_later = not members & ~timeline.since(detection.opened + 1)
        if trait[0] == first.dimension and is_later and trait not in known:
            own = timeline.rate(watch, members & timeline.since(since))
            size = detection.before.total
            if evidence_over(usual * size, size, own) >= _TIED_WITHIN:
                found.append(suspect(timeline, watch, trait, detection.began))
    return found[:_MOST_SUSPECTS]


def _versions(timeline: TrafficTimeline) -> list[tuple[Trait, int]]:
    return [
        ((dimension, value), members)
        for dimension in VERSIONS
        for value, members in timeline.traits.get(dimension, {}).items()
        if members
    ]


def _is_one_of_many(timeline: TrafficTimeline, trait: Trait) -> bool:
    lately = timeline.since(timeline.first + timeline.seen.bit_length() - _JUST_SHIPPED)
    values = sum(bool(members & lately) for members in timeline.traits[trait[0]].values())
    return values > max(_MOST_SUSPECTS, (timeline.seen & lately).bit_count() / 4)
