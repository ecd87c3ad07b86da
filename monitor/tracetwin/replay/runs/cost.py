"""What a run will cost, reckoned from the recordings before anything is spent."""

from collections.abc import Sequence
from itertools import accumulate

import msgspec

from tracetwin.replay.agents.history import is_callers, response_starts
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.fixes import shares, sharing_groups, split_cases
from tracetwin.replay.runs.proof import baseline_failures_needed, clean_runs_needed
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec

_BYTES_A_TOKEN = 4
_TOKENS_A_RESPONSE = 50
_RESPONSES_A_TURN = 2
"""Of a case with no recording: one that calls a tool, and one that answers."""


class Cost(msgspec.Struct):
    runs: int = 0
    model_calls: int = 0
    tokens: int = 0
    dollars: float = 0
    unpriced_calls: int = 0
    """Those of the model calls that `dollars` leaves out, as their price is not known."""

    def add(self, other: "Cost", times: int = 1) -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name) * times)

    def __str__(self) -> str:
        text = f"{self.runs:,} run{'s' * (self.runs != 1)}, about {self.model_calls:,} model calls"
        if self.tokens:
            text += f", {self.tokens:,} tokens"
        if not self.dollars:
            return f"{text}, at no known price"
        unpriced = f", and {self.unpriced_calls:,} calls at no known price"
        return f"{text}, ${max(self.dollars, 0.01):,.2f}{unpriced if self.unpriced_calls else ''}"


def estimate(cases: Sequence[Case], setup: RunSetup) -> Cost:
    """If every run passes, and a baseline reproduces every fault at once."""
    settings, total = setup.limits, Cost()
    failing, _ = split_cases(cases, setup.focus, setup.reworded)
    runs = dict.fromkeys((case.id for case in cases), settings.repeats or 1)
    for group in sharing_groups(failing, settings):
        if not settings.repeats:
            owed = shares(clean_runs_needed(settings), len(group))
            runs |= {case.id: max(share, 1) for case, share in zip(group, owed, strict=True)}
        if setup.baseline:
            each = settings.repeats or -(-baseline_failures_needed(settings) // len(group))
            for case in group:
                total.add(_one_run(case, setup.baseline, setup), each)
    for case in cases:
        total.add(_one_run(case, setup.agent, setup), runs[case.id])
    return total


def forecast(cost: Cost, setup: RunSetup) -> str:
    if setup.limits.repeats:
        return f"This takes {cost}."
    more = " It takes more where the baseline fails only now and then." if setup.baseline else ""
    return f"If all passes, this takes {cost}.{more}"


def _one_run(case: Case, agent: AgentSpec | None, setup: RunSetup) -> Cost:
    cost, recording = Cost(runs=1), case.conversation
    plays_caller = setup.model and case.caller and "caller" in setup.limits.model_plays
    if recording is None:
        turns = max(len(case.turns), 1)
        cost.add(_calls([0] * turns * (_RESPONSES_A_TURN + bool(plays_caller)), 0))
        return cost
    # Every call of a model is sent all that came before it.
    sizes = (len(msgspec.json.encode(step)) for step in recording.steps)
    sent = [size // _BYTES_A_TOKEN for size in accumulate(sizes, initial=0)]
    prompt = len(msgspec.json.encode(recording.setup)) // _BYTES_A_TOKEN
    own = [prompt + sent[step] + _TOKENS_A_RESPONSE for step in response_starts(recording.steps)]
    other_model = agent.model if agent and agent.model != recording.model else None
    dollars = None if other_model else recording.cost
    if not dollars and setup.agent_model and agent and agent.recorded:
        name = other_model or recording.model
        dollars = setup.agent_model.price(sum(own), _TOKENS_A_RESPONSE * len(own), name)
    cost.add(_calls(own, dollars or 0, recording.tokens))
    if setup.model and plays_caller:
        heard = [sent[-1] + sent[n] for n, step in enumerate(recording.steps) if is_callers(step)]
        cost.add(_calls(heard, setup.model.price(sum(heard), _TOKENS_A_RESPONSE * len(heard))))
    return cost


def _calls(tokens: list[int], dollars: float, measured: int | None = None) -> Cost:
    return Cost(0, len(tokens), measured or sum(tokens), dollars, 0 if dollars else len(tokens))
