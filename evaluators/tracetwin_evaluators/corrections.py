"""Finds the example that would have kept a check from failing a conversation wrongly.

Each sentence near the failure is read differently in turn, and the check is run again. So a check
needn't say how it decided, and no line is offered that would change nothing.
"""

from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from tracetwin_evaluators.check import Check
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act, LabelledSentence, Role, Sentence, SentenceReader
from tracetwin_evaluators.language.acts.features import tokens
from tracetwin_evaluators.language.acts.labels import ACTS_OF, with_broader
from tracetwin_evaluators.language.own_examples import as_line, heading
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.verdict import Outcome, Verdict

_MESSAGES_BACK = 4
_MOST_SENTENCES = 40
_MOST_OFFERED = 2
_LONGEST_SENTENCE = 1000
_QUOTED_LENGTH = 30
_EITHER_SPEAKER = Act.ASKS_FACT | Act.CLOSES
"""So general that they are seldom what a reviewer missed."""


class Correction(Struct):
    step: int
    sentence: str
    read_as: str
    """The heading that says how the sentence was read."""
    language: str
    lines: str
    """Another heading and the sentence, to add to that language's file of examples."""
    outcome: Outcome
    """The check's, once the lines are added."""


def corrections(check: Check, conversation: Conversation) -> list[Correction]:
    """Alternatives, the likeliest first. There are none unless a sentence's reading decided."""
    if not (check.reads_acts and check.built_in):
        return []
    verdict = check.run(conversation)
    if verdict.outcome != "fail":
        return []
    context = Context(conversation, examples=check.own_examples)
    suspects = islice(_suspects(context, verdict), _MOST_SENTENCES)
    found = (_correction(check, conversation, *suspect) for suspect in suspects)
    return list(islice(filter(None, found), _MOST_OFFERED))


def _correction(
    check: Check, conversation: Conversation, step: int, role: Role, language: str, said: Sentence
) -> Correction | None:
    def outcome_by(reader: SentenceReader) -> Outcome:
        context = Context(conversation, declared=check.declared)
        context.reader = reader
        return check.verdict(context).outcome

    outcomes = {
        acts: outcome_by(
            check.own_examples.reader.relabelled(LabelledSentence(role, said.text, acts))
        )
        for acts in _other_readings(said, role, check.reads_acts)
    }
    cures = [acts for acts, outcome in outcomes.items() if outcome == "pass"]
    # Almost any far-fetched reading leaves a check in doubt, which doesn't make it the right one.
    cures += [a for a, outcome in outcomes.items() if outcome == "skip" and a in said.possible]
    if not cures:
        return None
    lines = f"{heading(role, cures[0])}\n{as_line(said.text)}\n"
    # An example also shifts how other sentences are read, so a real fit has the last word.
    outcome = outcome_by(check.own_examples.extended(language, lines).new_reader())
    offer = Correction(step, said.text, heading(role, said.acts), language, lines, outcome)
    return offer if outcome in ("pass", "skip") else None


def _suspects(context: Context, verdict: Verdict) -> Iterator[tuple[int, Role, str, Sentence]]:
    """What the reason quotes, then the rest of the messages that it names, then those around."""
    messages, at = dict(context.messages()), verdict.step or 0
    before = [step for step in reversed(messages) if step < at][:_MESSAGES_BACK]
    after = [step for step in messages if step > at][:1]
    found: dict[object, tuple[int, Role, str, Sentence]] = {}
    for step in (at, *sorted(verdict.evidence, reverse=True), *before, *after):
        if message := messages.get(step):
            reading = context.reader.read(plain(message.content), message.role, context.language)
            for said in reading.sentences if reading.language else ():
                if len(said.text) < _LONGEST_SENTENCE and (words := tokens(said.text)):
                    suspect = (step, message.role, reading.language, said)
                    found.setdefault((message.role, words), suspect)
    yield from sorted(
        found.values(), key=lambda s: s[3].text[:_QUOTED_LENGTH] not in verdict.reason
    )


def _other_readings(said: Sentence, role: Role, asked_about: Act) -> list[Act]:
    """With an act fewer, with one in place of those that are asked about, and with one more."""
    besides = Act(sum(act for act in said.acts if not with_broader(act) & asked_about))
    absent = [act for act in ACTS_OF[role] if act in asked_about & ~said.acts]
    absent.sort(key=lambda act: (act not in said.possible, act in _EITHER_SPEAKER))
    fewer = [
        Act(sum(each for each in said.acts if act not in with_broader(each)))
        for act in said.acts & asked_about
    ]
    others = [with_broader(kept | act) for act in absent for kept in (besides, said.acts)]
    return list(dict.fromkeys([*fewer, *others, besides]))
