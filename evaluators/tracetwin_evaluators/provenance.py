"""What the agent had been told by each step: by the caller, by tools, and in its prompt.

Each index maps a thing to the first step that held it, and is built only when a question needs
it. Most ids are copied letter for letter, so the dearer readings of speech are seldom built.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from functools import cache, cached_property, lru_cache

import msgspec

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Message
from tracetwin_evaluators.language.calendar import Day, absolute_dates
from tracetwin_evaluators.language.clock import stated_time
from tracetwin_evaluators.language.digits import may_say_a_number
from tracetwin_evaluators.language.fields import minutes_in, values_in, values_of
from tracetwin_evaluators.language.grammar import passage
from tracetwin_evaluators.language.lexicon import has_a_word_of, languages
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.numerals import numbers, written_numbers
from tracetwin_evaluators.language.relative_dates import SHIFTS, shifts
from tracetwin_evaluators.language.scanning import scan
from tracetwin_evaluators.language.spelling import Spelling, spells, squashed, tokens
from tracetwin_evaluators.language.times import lengths_of_time
from tracetwin_evaluators.patterns import says
from tracetwin_evaluators.values import leaves

FOREIGN = "the conversation is in a language whose dates and numbers we can't read"

_BEFORE_THE_START = -1
# Traces are in UTC, and the caller's "today" is not.
_TIME_ZONES = (timedelta(hours=-10), timedelta(hours=12))
_WORDS_CARRIED_OVER = 16
_A_DAY = 24 * 60
_ROUGHLY = "roughly"
_LENGTHS_KEPT = 24
_FEW_WORDS = 3
_QUOTED_DATE = re.compile(r'"(\d{4}-\d\d-\d\d)')
_FOREIGN_FIGURE = r"\d(,\d\d?|[. \x{a0}\x{202f}]\d{3})(\D|$)"
_PIECE = re.compile(r"\d+|[^\W\d_]+")

_Extract = Callable[[str], Iterable[Hashable]]


class _Index:
    def __init__(self, found: Iterable[tuple[int, Iterable[Hashable]]]) -> None:
        self._first: dict[Hashable, int] = {}
        for step, things in sorted(found, key=lambda entry: -entry[0]):
            self._first.update(dict.fromkeys(things, step))

    def has(self, thing: Hashable, end: int) -> bool:
        return self._first.get(thing, end) < end


class _Spellings:
    def __init__(self, texts: Iterable[tuple[int, str]], language: str) -> None:
        spellings = [(step, Spelling(text, language)) for step, text in texts]
        self._first = cache(
            lambda word: next((i for i, each in spellings if word in each), math.inf)
        )

    def has(self, word: str, end: int) -> bool:
        return self._first(word) < end


class Provenance:
    """Get it with `context.whole.derived(Provenance)`. `end` is the first step not yet seen."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._conversation = conversation = context.conversation
        self._caller = [(index, said.content) for index, said in context.messages("user")]
        self._agent = [(index, said.content) for index, said in context.messages("assistant")]
        self._calls = context.calls()
        self._setup = [prompt.text for prompt in conversation.setup.prompts]
        if conversation.setup.tools:
            self._setup.append(_as_text(conversation.setup.tools))
        self._unanswered = next((i for i, call in self._calls if not call.answered), math.inf)

    def doubt(self, answer: bool | None, end: int) -> str:
        """Why an answer other than true may not mean that the agent made the thing up."""
        if answer is None:
            return "a date or a time was given that the trace is not enough to work out"
        if self.is_foreign() or any(self.is_foreign(i) for i, _ in self._caller if i < end):
            return FOREIGN
        if self._unanswered < end:
            return "an earlier call has no recorded outcome, and may have supplied it"
        return ""

    def has_text(self, text: str, end: int) -> bool:
        """Whether an id, or every word of a longer text, had been said or returned."""
        words = tokens(text)
        return (
            all(self._tokens.has(word, end) for word in words)
            or all(self._has_word(word, end) for word in words)
            or self._has_word(squashed(text), end)
            or self._was_completed(text, end)
        )

    def has_number(self, number: float, end: int) -> bool:
        number = abs(number)
        return (
            self._numbers.has(number, end)
            or self._in_setup(written_numbers, number)
            or self._spoken_numbers.has(number, end)
        )

    def has_date(self, day: Day, end: int) -> bool | None:
        """None where the caller gave a vague date, or a relative one and there is no clock."""
        years = [day.year] if day.year else [today.year for today in self.today(end)]
        if any(self._tokens.has(f"{year}{day.month:02}{day.day:02}", end) for year in years):
            return True
        if answer := self._has_unshifted_date(day, end):
            return True
        return self.is_a_shifted_date(day, end) or answer

    def is_a_shifted_date(self, day: Day, end: int) -> bool:
        """Whether the caller moved a known date to it: "two days later"."""
        moves = (shift for shift in SHIFTS if self._shifts.has(shift, end))
        return any(self._has_unshifted_date(day.shifted(-shift), end) for shift in moves)

    def has_time(self, moment: time, end: int) -> bool | None:
        """None where it may be a known one in another zone, or lie in a span that was given."""
        minutes = _minutes(moment)
        if self._times.has(minutes, end) or self._in_setup(_times, minutes):
            return True
        if self.is_a_shifted_time(moment, end + 1):
            return True
        return (
            None if any(self._times.has(key, end) for key in (_ROUGHLY, (minutes % 15,))) else False
        )

    def is_a_shifted_time(self, moment: time, end: int) -> bool:
        """Whether it is a known time and a known length of time apart, as an end is."""
        return any(
            self._times.has((_minutes(moment) + sign * length) % _A_DAY, end)
            for step, length in self._lengths[: bisect_left(self._lengths, (end,))][-_LENGTHS_KEPT:]
            for sign in (-1, 1)
        )

    def is_foreign(self, step: int | None = None) -> bool:
        """Whether the conversation, or one message, is in words that the readers don't know."""
        steps = self._conversation.steps
        said = [
            each for each in (steps if step is None else [steps[step]]) if type(each) is Message
        ]
        language = self._context.language
        if step is not None and language:
            language = self._context.reader.language_of_message(said[0].content, language)
        if language:
            return language not in languages()
        reader = self._context.reader
        for message in said:
            # A close relative shares many listed words, but a message fits none of our languages.
            if not any(reader.language_of_message(message.content, c) for c in reader.languages):
                return True
        # The reader also names no language where there are too few words to tell.
        words = [word for message in said for word in scan(message.content, "")]
        unknown = sum("word" in word.senses and len(word.text) > 1 for word in words)
        return unknown > sum("language" in word.senses for word in words) + _FEW_WORDS

    def _has_unshifted_date(self, day: Day, end: int) -> bool | None:
        yearless, said = day._replace(year=0), self._spoken_dates
        wanted = day if day.year else (day.month, day.day)
        if said.has(wanted, end) or self._in_setup(_dates, wanted):
            return True
        if self._returned_dates.has(wanted, end) or self._returned_dates.has(yearless, end):
            return True
        if self.today(end):
            if said.has(yearless, end) and self._spoken_numbers.has(day.year, end):
                return True
            return None if said.has(Day(), end) else False
        weekday = 0
        with suppress(ValueError):
            weekday = date(*day[:3]).isoweekday()
        partly = [yearless, Day(day=day.day), *([Day(weekday=weekday)] if weekday else [])]
        if any(said.has(part, end) for part in partly):
            return True
        relative = [Day()] if weekday else [Day(weekday=each) for each in range(8)]
        return None if any(said.has(part, end) for part in relative) else False

    def is_about_now(self, day: Day, step: int) -> bool:
        """Whether it is yesterday, today or tomorrow, which any agent with a clock knows."""
        near = [Day.of(today + timedelta(n)) for today in self.today(step) for n in (-1, 0, 1)]
        return any(day in (each, each._replace(year=0)) for each in near)

    def was_agreed(self, value: float | Day | time, end: int) -> bool:
        """Whether the agent had put a number, a date or a time to the caller, who then replied."""
        values = [value, value._replace(year=0)] if isinstance(value, Day) else [value]
        return any(self._proposals.has(each, end) for each in values)

    def was_mentioned(self, value: str | float, end: int) -> bool:
        """Whether the caller or the agent had said an id or a number aloud."""
        if isinstance(value, str):
            if all(self._message_tokens.has(word, end) for word in tokens(value)):
                return True
            word = squashed(value)
            return self._spelt.has(word, end) or self._spelt_by_the_agent.has(word, end)
        number = abs(value)
        if self._message_numbers.has(number, end):
            return True
        # Most number words in a reply are small, so a large number seldom needs them read.
        return self._context.derived(_numbers_said, 10 * (number >= 10)).has(number, end)

    def _has_word(self, word: str, end: int) -> bool:
        return (
            self._tokens.has(word, end)
            or self._in_setup(tokens, word)
            or self._spelt.has(word, end)
            or self._parts_of_results.has(word, end)
        )

    def _was_completed(self, text: str, end: int) -> bool:
        """Whether the caller gave an id's number, and the agent put the usual prefix on it."""
        pieces = _pieces(text)
        digits = re.findall(r"\d+", text)
        if digits == pieces and (forms := _dialled_as("".join(digits), text.startswith("+"))):
            return any(self._has_word(form, end) for form in forms)
        return (
            len(digits) == 1
            and len(digits[0]) >= 3
            and self._spelt.has(digits[0], end)
            and all(self._in_setup(_pieces, p) or self._has_word(p, end) for p in pieces)
        )

    def _in_setup(self, read: _Extract, thing: Hashable) -> bool:
        return any(thing in _read_once(read, text) for text in self._setup)

    def today(self, step: int) -> set[date]:
        """What the caller's date may be: the prompt's, or else the trace's in any zone."""
        if self._stated_today:
            return {self._stated_today}
        steps = self._conversation.steps
        now = (step < len(steps) and steps[step].started_at) or self._conversation.started_at
        return {(now + offset).date() for offset in _TIME_ZONES} if now else set()

    @cached_property
    def _stated_today(self) -> date | None:
        return stated_time(self._conversation.setup.prompts).day

    @cached_property
    def _returned(self) -> list[tuple[int, str]]:
        conversation = self._conversation
        given = [conversation.metadata, conversation.user_id, conversation.session_id]
        texts = [(_BEFORE_THE_START, _as_text(given))]
        for index, call in self._calls:
            arguments = _as_text(call.args)
            if call.error is None:
                # What a search finds is for the date that was asked, and seldom repeats it.
                asked = _QUOTED_DATE.findall(arguments)
                texts.append((index, _as_text([call.result, *asked])))
            else:
                # An error often repeats the very id that was made up.
                echoes = set(tokens(arguments))
                words = [word for word in call.error.split() if echoes.isdisjoint(tokens(word))]
                texts.append((index, _as_text(" ".join(words))))
        return texts

    @cached_property
    def _tokens(self) -> _Index:
        return _Index((index, tokens(text)) for index, text in self._returned + self._caller)

    @cached_property
    def _parts_of_results(self) -> _Index:
        return _Index(
            (index, [part for _, leaf in leaves(call.result) for part in _parts(str(leaf))])
            for index, call in self._calls
            if call.succeeded
        )

    @cached_property
    def _spelt(self) -> _Spellings:
        # A long id is often read out over two turns.
        endings = [" ".join(text.split()[-_WORDS_CARRIED_OVER:]) for _, text in self._caller]
        turns = zip(self._caller, ["", *endings], strict=False)
        return _Spellings(
            ((i, f"{before}, {text}") for (i, text), before in turns), self._context.language
        )

    @cached_property
    def _numbers(self) -> _Index:
        return _Index((i, written_numbers(text)) for i, text in self._returned + self._caller)

    @cached_property
    def _spoken_numbers(self) -> _Index:
        return _Index((i, numbers(text, self._context.language)) for i, text in self._caller)

    @cached_property
    def _returned_dates(self) -> _Index:
        return _Index((index, _dates_in(found)) for index, found in self._returned_values)

    @cached_property
    def _returned_values(self) -> list[tuple[int, list[Mention]]]:
        """The dates, times and so on in the texts of each result. Its numbers are not quoted."""
        quoted = ((i, set(text.replace('\\"', "'").split('"')[1::2])) for i, text in self._returned)
        return [
            (i, [m for each in texts for m in values_of(each) or values_in(each)])
            for i, texts in quoted
        ]

    @cached_property
    def _spoken_dates(self) -> _Index:
        return _Index(
            (index, _also_in_any_year(_said_dates(text, today, self._context.language)))
            for index, text in self._caller
            for today in self.today(index) or [None]
        )

    @cached_property
    def _times(self) -> _Index:
        found = [(index, _times(text, self._context.language)) for index, text in self._caller]
        return _Index([*found, *((i, _times_in(parts)) for i, parts in self._returned_values)])

    @cached_property
    def _lengths(self) -> list[tuple[int, int]]:
        """The lengths of time that were said or returned, in minutes, each after its step."""
        texts = [(_BEFORE_THE_START, text) for text in self._setup] + self._caller + self._agent
        found = [(index, length) for index, text in texts for length in lengths_of_time(text)]
        for index, call in self._calls:
            fields = (leaf for part in (call.args, call.result) for leaf in leaves(part))
            found += ((index, length) for leaf in fields for length in minutes_in(*leaf))
        return sorted(set(found))

    @cached_property
    def _message_tokens(self) -> _Index:
        return _Index((index, tokens(text)) for index, text in self._caller + self._agent)

    @cached_property
    def _spelt_by_the_agent(self) -> _Spellings:
        return _Spellings((each for each in self._agent if spells(each[1])), self._context.language)

    @cached_property
    def _message_numbers(self) -> _Index:
        return _Index((i, written_numbers(text)) for i, text in self._caller + self._agent)

    @cached_property
    def _shifts(self) -> _Index:
        return _Index((index, shifts(passage(text, ""))) for index, text in self._caller)

    @cached_property
    def _proposals(self) -> _Index:
        """By the step of the caller's reply."""
        said: list[Hashable] = []
        replies = []
        for index, step in enumerate(self._conversation.steps):
            if type(step) is Message and step.role == "assistant":
                said += numbers(step.content)
                offered = read_values(step.content, None, self._context.language)
                said += (each for m in offered if m.kind == "time" for each in m.readings)
                for today in self.today(index) or [None]:
                    said += _said_dates(step.content, today, self._context.language)
            elif type(step) is Message:
                replies.append((index, said))
                said = []
        return _Index(replies)


def _numbers_said(context: Context, at_least: int) -> _Index:
    def is_worth_reading(text: str) -> bool:
        return may_say_a_number(text, at_least) or says(_FOREIGN_FIGURE, text) or spells(text)

    return _Index(
        (index, numbers(line))
        for index, message in context.messages()
        if is_worth_reading(message.content)
        for line in filter(is_worth_reading, message.content.splitlines())
    )


def _as_text(value: object) -> str:
    text = msgspec.json.encode(value, enc_hook=str).decode()
    return re.sub(r"\\[nrt]", " ", text) if "\\" in text else text


def _dialled_as(digits: str, has_country: bool) -> list[str]:
    """A phone number with and without its country code, or with a zero in that code's place."""
    if has_country and len(digits) >= 10:
        return [zero + digits[code:] for code in (0, 1, 2, 3) for zero in ("", "0")]
    if len(digits) == 11 and digits.startswith("1"):
        return [digits[1:]]
    return [f"1{digits}"] if len(digits) == 10 else []


def _pieces(text: str) -> list[str]:
    return [piece.replace("o", "0") for piece in _PIECE.findall(text.lower())]


def _parts(text: str) -> list[str]:
    """`POL-123` holds 123, and `(555) 010 0100` is one number."""
    return [squashed(text), *_pieces(text), *tokens(re.sub(r"[\W_]+", " ", text))]


def _dates(text: str) -> Iterator[Hashable]:
    return _also_in_any_year(_absolute_dates(text))


def _minutes(moment: time) -> int:
    return moment.hour * 60 + moment.minute


def _times(text: str, language: str = "") -> Iterator[Hashable]:
    said = read_values(text, None, language)
    if has_a_word_of(text, "day_parts_first") and all(each.kind != "time" for each in said):
        yield _ROUGHLY  # "Some time in the morning".
    for mention in said:
        if mention.kind == "time":
            yield from map(_minutes, mention.readings)
            if mention.rough:
                yield _ROUGHLY
        elif mention.kind in ("number", "count") and not mention.counted:
            # The answer to "what time?" may be just "seven".
            hours = (int(hour) for hour in mention.readings if hour in range(1, 25))
            yield from ((hour + half) * 60 % _A_DAY for hour in hours for half in (0, 12))


def _times_in(mentions: Iterable[Mention]) -> Iterator[Hashable]:
    for part in mentions:
        for minutes in map(_minutes, part.readings if part.kind == "time" else ()):
            # Zones differ by quarters of an hour.
            yield from (minutes, (minutes % 15,)) if part.rough else (minutes,)


def _dates_in(mentions: Iterable[Mention]) -> Iterator[Hashable]:
    dates = (each for each in mentions if each.kind == "date")
    return _also_in_any_year(day for each in dates for day in each.readings if day.month)


def _absolute_dates(text: str) -> list[Day]:
    return [day for mention in absolute_dates(passage(text, "")) for day in mention.readings]


def _said_dates(text: str, today: date | None, language: str) -> list[Day]:
    said = (mention for mention in read_values(text, today, language) if mention.kind == "date")
    return [*_absolute_dates(text), *(day for mention in said for day in mention.readings)]


def _also_in_any_year(days: Iterable[Day]) -> Iterator[Hashable]:
    for day in days:
        yield from (day, (day.month, day.day))


@lru_cache(maxsize=256)
def _read_once(read: _Extract, text: str) -> frozenset[Hashable]:
    """Many conversations share a prompt."""
    return frozenset(read(text))
