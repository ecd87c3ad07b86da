"""Watches one rate: learns its baseline, opens a detection when it rises, and sees it recover."""

from math import log

from msgspec import field

from tracetwin.regression.causes import evidence_beyond_mix, find_suspects
from tracetwin.regression.incidents import Detection, ResolvedBy, Suspect
from tracetwin.regression.observation import VERSIONS
from tracetwin.regression.rates import Rate, times_odds
from tracetwin.regression.rise import Rise, Split, smallest_rise
from tracetwin.regression.timeline import EVERYONE, TrafficTimeline
from tracetwin.regression.watch import DetectorStep, Watch

_COHORT_SURCHARGE = 2  # More evidence, since each cohort is one more chance of a fluke.
_MOST_COHORTS = 32
_BASELINE_FOR_A_COHORT = 50
_OWN_HISTORY = 10
_FALLS_EVERY = 50
# A rise that a shift in the mix explains this well, for this long, becomes the baseline.
_NO_EVIDENCE, _FEWEST_TO_REBASE = 3, 200
_RECOVERY_EVIDENCE = 8
_FEWEST_TO_RECOVER = 20
_MUCH_WORSE = 3  # An odds ratio.


def threshold(rarity: float, baseline: float) -> float:
    """The evidence at which a steady rate opens a detection once in about 3 e^rarity observations.

    Chance crosses a threshold h once in about e^h observations, times a factor that grows as
    hits get rare. The factor is fitted to simulation; benchmarks/detection.py checks it.
    """
    return rarity + 0.65 * log(min(max(baseline, 0.005), 0.5)) + 0.85


class RateWatch(Watch):
    rise: Rise = field(default_factory=Rise)
    """While a detection is open it looks for a further rise, which a mild one must not mask."""
    falls: Rise = field(default_factory=Rise)
    """The same test on the misses, so that an improvement becomes the baseline."""
    cohorts: dict[str, Rise] = field(default_factory=dict)
    """The same test within each release, model and prompt, where a canary isn't diluted."""
    recovery: float = 0
    """A CUSUM for the return to the baseline."""
    recovering_since: int = 0
    explain_at: int = 0
    """The size of the detection at which its suspects are next looked for."""

    @property
    def baseline(self) -> float:
        if self.detection:
            return self.detection.before.value
        return self.rise.hits / self.rise.total if self.rise.total else 0

    def add(self, hit: bool, step: DetectorStep) -> None:
        step.timeline.counted[self.subject] |= step.bit
        if self.detection:
            self._follow(self.detection, hit, step)
            return
        cohorts = [self.cohorts.get(key) or self._new_cohort(key, step) for key in step.versions]
        if hit:
            self._test(cohorts, step)
        else:
            self.rise.total += 1
            for cohort in cohorts:
                cohort.total += 1
        if self.rise.total % _FALLS_EVERY == 0 and not self.detection:
            self._look_for_fall(step)

    def rebase(self, baseline: Rate) -> None:
        self.rise = Rise(baseline.hits, baseline.total)
        self.falls, self.cohorts = Rise(), {}

    def accept(self, sequence: int, timeline: TrafficTimeline) -> Detection:
        detection = super().accept(sequence, timeline)
        timeline.counted[self.subject] &= timeline.since(detection.began)
        self.rebase(detection.after)
        return detection

    def _new_cohort(self, key: str, step: DetectorStep) -> Rise:
        """A newcomer is held to everyone's baseline, and an old hand to its own."""
        timeline, hits, total = step.timeline, self.rise.hits, self.rise.total
        if len(self.cohorts) >= _MOST_COHORTS:
            # As a number, the smallest set is the one whose last member is the oldest.
            del self.cohorts[min(self.cohorts, key=lambda k: timeline.having(_trait(k)))]
        members = timeline.having(step.versions[key])
        own = timeline.rate(self.subject, members & ~step.bit)
        is_newcomer = own.total < _OWN_HISTORY and timeline.is_new(members)
        if is_newcomer and total >= _BASELINE_FOR_A_COHORT:
            cohort = Rise(hits, total, start=(total, hits, step.sequence))
        else:
            cohort = Rise(own.hits, own.total)
        self.cohorts[key] = cohort
        return cohort

    def _test(self, cohorts: list[Rise], step: DetectorStep) -> None:
        sequence, settings, timeline = step.sequence, step.settings, step.timeline
        needed = threshold(step.rarity, self.baseline)
        splits = [(self.rise.add_hit(sequence, needed, settings), EVERYONE)]
        for cohort, trait in zip(cohorts, step.versions.values(), strict=True):
            if split := cohort.add_hit(sequence, needed + _COHORT_SURCHARGE, settings):
                splits.append((split, timeline.having(trait)))
        for split, among in splits:
            if split and self._confirm(split, among, needed, step):
                return

    def _confirm(self, split: Split, among: int, needed: float, step: DetectorStep) -> bool:
        """Act on a split, unless more must be seen first."""
        timeline = step.timeline
        suspects = find_suspects(timeline, self.subject, split.began)
        left = evidence_beyond_mix(timeline, self.subject, split.began, among, suspects)
        after = split.after
        if among != EVERYONE:
            after = timeline.rate(self.subject, timeline.since(split.began))
        if left is not None and left < needed:
            is_only_mix = left < _NO_EVIDENCE and after.total >= _FEWEST_TO_REBASE
            if is_only_mix:
                self.rebase(after)
            return is_only_mix
        self.rise, self.recovery, self.explain_at = Rise(), 0, 0
        self.open(step, split.began, split.before, after, *suspects)
        return True

    def _look_for_fall(self, step: DetectorStep) -> None:
        falls, rise = self.falls, self.rise
        if rise.total < falls.total:  # The baseline has forgotten its oldest part.
            falls.corners = []
        falls.hits, falls.total = rise.total - rise.hits, rise.total
        any_fall = step.settings.model_copy(update={"min_rise": 0})
        if split := falls.search(threshold(step.rarity, self.baseline), any_fall):
            self.rebase(Rate(split.after.total - split.after.hits, split.after.total))
        else:
            falls.mark(step.sequence + 1)

    def _follow(self, detection: Detection, hit: bool, step: DetectorStep) -> None:
        detection.after += Rate(hit, 1)
        if hit:
            self._look_for_worse(detection, step)
            self._reconsider_suspects(detection, step.timeline)
        else:
            self.rise.total += 1
        self._look_for_recovery(detection, hit, step)

    def _look_for_worse(self, detection: Detection, step: DetectorStep) -> None:
        needed = threshold(step.rarity, detection.after.value)
        split = self.rise.add_hit(step.sequence, needed, step.settings)
        if split and split.after.value >= times_odds(split.before.value, _MUCH_WORSE):
            self.rise, detection.worse = Rise(split.after.hits, split.after.total), split.after
            step.changed.append(detection)

    def _reconsider_suspects(self, detection: Detection, timeline: TrafficTimeline) -> None:
        """More conversations tell suspects apart that tied at first, until it begins to mend."""
        is_due = detection.after.total >= self.explain_at and detection.began > timeline.first
        if is_due and self.recovery < _RECOVERY_EVIDENCE / 2:
            self.explain_at = detection.after.total * 5 // 4
            found = find_suspects(timeline, self.subject, detection.began)
            detection.suspects = found or detection.suspects

    def _look_for_recovery(self, detection: Detection, hit: bool, step: DetectorStep) -> None:
        timeline, canary = step.timeline, _canary(detection.suspects)
        if canary and not (members := timeline.having(canary.trait)) & step.bit:
            if timeline.is_gone(members, canary.share, step.sequence):
                self._recover(detection, timeline.first + members.bit_length(), step, "withdrawn")
            return
        good = (detection.before.hits + 0.5) / (detection.before.total + 1)
        # A severe incident that has only become a mild one is not over.
        mild = max(times_odds(good, 4), good + 0.15)
        bad = min((canary.rate if canary else detection.after).value, mild)
        bad = min(max(bad, smallest_rise(good, step.settings)), 0.9999)
        if not self.recovery:
            self.recovering_since = step.sequence
        self.recovery = max(0, self.recovery + log(good / bad if hit else (1 - good) / (1 - bad)))
        if self.recovery >= _RECOVERY_EVIDENCE:
            mended = timeline.rate(self.subject, timeline.since(self.recovering_since))
            if mended.total >= _FEWEST_TO_RECOVER:
                self._recover(detection, self.recovering_since, step, "recovered")

    def _recover(
        self, detection: Detection, since: int, step: DetectorStep, how: ResolvedBy
    ) -> None:
        timeline = step.timeline
        detection.after -= timeline.rate(self.subject, timeline.since(since))
        timeline.counted[self.subject] &= ~timeline.since(detection.began)
        self.rebase(detection.before)
        self.resolve(step, how)


def _trait(key: str) -> tuple[str, str]:
    dimension, _, value = key.partition(":")
    return dimension, value


def _canary(suspects: list[Suspect]) -> Suspect | None:
    """The suspect by whose own conversations recovery is judged, as the rest would drown them."""
    if suspects and suspects[0].share < 0.5 and suspects[0].dimension in VERSIONS:
        return suspects[0]
    return None
