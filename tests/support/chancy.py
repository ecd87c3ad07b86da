"""Agents that are only a fault rate, for the rules on how often to run and what that proves."""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass, field

from tracetwin.replay.cases.case import Case, Failure
from tracetwin.replay.runs.results import Attempt
from tracetwin.replay.runs.runner import decide_cases
from tracetwin.replay.runs.series import Arms
from tracetwin.replay.settings import ReplaySettings
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report, Verdict

CHECK = "the-check"


def failing(count=1, check=CHECK, signature=""):
    failures = [Failure(check=check, signature=signature)]
    return [
        Case(id=f"{check}{signature}-{n}", trigger="go", failures=failures) for n in range(count)
    ]


def guards(count=1):
    return [Case(id=f"guard-{n}", trigger="go") for n in range(count)]


def attempt(outcome, seed=0, check=CHECK, completion="caller_ended"):
    verdict = {"passed": "pass", "failed": "fail", "inconclusive": "skip"}[outcome]
    return Attempt(
        outcome=outcome,
        reason="" if outcome == "passed" else f"{check}: {outcome}",
        completion=completion,
        conversation=Conversation("", []),
        report=Report([Verdict(check, "Some", "1", verdict)]),
        seed=seed,
    )


@dataclass
class Chancy:
    """`rate` is a share, or a function of the case's id and the run's number that gives one."""

    rate: object
    seed: object = 0
    check: str = CHECK
    runs: Counter = field(default_factory=Counter)

    def __post_init__(self):
        self._chance = random.Random(self.seed)

    async def __call__(self, case, number):
        self.runs[case.id] += 1
        rate = self.rate(case.id, number) if callable(self.rate) else self.rate
        if isinstance(rate, Attempt):
            rate.seed = number
            return rate
        return attempt("failed" if self._chance.random() < rate else "passed", number, self.check)


async def deciding(cases, agent, baseline=None, focus=None, **settings):
    results = []
    arms = Arms(agent, baseline, ReplaySettings(**settings), focus)
    await decide_cases(cases, arms, results.append)
    order = [case.id for case in cases]
    return sorted(results, key=lambda result: order.index(result.case))


def decide(*arguments, **settings):
    return asyncio.run(deciding(*arguments, **settings))
