"""Learns the baseline of one rate, and opens a detection when the rate has risen above it."""

from math import log

from msgspec import field

from tracetwin.regression.causes import find_suspects, suspect
from tracetwin.regression.incidents import Suspect
from tracetwin.regression.mix import Mix, Strata
from tracetwin.regression.rates import Rate, evidence_of_rise, evidence_over, times_odds
from tracetwin.regression.rise import Rise, Split, smallest_rise, threshold
from tracetwin.regression.timeline import EVERYONE, TrafficTimeline
from tracetwin.regression.watch import DetectorStep, Watch

_COHORT_SURCHARGE = 2  # More evidence, since each cohort is one more chance of a fluke.
_MOST_COHORTS = 32
_BASELINE_FOR_A_COHORT = 50
_OWN_HISTORY = 10
_LOOKS_EVERY = 50
_MILD = 4  # An odds ratio that may be only the difference between day and night.
_LONGEST_BETWEEN_FITS = 2000
# A rise that the mix of calls explains this well, for this long, is no longer looked at.
_NO_EVIDENCE, _FEWEST_TO_DISMISS = 3, 100


class BaselineWatch(Watch):
    rise: Rise = field(default_factory=Rise)
    """While a detection is open it looks for a further rise, which a mild one must not mask."""
    falls: Rise = field(default_factory=Rise)
    """The same test on the misses, so that an improvement becomes the baseline."""
    cohorts: dict[str, Rise] = field(default_factory=dict)
    """The same test within each release, model and prompt, where a canary isn't diluted."""
    mix: Mix | None = None
    """Where calls differ, one that is twice as likely to fail counts as two in these tests."""
    uncounted: float = 0.0
    """The fraction of a call that this leaves over."""
    added: int = 0
    fit_at: int = 0
    """The value of `added` at which the mix is next fitted."""
    adopted_at: int = 0
    """The first conversation of the present baseline."""
    hits_to_wait: int = 0
    """Before a rise that the mix explained can have enough evidence beyond it."""
    tolerated: list[str] = field(default_factory=list)
    """Releases that a person has accepted as worse than those beside them."""

    @property
    def baseline(self) -> float:
        if self.detection:
            return self.detection.before.value
        return self.rise.hits / self.rise.total if self.rise.total else 0

    def rebase(self, baseline: Rate) -> None:
        self.rise = Rise(baseline.hits, baseline.total)
        self.falls, self.cohorts, self.fit_at = Rise(), {}, self.added

    def _learn(self, hit: bool, step: DetectorStep) -> None:
        cohorts = [self.cohorts.get(key) or self._new_cohort(key, step) for key in step.versions]
        misses = self._weight(step, hit) - hit if self.mix else not hit
        self.rise.total += misses
        for cohort in cohorts:
            cohort.total += misses
        if hit:
            self._test(cohorts, step)
        self.added += 1
        if self.added % _LOOKS_EVERY == 0:
            for look in (self._look_for_fall, self._compare_releases, self._fit_if_due):
                if not self.detection:
                    look(step)

    def _unlearn(self, hit: bool, sequence: int, timeline: TrafficTimeline) -> None:
        self.rise.withdraw(sequence, hit)
        for key, cohort in self.cohorts.items():
            if timeline.having(_trait(key)) & timeline.bit(sequence):
                cohort.withdraw(sequence, hit)

    def _weight(self, step: DetectorStep, least: int) -> int:
        assert self.mix
        self.uncounted += self.mix.expect(step.kinds) / self.baseline if self.baseline else 1
        whole = max(least, int(self.uncounted))
        self.uncounted -= whole
        return whole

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

        def add_hit(rise: Rise, among: int, needed: float) -> Split | None:
            if later := timeline.seen & timeline.since(sequence + 1):
                rate = timeline.rate(self.subject, later & among)
                return rise.insert_hit(sequence, rate, needed, settings)
            return rise.add_hit(sequence, needed, settings)

        found = [(self.rise, add_hit(self.rise, EVERYONE, needed), EVERYONE)]
        for cohort, trait in zip(cohorts, step.versions.values(), strict=True):
            members = timeline.having(trait)
            found.append((cohort, add_hit(cohort, members, needed + _COHORT_SURCHARGE), members))
        if self.hits_to_wait:
            self.hits_to_wait -= 1
            return
        for rise, split, among in found:
            if split and not self.detection:
                self._confirm(rise, split, among, needed, step)

    def _confirm(
        self, rise: Rise, split: Split, among: int, needed: float, step: DetectorStep
    ) -> None:
        """Open a detection, unless a different mix of calls may explain the split."""
        timeline, earlier = step.timeline, ~step.timeline.since(split.began)
        has_history = timeline.rate(self.subject, earlier & among).total >= _BASELINE_FOR_A_COHORT
        baseline, tested = earlier & among if has_history else earlier, ~earlier & among
        strata = self._strata(timeline, earlier, baseline, tested)
        after = timeline.rate(self.subject, tested)
        if among == EVERYONE:
            self.mix = strata.mix
        evidence = _evidence_beyond_mix(strata, after, step)
        if evidence is None or evidence >= needed:
            before = timeline.shown_rate(self.subject, baseline) if strata.mix else split.before
            began = max(split.began, timeline.first)
            self._begin(step, began, before, find_suspects(timeline, self.subject, began))
            return
        self.hits_to_wait = int((needed - evidence) / -log(min(max(self.baseline, 0.001), 0.5)))
        if evidence < _NO_EVIDENCE and after.total >= _FEWEST_TO_DISMISS:
            rise.dismiss()

    def _compare_releases(self, step: DetectorStep) -> None:
        """Releases that have run side by side from the start have no past to rise from."""
        timeline, needed = step.timeline, threshold(step.rarity, self.baseline)
        for release, members, peers in step.arrivals.side_by_side(timeline, step.sequence):
            own, others = timeline.rate(self.subject, members), timeline.rate(self.subject, peers)
            if (
                release not in self.tolerated
                and evidence_of_rise(others, own) >= needed + _COHORT_SURCHARGE
                and own.value >= smallest_rise(others.value, step.settings)
            ):
                strata = self._strata(timeline, ~members, peers, members)
                evidence = _evidence_beyond_mix(strata, own, step)
                if evidence is None or evidence >= needed:
                    began = timeline.earliest(members & timeline.counted[self.subject])
                    blamed = suspect(timeline, self.subject, ("release", release), began)
                    self.mix = strata.mix
                    self._begin(step, began, others, [blamed])
                    return

    def _begin(self, step: DetectorStep, began: int, before: Rate, suspects: list[Suspect]) -> None:
        after = step.timeline.shown_rate(self.subject, step.timeline.since(began))
        self.rise, self.hits_to_wait, self.uncounted = Rise(), 0, 0.0
        self.open(step, began, before, after, *suspects)

    def _look_for_fall(self, step: DetectorStep) -> None:
        falls, rise, timeline = self.falls, self.rise, step.timeline
        if rise.total - rise.hits < falls.hits - _LOOKS_EVERY:  # Its oldest part is forgotten.
            falls.corners = []
        # Or the latest calls, whose failures are not yet certain, would look like an improvement.
        resting = timeline.resting.get(self.subject, 0).bit_count()
        falls.hits, falls.total = rise.total - rise.hits, rise.total + resting
        needed = threshold(step.rarity, self.baseline)
        if split := falls.search(needed, step.settings.model_copy(update={"min_rise": 0})):
            window = timeline.since(split.began)
            strata = self._strata(timeline, ~window, ~window, window)
            after = timeline.rate(self.subject, window)
            evidence = needed
            if strata.mix and after.total:
                usual, size = strata.like_for_like()
                evidence = evidence_over((1 - usual) * size, size, after.misses)
            if evidence >= needed:
                self._adopt(split.after.misses, split.began, timeline)
                return
            self.mix = strata.mix
            if evidence < _NO_EVIDENCE:
                falls.dismiss()
        falls.mark(step.sequence + 1)

    def _adopt(self, baseline: Rate, began: int, timeline: TrafficTimeline) -> None:
        """Take the rate since `began` as normal. A week's rhythm is too slow to learn anew."""
        window, self.adopted_at = timeline.since(began), began
        former = timeline.rate(self.subject, ~window).value
        # A mild fall may be only the first weekend, and then the days before it were usual.
        may_be_rhythm = baseline.value <= former <= times_odds(baseline.value, _MILD)
        has_rhythm = self.mix and self.mix.has_rhythm
        if not may_be_rhythm or (self.mix and not has_rhythm):
            ratio = self._strata(timeline, ~window, window, 0).scale if has_rhythm else None
            timeline.restate_usual(self.subject, began, ratio)
        timeline.counted[self.subject] &= window
        self.rebase(baseline)
        self.mix = self._strata(timeline, EVERYONE, EVERYONE, 0).mix

    def _fit_if_due(self, step: DetectorStep) -> None:
        if self.added >= self.fit_at:
            self.fit_at = self.added + min(self.added // 4, _LONGEST_BETWEEN_FITS)
            # What may be the start of a regression must not be learned as usual.
            doubtful = self.rise.search(_NO_EVIDENCE + 2, step.settings)
            earlier = ~step.timeline.since(doubtful.began) if doubtful else EVERYONE
            self.mix = self._strata(step.timeline, earlier, earlier, 0).mix

    def _strata(self, timeline: TrafficTimeline, usual: int, baseline: int, tested: int) -> Strata:
        sample, shift = timeline.sample(self.subject, usual)
        counted = timeline.counted.get(self.subject, 0)
        ordinary = timeline.usual.get(self.subject, 0) & timeline.since(self.adopted_at)
        ordinary = (baseline & ordinary) << shift
        if self.adopted_at <= timeline.first and baseline == usual:
            ordinary = sample.usual  # The older sample is of the present baseline too.
        return Strata(sample, (baseline & counted) << shift, ordinary, (tested & counted) << shift)


def _evidence_beyond_mix(strata: Strata, after: Rate, step: DetectorStep) -> float | None:
    """None if there is no mix to allow for."""
    if not (strata.mix and after.total):
        return None
    usual, size = strata.like_for_like()
    is_large_enough = after.value >= smallest_rise(usual, step.settings)
    return evidence_over(usual * size, size, after) if is_large_enough else 0


def _trait(key: str) -> tuple[str, str]:
    dimension, _, value = key.partition(":")
    return dimension, value
