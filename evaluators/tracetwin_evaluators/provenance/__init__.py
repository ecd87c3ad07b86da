"""What the agent had been told by each step: by the caller, by tools, and in its prompt.

Each index maps a thing to the first step that held it, and reads only the steps that a question
needs. Most ids are copied letter for letter, so the dearer readings of speech are seldom made.
"""

import math
from collections.abc import Hashable, Iterator
from datetime import time
from functools import cached_property, partial

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Message
from tracetwin_evaluators.dialogue import Dialogue
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.digits import may_say_a_number
from tracetwin_evaluators.language.lexicon import languages, meanings, own_only
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.numerals import numbers, written_numbers
from tracetwin_evaluators.language.scanning import scan
from tracetwin_evaluators.language.spelling import spells
from tracetwin_evaluators.patterns import says
from tracetwin_evaluators.provenance.dates import KnownDates, said_dates
from tracetwin_evaluators.provenance.sources import FirstSteps, Sources
from tracetwin_evaluators.provenance.texts import KnownTexts
from tracetwin_evaluators.provenance.times import KnownTimes

FOREIGN = "the conversation is in a language whose dates and numbers we can't read"
_FOREIGN_FIGURE = r"\d(,\d\d?|[. \x{a0}\x{202f}]\d{3})(\D|$)"


class Provenance:
    """Get it with `context.whole.derived(Provenance)`. `end` is the first step not yet seen."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._sources = sources = Sources(context)
        self._texts, self.today = KnownTexts(sources), sources.today
        self.dates, self.times = KnownDates(sources), KnownTimes(sources)
        self._unanswered = next((i for i, call in sources.calls if not call.answered), math.inf)

    def doubt(self, answer: bool | None, end: int) -> str:
        """Why an answer other than true may not mean that the agent made the thing up."""
        if answer is None:
            return "a date or a time was given that the trace is not enough to work out"
        if self.is_foreign() or any(self.is_foreign(i) for i, _ in self._sources.caller if i < end):
            return FOREIGN
        if self._unanswered < end:
            return "an earlier call has no recorded outcome, and may have supplied it"
        return ""

    def is_foreign(self, step: int | None = None) -> bool:
        """Whether the conversation, or one message, is in words that the readers don't know."""
        steps, language = self._context.steps, self._context.language
        said = steps if step is None else [steps[step]]
        texts = (each.content for each in said if type(each) is Message)
        if not language:
            # The reader also names no language where there is little but ids and figures.
            words = (w.text for text in texts for w in scan(text, "") if "word" in w.senses)
            return any(len(word) > 1 and word not in meanings("letters") for word in words)
        if step is not None:
            language = self._context.reader.language_of_message(next(texts), language)
        is_taught = language == self._context.language and own_only(self._sources.language)
        return not is_taught and language not in languages()

    def has_text(self, text: str, end: int) -> bool:
        return self._texts.has(text, end)

    def has_number(self, number: float, end: int) -> bool:
        number = abs(number)
        return (
            self._numbers.has(number, end)
            or self._sources.in_setup(written_numbers, number)
            or self._sources.spoken_numbers.has(number, end)
        )

    def was_agreed(self, value: float | Day | time, end: int) -> bool:
        """Whether the agent had put a number, a date or a time to the caller, who then replied."""
        values = [value, value._replace(year=0)] if isinstance(value, Day) else [value]
        return any(self._proposals.has(each, end) for each in values)

    def was_mentioned(self, value: str | float, end: int) -> bool:
        """Whether the caller or the agent had said an id or a number aloud."""
        if isinstance(value, str):
            return self._texts.was_said(value, end)
        number = abs(value)
        if self._message_numbers.has(number, end):
            return True
        # Most number words in a reply are small, so a large number seldom needs them read.
        return self._context.derived(_numbers_said, 10 * (number >= 10)).has(number, end)

    @cached_property
    def _numbers(self) -> FirstSteps:
        return FirstSteps(self._sources.returned + self._sources.caller, written_numbers)

    @cached_property
    def _message_numbers(self) -> FirstSteps:
        return FirstSteps(self._sources.caller + self._sources.agent, written_numbers)

    @cached_property
    def _proposals(self) -> FirstSteps:
        """By the step of the caller's reply."""
        turns = Dialogue.of(self._context).turns
        return FirstSteps(((turn.step, turn.asked) for turn in turns), self._proposed_in)

    def _proposed_in(self, steps: tuple[int, ...]) -> Iterator[Hashable]:
        language = self._sources.language
        for step in steps:
            message = self._context.steps[step]
            assert type(message) is Message
            yield from numbers(message.content)
            offered = read_values(message.content, None, language)
            yield from (each for m in offered if m.kind == "time" for each in m.readings)
            for today in self.today(step) or [None]:
                yield from said_dates(message.content, today, language)


def _numbers_said(context: Context, at_least: int) -> FirstSteps:
    said = ((index, message.content) for index, message in context.messages())
    return FirstSteps(said, partial(_numbers_in_words, at_least))


def _numbers_in_words(at_least: int, message: str) -> Iterator[float]:
    def is_worth_reading(text: str) -> bool:
        return may_say_a_number(text, at_least) or says(_FOREIGN_FIGURE, text) or spells(text)

    for line in filter(is_worth_reading, message.splitlines() if is_worth_reading(message) else ()):
        yield from numbers(line)
