"""Runs the daemon's detector over conversations that have already happened."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from tracetwin.regression.detector import Detector
from tracetwin.regression.incidents import CHECK_KINDS, Detection
from tracetwin.regression.observation import Observation
from tracetwin.regression.settings import DetectionSettings
from tracetwin_evaluators.audit import Audit
from tracetwin_evaluators.context import TextModel
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.suite import Suite


class Backtest(Struct):
    conversations: list[tuple[str, datetime | None]]
    """Ids and times in the order observed: a detection's sequence numbers count these from 1."""
    detections: list[Detection]
    per_month: float
    """The volume that the false-alarm budget was set for."""
    shadows: set[str]
    audit: Audit
    """A check that never applied opened no incident, and that must not reassure anybody."""

    def is_shadow(self, detection: Detection) -> bool:
        return detection.kind in CHECK_KINDS and detection.subject in self.shadows

    def by_subject(self) -> list[list[Detection]]:
        """The detections of each check or tool together, those that opened first in front."""
        grouped: dict[tuple[bool, str], list[Detection]] = {}
        for detection in self.detections:
            grouped.setdefault((detection.kind in CHECK_KINDS, detection.subject), []).append(
                detection
            )
        return list(grouped.values())


def run_backtest(
    conversations: Iterable[Conversation],
    suite: Suite,
    settings: DetectionSettings,
    model: TextModel | None = None,
) -> Backtest:
    """Conversations are taken in order of their end, as the daemon takes them."""
    shared: dict[object, Any] = {}
    audit, observed, latest = Audit(suite), [], float("-inf")
    for conversation in conversations:
        report = suite.run(conversation, model)
        audit.add(conversation, report)
        observation = Observation.of(
            conversation, report, settings, suite.language_of(conversation)
        )
        # Most are alike, and all must be held until they are sorted.
        observation.outcomes = shared.setdefault(observation.outcomes, observation.outcomes)
        observation.traits = shared.setdefault(observation.traits, observation.traits)
        # One with no time keeps its place behind the one before it.
        latest = observation.at.timestamp() if observation.at else latest
        observed.append((latest, conversation.id, observation))
    observed.sort(key=lambda one: one[0])

    detector, detections = Detector(), []
    for check in suite.checks:
        detector.watch_check(check)
    for sequence, (_, _, observation) in enumerate(observed, 1):
        changed = detector.observe(sequence, observation, settings)
        detections += [detection for detection in changed if detection.opened == sequence]
    order = [(name, observation.at) for _, name, observation in observed]
    shadows = {check.name for check in suite.checks if check.shadow}
    return Backtest(order, detections, detector.volume.per_month, shadows, audit)
