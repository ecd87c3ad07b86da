"""What a run will cost, reckoned from the recordings before anything is spent."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from tracetwin.replay.agents.history import end_of_turn, is_callers, response_starts
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.fixes import shares, sharing_groups, split_cases
from tracetwin.replay.runs.proof import (
    baseline_failures_needed,
    clean_runs_needed,
    runs_of_a_guard,
    samples_a_step,
)
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin_evaluators.conversation import Conversation

if TYPE_CHECKING:
    from tracetwin.models.model import Model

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
    each_guard = (settings.repeats or 1) if setup.reworded else runs_of_a_guard(settings)
    runs = dict.fromkeys((case.id for case in cases), each_guard)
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


def estimate_pinned(case: Case, steps: Sequence[int], setup: RunSetup) -> Cost:
    """If every one of the steps is tried, and shows the fault in its first samples."""
    assert case.conversation is not None
    total, recording = Cost(), case.conversation
    for step in steps:
        turn = range(step, end_of_turn(recording.steps, step))
        sample = _agents_calls(recording, setup.agent, setup.agent_model, turn)
        total.add(replace(sample, runs=1), samples_a_step(setup.limits))
    return total


def estimate_recorded(
    recording: Conversation, has_failed: bool, settings: ReplaySettings, has_model: bool
) -> Cost:
    """For a page, which can't wait for litellm's prices: one case, at what its trace cost."""
    run = _agents_calls(recording, None, None, range(len(recording.steps)))
    if has_model and "caller" in settings.model_plays:
        run.add(_calls(recording.user_turns, 0, 0))
    total = Cost()
    runs = settings.repeats or (clean_runs_needed if has_failed else runs_of_a_guard)(settings)
    total.add(replace(run, runs=1), runs)
    return total


def _one_run(case: Case, agent: AgentSpec | None, setup: RunSetup) -> Cost:
    cost, recording = Cost(runs=1), case.conversation
    plays_caller = setup.model and case.caller and "caller" in setup.limits.model_plays
    if recording is None:
        calls = max(len(case.turns), 1) * (_RESPONSES_A_TURN + bool(plays_caller))
        return Cost(runs=1, model_calls=calls, unpriced_calls=calls)
    cost.add(_agents_calls(recording, agent, setup.agent_model, range(len(recording.steps))))
    if setup.model and plays_caller:
        sent = _tokens_before(recording)  # It is given the recording, and the call so far.
        heard = [sent[-1] + sent[n] for n, step in enumerate(recording.steps) if is_callers(step)]
        dollars = setup.model.price(sum(heard), _TOKENS_A_RESPONSE * len(heard))
        cost.add(_calls(len(heard), sum(heard), dollars))
    return cost


def _agents_calls(
    recording: Conversation, agent: AgentSpec | None, model: "Model | None", steps: range
) -> Cost:
    """For the responses among these steps, as their share of what the recording cost."""
    prompt = len(msgspec.json.encode(recording.setup)) // _BYTES_A_TOKEN + _TOKENS_A_RESPONSE
    sent = _tokens_before(recording)
    responses = {step: prompt + sent[step] for step in response_starts(recording.steps)}
    own = [tokens for step, tokens in responses.items() if step in steps]
    share = sum(own) / max(sum(responses.values()), 1)
    tokens = round((recording.tokens or 0) * share) or sum(own)
    other_model = agent.model if agent and agent.model != recording.model else None
    dollars = 0 if other_model else (recording.cost or 0) * share
    if not dollars and model and agent and agent.recorded:
        name = other_model or recording.model
        dollars = model.price(tokens, _TOKENS_A_RESPONSE * len(own), name)
    return _calls(len(own), tokens, dollars)


def _tokens_before(recording: Conversation) -> list[int]:
    """By step, since every call of a model is sent all that came before it."""
    sizes = (len(msgspec.json.encode(step)) for step in recording.steps)
    return [size // _BYTES_A_TOKEN for size in accumulate(sizes, initial=0)]


def _calls(calls: int, tokens: int, dollars: float) -> Cost:
    return Cost(0, calls, tokens, dollars, unpriced_calls=0 if dollars else calls)
