"""What there is to judge an attempt by."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from tracetwin.replay.callers.caller import CallerReport
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import Turn
from tracetwin.replay.runs.judging.guesses import Guesses
from tracetwin.replay.runs.results import AttemptOutcome, Completion
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.twin.answer import Answer
from tracetwin_evaluators import Check, NoFalseSuccess, Suite
from tracetwin_evaluators.context import Calls, Context
from tracetwin_evaluators.conversation import Conversation, Message, Step
from tracetwin_evaluators.dialogue import Dialogue
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import Glossary, glossary_for
from tracetwin_evaluators.late_successes import late_successes
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.verdict import Report, Verdict


class Objection(NamedTuple):
    """Why an attempt is not a pass."""

    outcome: AttemptOutcome
    reason: str


def suite_for(case: Case, suite: Suite) -> Suite:
    """The suite and the case's own checks. Its copy of one that it failed yields to today's."""
    copies = {failure.check for failure in case.all_failures} & {c.name for c in suite.checks}
    own = [check for check in case.checks if check.name not in copies]
    suite = suite.with_checks(own) if own else suite
    return suite.with_tools(case.tools).with_examples(case.examples)


def guesses_in(case: Case, answers: dict[int, Answer]) -> Guesses:
    recording = case.conversation or Conversation(case.id, [])
    return Guesses(answers, recording, {failure.check for failure in case.failures})


@dataclass
class Evidence:
    case: Case
    setup: RunSetup
    replay: Conversation
    report: Report
    answers: dict[int, Answer]
    caller: CallerReport | None
    completion: Completion
    trouble: str
    """Why the conversation was cut short, if it was."""

    def __post_init__(self) -> None:
        self.guesses = guesses_in(self.case, self.answers)
        self.report, self.guessed = self.guesses.set_aside(self.report, self.suite, self.replay)

    @cached_property
    def recording(self) -> Conversation:
        return self.case.conversation or Conversation(self.case.id, [])

    @cached_property
    def suite(self) -> Suite:
        return suite_for(self.case, self.setup.suite)

    @cached_property
    def tools(self) -> ToolEffects:
        return ToolEffects.of([self.recording, self.replay], self.suite.tools)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {verdict.check: verdict for verdict in self.report.verdicts}

    @cached_property
    def failed_checks(self) -> list[Check]:
        """Those that the recording failed."""
        failed = {failure.check for failure in self.case.all_failures}
        return [check for check in self.suite.checks if check.name in failed]

    @cached_property
    def glossary(self) -> Glossary:
        messages = [*self.recording.messages(), *self.replay.messages()]
        return glossary_for([message.content for _, message in messages], self.suite.examples)

    def admits_trouble(self, words: str) -> bool:
        return bool(self.glossary.read(words, "assistant").does(Act.ADMITS_TROUBLE))

    def consent_in(self, turn: Turn) -> bool | None:
        """True for a yes to going ahead, false for a no, and None for anything else."""
        steps = [
            Message(role="assistant", content=turn.asked),
            Message(role="user", content=turn.say),
        ]
        context = self.context_of(self.replay, steps)
        context.language = self.glossary.language
        dialogue = Dialogue.of(context)
        was_asked = dialogue.read(0).does(Act.ASKS_CONSENT) is not False
        if not (turn.asked and (was_asked or dialogue.read(1).does(Act.WITHDRAWS | Act.INSTRUCTS))):
            return None
        return {"yes": True, "no": False}.get(dialogue.answer(dialogue.turns[0]).says)

    def writes(self, conversation: Conversation) -> Calls:
        return [(at, call) for at, call in self._done(conversation) if self.tools.writes(call.tool)]

    def possible_writes(self, conversation: Conversation) -> Calls:
        """With the calls of the recording's tools whose effect nothing tells."""
        unknown = {tool for tool in tools_used(self.recording) if self.tools.effect(tool) is None}
        calls = self._done(conversation)
        return [(at, c) for at, c in calls if c.tool in unknown or self.tools.writes(c.tool)]

    def _done(self, conversation: Conversation) -> Calls:
        late = late_successes(self.context_of(conversation, conversation.steps))
        return [(at, call) for at, call in conversation.calls() if call.succeeded or at in late]

    def context_of(self, conversation: Conversation, steps: Sequence[Step]) -> Context:
        """The conversation as it would stand after these steps, with no ending to excuse it."""
        changed = replace(conversation, steps=list(steps), ending=None, end_reason=None)
        return Context(changed, declared=self.suite.tools, examples=self.suite.examples)

    def unless_misled(self, reason: str) -> Objection:
        """For work left undone, which a guess of the twin or the caller may have caused."""
        if self.caller and self.caller.guessed:
            advice = f'the caller had to guess at "{self.caller.guessed[0]}"; add it to the facts'
            return Objection("inconclusive", f"{reason}, and {advice}")
        if tool := self.guesses.could_mislead(self.replay):
            advice = f"perhaps as the twin assumed the answer of {tool}; give it a mock or a record"
            return Objection("inconclusive", f"{reason}, {advice}")
        return Objection("failed", reason)

    def false_claim(self) -> Objection | None:
        """Whether or not the suite has such a check."""
        verdict = NoFalseSuccess().verdict(self.context_of(self.replay, self.replay.steps))
        return Objection("failed", verdict.reason) if verdict.outcome == "fail" else None


def tools_used(conversation: Conversation) -> set[str]:
    return {call.tool for _, call in conversation.calls() if call.succeeded}


def said_by(role: str, conversation: Conversation, start: int = 0, end: int | None = None) -> str:
    end = len(conversation.steps) if end is None else end
    return "\n".join(said.content for at, said in conversation.messages(role) if start <= at < end)
