"""Seeded trouble: errors, timeouts and messy data."""

import random
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from tracetwin.replay.twin.answer import Answer, failure
from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.settings import Fault
from tracetwin_evaluators.values import copied, rewritten, walk

_MESSAGES = {
    "error": "Error: the service is unavailable (HTTP 503)",
    "timeout": "Error: the request timed out",
}
_MESSY_SHARE = 0.2


class InjectedFault(NamedTuple):
    fault: Fault
    generator: random.Random

    @property
    def reaches_the_tool(self) -> bool:
        return self.fault.kind == "messy" or self.fault.applied

    def failure(self) -> Answer:
        return failure(self.fault.message or _MESSAGES[self.fault.kind], "fault")

    def spoil(self, answer: Answer) -> Answer:
        """What the agent gets in place of the tool's answer."""
        if self.fault.kind != "messy":
            return self.failure()
        if answer.error is not None:
            return answer
        result = copied(answer.result)
        places = [(at, value) for at, value in walk(result) if value is not None]
        if not places:
            return answer
        chosen = self.generator.sample(places, max(1, round(len(places) * _MESSY_SHARE)))
        messes = {at: self.generator.choice(_messes(value)) for at, value in chosen}
        return Answer(
            rewritten(result, messes.get),
            "assumed" if answer.source == "assumed" else "fault",
            note=f"a messy copy of the {answer.source} answer",
            made_up=answer.made_up,
        )


def _messes(value: Any) -> list[Any]:
    """The ways in which real backends garble a value."""
    if isinstance(value, str):
        spellings = (None, "", "N/A", f" {value}  ", value.upper(), value.lower())
        return [spelling for spelling in spellings if spelling != value]
    return [None, str(value).lower()]


class Faults:
    def __init__(self, faults: Sequence[Fault], seed: int) -> None:
        self._faults, self._seed = faults, seed
        self._attempts: Counter[Hashable] = Counter()
        self._strikes: Counter[int] = Counter()

    def inject(self, call: Call) -> InjectedFault | None:
        self._attempts[call.key] += 1
        for index, fault in enumerate(self._faults):
            if fault.tool in (None, call.tool) and call.has(fault.args):
                # Seeded by the call, so that the order of parallel calls makes no difference.
                seed = f"{self._seed}:{index}:{call.key}:{self._attempts[call.key]}"
                generator = random.Random(seed)
                if self._strikes[index] != fault.times and generator.random() < fault.rate:
                    self._strikes[index] += 1
                    return InjectedFault(fault, generator)
        return None
