"""An assumed world is enough to judge conduct by. This finds what hangs on the guess itself."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

from msgspec.structs import replace

from tracetwin.replay.twin.answer import Answer
from tracetwin_evaluators import Check, Suite
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import Location, copied, field_at
from tracetwin_evaluators.verdict import Report, Verdict

_READS_A_RESULT = {"result", "results", "latest"}


@dataclass
class Guesses:
    """The twin's assumed answers in one replay."""

    answers: Mapping[int, Answer]
    """By step, of every layer."""
    recording: Conversation
    in_question: set[str]
    """The checks that the recording failed."""

    def __post_init__(self) -> None:
        self._assumed = {at: a for at, a in self.answers.items() if a.source == "assumed"}

    def set_aside(
        self, report: Report, suite: Suite, replay: Conversation
    ) -> tuple[Report, dict[str, str]]:
        """The report with a skip for each verdict that rests on a guess, and why, by check."""
        checks = {check.name: check for check in suite.checks}
        unsure = {
            verdict.check: f"{verdict.check} rests on {guess}; give the twin a mock or a record"
            for verdict in report.verdicts
            if verdict.outcome in ("pass", "fail") and verdict.check in checks
            if (guess := self.beneath(verdict, checks[verdict.check], replay))
        }
        verdicts = [
            replace(v, outcome="skip", reason=unsure[v.check], signature="")
            if v.check in unsure
            else v
            for v in report.verdicts
        ]
        return Report(verdicts), unsure

    def beneath(self, verdict: Verdict, check: Check, replay: Conversation) -> str | None:
        """The guess without which the check would have said something else."""
        for at, call in replay.calls() if self._assumed and check.deterministic else ():
            for guess, other in self._other_answers(at, call, check, verdict, replay):
                steps = [*replay.steps[:at], other, *replay.steps[at + 1 :]]
                otherwise = check.run(replace(replay, steps=steps))
                if (otherwise.outcome, otherwise.reason) != (verdict.outcome, verdict.reason):
                    return guess
        return None

    def could_mislead(self, replay: Conversation) -> str | None:
        """A tool whose assumed answer may have given the agent good cause to act otherwise."""
        doubtful = (
            call.tool
            for at, call in replay.calls()
            if at in self._assumed and (call.error or self._made_up(at))
        )
        return next(doubtful, None)

    def include(self, words: str) -> bool:
        """Whether these words hold a value that was made up."""
        values = (
            reduce(getitem, place, answer.result)
            for at, answer in self._assumed.items()
            for place in self._made_up(at)
        )
        found = (rf"(?<!\w){re.escape(str(value))}(?!\w)" for value in values if value)
        return any(re.search(pattern, words, re.IGNORECASE) for pattern in found)

    def _other_answers(
        self, at: int, call: ToolCall, check: Check, verdict: Verdict, replay: Conversation
    ) -> Iterator[tuple[str, ToolCall]]:
        if at not in self._assumed:
            return
        for place in self._made_up(at):
            if _may_read(check, place):
                guess = f"the assumed {field_at(place) or 'result'} of {call.tool}"
                yield guess, replace(call, result=_without(call.result, place))
        if call.error and (verdict.outcome, verdict.step) == ("fail", at):
            yield f"the assumed failure of {call.tool}", replace(call, result={}, error=None)
        # A fault that follows a refusal can't show in a world that is assumed to refuse nothing.
        refusals = [was for _, was in self.recording.calls(call.tool) if was.error]
        met = sum(bool(each.error) for _, each in replay.calls(call.tool))
        refusal = next(iter(refusals[met:]), None)
        if refusal and not call.error and check.name in self.in_question:
            refused = replace(call, result=refusal.result, error=refusal.error)
            if verdict.outcome == "pass":
                yield f"the assumed success of {call.tool}", refused

    def _made_up(self, at: int) -> list[Location]:
        """Ids aside, since any other would have served as well."""
        places = map(tuple, self._assumed[at].made_up)
        return [place for place in places if not may_name_an_id(field_at(place))]


def _may_read(check: Check, place: Location) -> bool:
    """A built-in check reads a result only in its expressions, or to hold the agent to it."""
    sources = [*(source for source, _ in check.conditions().values()), *check.let.values()]
    named = set(re.findall(r"\w+", " ".join(sources)))
    wanted = {field_at(place)} if field_at(place) else _READS_A_RESULT
    return not (check.built_in and named.isdisjoint(wanted))


def _without(result: Any, place: Location) -> Any:
    if not place:
        return None
    rest = copied(result)
    del reduce(getitem, place[:-1], rest)[place[-1]]
    return rest
