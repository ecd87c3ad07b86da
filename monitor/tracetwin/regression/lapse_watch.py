"""Watches for something that has stopped happening: a check applying, or a tool being called."""

from math import log

from tracetwin.regression.incidents import Detection, Suspect
from tracetwin.regression.rates import Rate, evidence_of_rise
from tracetwin.regression.timeline import EVERYONE, TrafficTimeline
from tracetwin.regression.traits import Trait
from tracetwin.regression.watch import DetectorStep, Watch

# An absence must be this unlikely even if the mix of traffic had made the thing rarer by these
# factors. With no change at all it is beyond any budget's notice.
_EVIDENCE = 9
_RARER = 10
_RARER_IN_A_NEW_VERSION = 3
_FEWEST_SIGHTINGS = 10
_SIGHTINGS_TO_RECOVER = 3


class LapseWatch(Watch):
    forgotten_before: int = 0
    """The sequence before which sightings don't count, since a person accepted their end."""
    looked_at: int = 0

    def look(self, sightings: int, newcomers: dict[Trait, int], step: DetectorStep) -> None:
        """`newcomers` are the conversations of each new release and model that is in use."""
        timeline = step.timeline
        among = timeline.complete & timeline.since(self.forgotten_before)
        sightings &= among
        if self.detection:
            self._follow(self.detection, sightings, step)
        elif sightings.bit_count() >= _FEWEST_SIGHTINGS:
            self._test(sightings, among, newcomers, step)
        self.looked_at = step.sequence

    def accept(self, sequence: int, timeline: TrafficTimeline) -> Detection:
        detection = super().accept(sequence, timeline)
        self.forgotten_before = sequence
        return detection

    def _test(
        self, sightings: int, among: int, newcomers: dict[Trait, int], step: DetectorStep
    ) -> None:
        timeline = step.timeline
        since_last = among & (EVERYONE << sightings.bit_length())
        spells = [(t, m & among, _RARER_IN_A_NEW_VERSION) for t, m in newcomers.items()]
        for trait, spell, rarer in [*spells, (None, since_last, _RARER)]:
            if spell & sightings or (length := spell.bit_count()) < _EVIDENCE * 2:
                continue
            began = timeline.earliest(spell)
            earlier = among & ~timeline.since(began)
            before = _share(sightings, earlier)
            if not _is_missed(before, length, rarer):
                continue
            if trait is None and length < 2 * _longest_pause(sightings):
                continue
            # A fix that ends a forbidden call must not be reported for ending it.
            wanted = _share(sightings, earlier & ~_failures_tied_to(sightings, earlier, timeline))
            if not _is_missed(wanted, length, rarer):
                continue
            after = Rate(0, length)
            share = length / (among & timeline.since(began)).bit_count()
            suspects = [Suspect(*trait, after, share)] if trait else []
            self.open(step, began, before, after, *suspects)
            return

    def _follow(self, detection: Detection, sightings: int, step: DetectorStep) -> None:
        timeline = step.timeline
        affected = timeline.complete
        if detection.suspects:
            suspect = detection.suspects[0]
            members = timeline.having(suspect.trait)
            if not timeline.is_gone(members, suspect.share):
                affected &= members
        new = affected & timeline.since(self.looked_at + 1)
        detection.after += _share(sightings, new)
        if detection.after.hits >= _SIGHTINGS_TO_RECOVER:
            self.resolve(step)


def _share(members: int, among: int) -> Rate:
    return Rate((members & among).bit_count(), among.bit_count())


def _is_missed(before: Rate, absent_for: int, rarer: int) -> bool:
    evidence = -absent_for * log(1 - before.interval(1)[0] / rarer)
    return before.hits >= _FEWEST_SIGHTINGS and evidence >= _EVIDENCE


def _failures_tied_to(sightings: int, among: int, timeline: TrafficTimeline) -> int:
    """The failures of the check that goes most clearly with these sightings, if one does."""
    ties = [
        (evidence_of_rise(_share(hits, among & ~sightings), _share(hits, among & sightings)), hits)
        for hits in timeline.hit.values()
    ]
    evidence, failures = max(ties, default=(0, 0))
    return failures if evidence >= _EVIDENCE else 0


def _longest_pause(sightings: int) -> int:
    """Something that only happens in office hours has paused before."""
    return max(map(len, f"{sightings:b}".strip("0").split("1")))
