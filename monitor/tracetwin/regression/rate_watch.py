"""Watches one rate: learns its baseline, opens a finding when it rises, and sees it recover."""

from math import log

from msgspec import field

from tracetwin.regression.causes import evidence_beyond_mix, find_suspects
from tracetwin.regression.findings import Finding, Resolution, Suspect
from tracetwin.regression.observation import VERSIONS
from tracetwin.regression.rates import Rate, times_odds
from tracetwin.regression.rise import Rise, Split, smallest_rise
from tracetwin.regression.timeline import EVERYONE, Timeline
from tracetwin.regression.watch import Moment, Watch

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
    """The evidence at which a steady rate opens a finding once in about 3 e^rarity observations.

    Chance crosses a threshold h once in about e^h observations, times a factor that grows as
    hits get rare. The factor is fitted to simulation; benchmarks/detection.py checks it.
    """
    return rarity + 0.65 * log(min(max(baseline, 0.005), 0.5)) + 0.85


class RateWatch(Watch):
    rise: Rise = field(default_factory=Rise)
    """While a finding is open it looks for a further rise, which a mild one must not mask."""
    falls: Rise = field(default_factory=Rise)
    """The same test on the misses, so that an improvement becomes the baseline."""
    cohorts: dict[str, Rise] = field(default_factory=dict)
    """The same test within each release, model and prompt, where a canary isn't diluted."""
    recovery: float = 0
    """A CUSUM for the return to the baseline."""
    recovering_since: int = 0
    explain_at: int = 0
    """The size of the finding at which its suspects are next looked for."""

    @property
    def baseline(self) -> float:
        if self.finding:
            return self.finding.before.value
        return self.rise.hits / self.rise.total if self.rise.total else 0

    def add(self, hit: bool, moment: Moment) -> None:
        moment.timeline.counted[self.subject] |= moment.bit
        if self.finding:
            self._follow(self.finding, hit, moment)
            return
        cohorts = [
            self.cohorts.get(key) or self._new_cohort(key, moment) for key in moment.versions
        ]
        if hit:
            self._test(cohorts, moment)
        else:
            self.rise.total += 1
            for cohort in cohorts:
                cohort.total += 1
        if self.rise.total % _FALLS_EVERY == 0 and not self.finding:
            self._look_for_fall(moment)

    def rebase(self, baseline: Rate) -> None:
        self.rise = Rise(baseline.hits, baseline.total)
        self.falls, self.cohorts = Rise(), {}

    def accept(self, sequence: int, timeline: Timeline) -> Finding:
        finding = super().accept(sequence, timeline)
        timeline.counted[self.subject] &= timeline.since(finding.began)
        self.rebase(finding.after)
        return finding

    def _new_cohort(self, key: str, moment: Moment) -> Rise:
        """A newcomer is held to everyone's baseline, and an old hand to its own."""
        timeline, hits, total = moment.timeline, self.rise.hits, self.rise.total
        if len(self.cohorts) >= _MOST_COHORTS:
            # As a number, the smallest set is the one whose last member is the oldest.
            del self.cohorts[min(self.cohorts, key=lambda k: timeline.having(_trait(k)))]
        members = timeline.having(moment.versions[key])
        own = timeline.rate(self.subject, members & ~moment.bit)
        is_newcomer = own.total < _OWN_HISTORY and timeline.is_new(members)
        if is_newcomer and total >= _BASELINE_FOR_A_COHORT:
            cohort = Rise(hits, total, start=(total, hits, moment.sequence))
        else:
            cohort = Rise(own.hits, own.total)
        self.cohorts[key] = cohort
        return cohort

    def _test(self, cohorts: list[Rise], moment: Moment) -> None:
        sequence, settings, timeline = moment.sequence, moment.settings, moment.timeline
        needed = threshold(moment.rarity, self.baseline)
        splits = [(self.rise.add_hit(sequence, needed, settings), EVERYONE)]
        for cohort, trait in zip(cohorts, moment.versions.values(), strict=True):
            if split := cohort.add_hit(sequence, needed + _COHORT_SURCHARGE, settings):
                splits.append((split, timeline.having(trait)))
        for split, among in splits:
            if split and self._confirm(split, among, needed, moment):
                return

    def _confirm(self, split: Split, among: int, needed: float, moment: Moment) -> bool:
        """Act on a split, unless more must be seen first."""
        timeline = moment.timeline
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
        finding = Finding(
            self.kind, self.subject, split.began, moment.sequence, split.before, after, suspects
        )
        self.rise, self.recovery, self.explain_at = Rise(), 0, 0
        self.open(finding, moment)
        return True

    def _look_for_fall(self, moment: Moment) -> None:
        falls, rise = self.falls, self.rise
        if rise.total < falls.total:  # The baseline has forgotten its oldest part.
            falls.corners = []
        falls.hits, falls.total = rise.total - rise.hits, rise.total
        any_fall = moment.settings.model_copy(update={"min_rise": 0})
        if split := falls.search(threshold(moment.rarity, self.baseline), any_fall):
            self.rebase(Rate(split.after.total - split.after.hits, split.after.total))
        else:
            falls.mark(moment.sequence + 1)

    def _follow(self, finding: Finding, hit: bool, moment: Moment) -> None:
        finding.after += Rate(hit, 1)
        if hit:
            self._look_for_worse(finding, moment)
            self._reconsider_suspects(finding, moment.timeline)
        else:
            self.rise.total += 1
        self._look_for_recovery(finding, hit, moment)

    def _look_for_worse(self, finding: Finding, moment: Moment) -> None:
        needed = threshold(moment.rarity, finding.after.value)
        split = self.rise.add_hit(moment.sequence, needed, moment.settings)
        if split and split.after.value >= times_odds(split.before.value, _MUCH_WORSE):
            self.rise, finding.worse = Rise(split.after.hits, split.after.total), split.after
            moment.changed.append(finding)

    def _reconsider_suspects(self, finding: Finding, timeline: Timeline) -> None:
        """More conversations tell suspects apart that tied at first, until it begins to mend."""
        is_due = finding.after.total >= self.explain_at and finding.began > timeline.first
        if is_due and self.recovery < _RECOVERY_EVIDENCE / 2:
            self.explain_at = finding.after.total * 5 // 4
            found = find_suspects(timeline, self.subject, finding.began)
            finding.suspects = found or finding.suspects

    def _look_for_recovery(self, finding: Finding, hit: bool, moment: Moment) -> None:
        timeline, canary = moment.timeline, _canary(finding.suspects)
        if canary and not (members := timeline.having(canary.trait)) & moment.bit:
            if timeline.is_gone(members, canary.share, moment.sequence):
                self._recover(finding, timeline.first + members.bit_length(), moment, "withdrawn")
            return
        good = (finding.before.hits + 0.5) / (finding.before.total + 1)
        # A severe incident that has only become a mild one is not over.
        mild = max(times_odds(good, 4), good + 0.15)
        bad = min((canary.rate if canary else finding.after).value, mild)
        bad = min(max(bad, smallest_rise(good, moment.settings)), 0.9999)
        if not self.recovery:
            self.recovering_since = moment.sequence
        self.recovery = max(0, self.recovery + log(good / bad if hit else (1 - good) / (1 - bad)))
        if self.recovery >= _RECOVERY_EVIDENCE:
            mended = timeline.rate(self.subject, timeline.since(self.recovering_since))
            if mended.total >= _FEWEST_TO_RECOVER:
                self._recover(finding, self.recovering_since, moment, "recovered")

    def _recover(self, finding: Finding, since: int, moment: Moment, how: Resolution) -> None:
        timeline = moment.timeline
        finding.after -= timeline.rate(self.subject, timeline.since(since))
        timeline.counted[self.subject] &= ~timeline.since(finding.began)
        self.rebase(finding.before)
        self.resolve(moment, how)


def _trait(key: str) -> tuple[str, str]:
    dimension, _, value = key.partition(":")
    return dimension, value


def _canary(suspects: list[Suspect]) -> Suspect | None:
    """The suspect by whose own conversations recovery is judged, as the rest would drown them."""
    if suspects and suspects[0].share < 0.5 and suspects[0].dimension in VERSIONS:
        return suspects[0]
    return None
