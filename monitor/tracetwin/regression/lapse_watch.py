"""Watches for something that has stopped happening: a check applying, or a tool being called."""

from math import log

from tracetwin.regression.findings import Finding, Suspect
from tracetwin.regression.rates import Rate
from tracetwin.regression.timeline import Timeline
from tracetwin.regression.watch import Moment, Watch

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

    def look(self, sightings: int, newcomers: dict[tuple[str, str], int], moment: Moment) -> None:
        """`newcomers` are the conversations of each new release and model that is in use."""
        timeline = moment.timeline
        among = timeline.complete & timeline.since(self.forgotten_before)
        sightings &= among
        if self.finding:
            self._follow(self.finding, sightings, moment)
        elif sightings.bit_count() >= _FEWEST_SIGHTINGS:
            self._test(sightings, among, newcomers, moment)
        self.looked_at = moment.sequence

    def accept(self, sequence: int, timeline: Timeline) -> Finding:
        finding = super().accept(sequence, timeline)
        self.forgotten_before = sequence
        return finding

    def _test(
        self, sightings: int, among: int, newcomers: dict[tuple[str, str], int], moment: Moment
    ) -> None:
        timeline = moment.timeline
        since_last = among & (-1 << sightings.bit_length())
        spells = [(t, m & among, _RARER_IN_A_NEW_VERSION) for t, m in newcomers.items()]
        for trait, spell, rarer in [*spells, (None, since_last, _RARER)]:
            if spell & sightings or (length := spell.bit_count()) < _EVIDENCE * 2:
                continue
            began = timeline.earliest(spell)
            earlier = ~timeline.since(began)
            before = Rate((sightings & earlier).bit_count(), (among & earlier).bit_count())
            if (
                before.hits < _FEWEST_SIGHTINGS
                or -length * log(1 - before.interval(1)[0] / rarer) < _EVIDENCE
                or (trait is None and length < 2 * _longest_pause(sightings))
            ):
                continue
            after = Rate(0, length)
            share = length / (among & ~earlier).bit_count()
            suspects = [Suspect(*trait, after, share)] if trait else []
            at = moment.sequence
            self.open(Finding(self.kind, self.subject, began, at, before, after, suspects), moment)
            return

    def _follow(self, finding: Finding, sightings: int, moment: Moment) -> None:
        timeline = moment.timeline
        affected = timeline.complete
        if finding.suspects:
            suspect = finding.suspects[0]
            members = timeline.having(suspect.trait)
            last_seen = timeline.first + members.bit_length()
            if moment.sequence - last_seen < max(50, 12 / suspect.share):
                affected &= members
        new = affected & timeline.since(self.looked_at + 1)
        finding.after += Rate((sightings & new).bit_count(), new.bit_count())
        if finding.after.hits >= _SIGHTINGS_TO_RECOVER:
            self.resolve(moment)


def _longest_pause(sightings: int) -> int:
    """Something that only happens in office hours has paused before."""
    return max(map(len, f"{sightings:b}".strip("0").split("1")))
