"""The samples of other conversations' tool calls that exported cases carry, masked like them."""

from collections.abc import Iterable
from typing import Any

import msgspec

from tracetwin.replay.cases.case import Case
from tracetwin.replay.twin.samples import Excerpt, SampleCollector
from tracetwin.services.cases.masks import Masks
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.tools.effects import Declarations


def collected(traffic: Iterable[Conversation], declared: Declarations) -> SampleCollector:
    collector = SampleCollector(declared)
    for conversation in traffic:
        collector.add(conversation)
    return collector


class MaskedSamples:
    def __init__(self, collector: SampleCollector, masks: Masks) -> None:
        # They are other callers' calls, so a request for the real data does not extend to them.
        self._collector, self._masks = collector, msgspec.structs.replace(masks, pseudonyms=True)
        self._masked: dict[Excerpt, dict[str, Any] | None] = {}

    def added_to(self, data: dict[str, Any], case: Case) -> dict[str, Any]:
        """The data of a case's file, with samples of what its own recording doesn't show."""
        samples: list[dict[str, Any]] = []
        for excerpts in self._collector.lacking_in(case.conversation):
            sample = next(filter(None, map(self._mask, excerpts)), None)
            if sample and sample not in samples:
                samples.append(sample)
        return data | {"samples": samples} if samples else data

    def _mask(self, excerpt: Excerpt) -> dict[str, Any] | None:
        """None where something would be left. All of its conversation shows what is personal."""
        if excerpt not in self._masked:
            mask, sample = self._masks.new(), excerpt.sample
            mask.learn(msgspec.to_builtins(excerpt.conversation))
            plain = sample.model_dump(mode="json", exclude_defaults=True)
            calls = mask.replace(plain["calls"], learn=False)
            self._masked[excerpt] = None if mask.leftover(calls) else plain | {"calls": calls}
        return self._masked[excerpt]
