"""Watches one rate: beyond opening a detection, it follows that until the rate has recovered."""

from math import log

from tracetwin.regression.baseline_watch import BaselineWatch
from tracetwin.regression.causes import find_suspects, is_superseded, successors
from tracetwin.regression.incidents import Detection, ResolvedBy, Suspect
from tracetwin.regression.rates import Rate, evidence_of_rise, odds, times_odds
from tracetwin.regression.rise import Rise, smallest_rise, threshold
from tracetwin.regression.timeline import TrafficTimeline
from tracetwin.regression.traits import VERSIONS
from tracetwin.regression.watch import DetectorStep

_RECOVERY_EVIDENCE = 8
_FEWEST_TO_RECOVER = 20
_MUCH_WORSE = 3  # An odds ratio.
_HARDEST_MIX = 0.4  # A rate above this is an outage, and no hour's usual callers.
_MOST_TOLERATED = 20
_UNFOUNDED_BELOW = 2


class RateWatch(BaselineWatch):
    recovery: float = 0.0
    """A CUSUM for the return to the baseline."""
    recovering_since: int = 0
    explain_at: int = 0
    """The size of the detection at which its suspects are next looked for."""
    usual_since: tuple[float, int] = (0.0, 0)
    """The hits to expect of the calls since it opened, and their number."""
    taken_back: Rate = Rate()
    """Verdicts in `recovery` that were withdrawn. As many of the next ones are kept out of it."""

    def add(self, hit: bool, step: DetectorStep) -> None:
        step.timeline.counted[self.subject] |= step.bit
        step.timeline.usual[self.subject] |= step.bit
        if not (detection := self.detection):
            self._learn(hit, step)
            return
        if hit:
            self._look_for_worse(detection, step)
            self._reconsider_suspects(detection, step.timeline)
        else:
            self.rise.total += 1
        self._look_for_recovery(detection, hit, step)

    def withdraw(self, sequence: int, timeline: TrafficTimeline) -> None:
        """Take a verdict back out of the tests."""
        bit = timeline.bit(sequence)
        if not (verdict := timeline.rate(self.subject, bit)).total:
            return
        if not self.detection:
            self._unlearn(bool(verdict.hits), sequence, timeline)
        elif sequence > self.detection.opened:
            canary = _canary(self.detection.suspects, timeline)
            if not canary or timeline.having(canary.trait) & bit:
                self.taken_back += verdict

    def accept(self, sequence: int, timeline: TrafficTimeline) -> Detection:
        detection = super().accept(sequence, timeline)
        releases = [each.value for each in detection.suspects if each.dimension == "release"]
        self.tolerated = [*self.tolerated, *releases][-_MOST_TOLERATED:]
        self._adopt(detection.after, detection.began, timeline)
        return detection

    def is_unfounded(self, detection: Detection) -> bool:
        rates = [detection.after, *(each.rate for each in detection.suspects[:1])]
        return max(evidence_of_rise(detection.before, rate) for rate in rates) < _UNFOUNDED_BELOW

    def end_unfounded(self, sequence: int) -> Detection:
        detection = super().end_unfounded(sequence)
        self.rebase(detection.before)
        return detection

    def abandon(self, timeline: TrafficTimeline) -> None:
        """Go back to the baseline as if the detection's conversations had never come."""
        if self.detection:
            self._forget(self.detection, timeline)
            self.close(self.detection.opened, "removed")

    def close(self, sequence: int, resolution: ResolvedBy) -> Detection:
        self.recovery, self.explain_at, self.usual_since = 0.0, 0, (0.0, 0)
        self.taken_back = Rate()
        return super().close(sequence, resolution)

    def _look_for_worse(self, detection: Detection, step: DetectorStep) -> None:
        needed = threshold(step.rarity, detection.after.value)
        split = self.rise.add_hit(step.sequence, needed, step.settings)
        if split and split.after.value >= times_odds(split.before.value, _MUCH_WORSE):
            self.rise, detection.worse = Rise(split.after.hits, split.after.total), split.after
            step.changed.append(detection)

    def _reconsider_suspects(self, detection: Detection, timeline: TrafficTimeline) -> None:
        """More conversations tell suspects apart that tied at first.

        That ends when it begins to mend or the next version ships, as the tie is then history.
        """
        is_due = detection.after.total >= self.explain_at and detection.began > timeline.first
        if is_due and self.recovery < _RECOVERY_EVIDENCE / 2:
            self.explain_at = detection.after.total * 5 // 4
            if not is_superseded(timeline, detection):
                found = find_suspects(timeline, self.subject, detection.began)
                detection.suspects = found or detection.suspects

    def _look_for_recovery(self, detection: Detection, hit: bool, step: DetectorStep) -> None:
        timeline, canary = step.timeline, _canary(detection.suspects, step.timeline)
        if canary and not (members := timeline.having(canary.trait)) & step.bit:
            if not timeline.is_gone(members, canary.share):
                return
            gone_at = timeline.first + members.bit_length()
            if not (
                heirs := successors(timeline, detection, gone_at, self._usual(detection, step))
            ):
                self._recover(detection, gone_at, step, "withdrawn")
                return
            detection.suspects += heirs
        if (self.taken_back if hit else self.taken_back.misses).hits:
            self.taken_back -= Rate(hit, 1)
            return
        good = self._usual(detection, step)
        self.usual_since = self.usual_since[0] + good, self.usual_since[1] + 1
        usual = self.usual_since[0] / self.usual_since[1]
        # A severe incident that has only become a mild one is not over.
        mild = max(times_odds(usual, 4), usual + 0.15)
        bad = min((canary.rate if canary else detection.after).value, mild)
        bad = min(max(bad, smallest_rise(usual, step.settings)), 0.9999)
        bad = times_odds(good, odds(bad) / odds(usual))
        if not self.recovery:
            self.recovering_since = step.sequence
        self.recovery = max(0.0, self.recovery + log(good / bad if hit else (1 - good) / (1 - bad)))
        if self.has_recovered(self.recovery >= _RECOVERY_EVIDENCE, hit, step):
            mended = timeline.rate(self.subject, timeline.since(self.recovering_since))
            if mended.total >= _FEWEST_TO_RECOVER:
                self._recover(detection, self.recovering_since, step, "recovered")

    def _usual(self, detection: Detection, step: DetectorStep) -> float:
        """The chance that this conversation fails if all is well."""
        if self.mix:
            return min(max(self.mix.expect(step.kinds), 0.0001), 0.999)
        return (detection.before.hits + 0.5) / (detection.before.total + 1)

    def _recover(
        self, detection: Detection, since: int, step: DetectorStep, how: ResolvedBy
    ) -> None:
        _end_before(detection, since, step.timeline)
        self._forget(detection, step.timeline)
        self.resolve(step, how)

    def _forget(self, detection: Detection, timeline: TrafficTimeline) -> None:
        earlier = ~timeline.since(detection.began)
        timeline.counted[self.subject] &= earlier
        # A mild rise that came and went by itself may be the hour's callers, and come again.
        if detection.after.value > _HARDEST_MIX or _canary(detection.suspects, timeline):
            timeline.usual[self.subject] &= earlier
        self.rebase(detection.before)


def _end_before(detection: Detection, sequence: int, timeline: TrafficTimeline) -> None:
    """The conversations that showed the recovery are no part of the incident."""
    sequence = max(sequence, detection.opened + 1)
    mended = timeline.since(sequence)
    detection.count(
        Rate() - timeline.shown_rate(detection.subject, mended),
        lambda trait: (
            Rate() - timeline.shown_rate(detection.subject, mended & timeline.having(trait))
        ),
    )
    detection.last = sequence - 1


def _canary(suspects: list[Suspect], timeline: TrafficTimeline) -> Suspect | None:
    """The suspect by whose own conversations recovery is judged, as the rest would drown them."""
    alike = [each for each in suspects if each.dimension == suspects[0].dimension]
    if not alike or alike[0].dimension not in VERSIONS:
        return None
    latest = max(alike, key=lambda each: timeline.having(each.trait))
    return latest if sum(each.share for each in alike) < 0.5 else None
