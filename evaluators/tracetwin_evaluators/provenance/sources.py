"""The texts that a value may come from, and the index that says where it first stood."""

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import TypeVar

import msgspec

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.language.clock import stated_time
from tracetwin_evaluators.language.fields import values_in, values_of
from tracetwin_evaluators.language.lexicon import own_only
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.numerals import numbers
from tracetwin_evaluators.language.spelling import tokens
from tracetwin_evaluators.values import decoded, is_scalar, walk

BEFORE_THE_START = -1
# Traces are in UTC, and the caller's "today" is not.
_TIME_ZONES = (timedelta(hours=-10), timedelta(hours=12))
_QUOTED_DATE = re.compile(r'"(\d{4}-\d\d-\d\d)')
_UNIX_TIME = re.compile(r'":(1\d{9})(?:\d{3})?[,.}]')
"""In seconds or milliseconds."""

_Extract = Callable[[str], Iterable[Hashable]]
_Source = TypeVar("_Source")
_STEP = itemgetter(0)


class FirstSteps:
    """What `read` finds in the source of each step. It reads only as far as a question needs."""

    def __init__(
        self, sources: Iterable[tuple[int, _Source]], read: Callable[[_Source], Iterable[Hashable]]
    ) -> None:
        self._unread, self._read = sorted(sources, key=_STEP), read
        self._first: dict[Hashable, int] = {}

    def has(self, thing: Hashable, end: int) -> bool:
        first = self._first
        while first.get(thing, end) >= end:
            # The latest first, as most values have only just been given.
            if not (count := bisect_left(self._unread, end, key=_STEP)):
                return False
            step, source = self._unread[count - 1]
            for each in set(self._read(source)):
                if first.setdefault(each, step) > step:
                    first[each] = step
            del self._unread[count - 1]
        return True


class Sources:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._conversation = conversation = context.conversation
        self.caller = [(index, said.content) for index, said in context.messages("user")]
        self.agent = [(index, said.content) for index, said in context.messages("assistant")]
        self.calls = context.calls()
        self.setup = [prompt.text for prompt in conversation.setup.prompts]
        if conversation.setup.tools:
            self.setup.append(_as_text(conversation.setup.tools))

    @property
    def language(self) -> str:
        return self._context.language_of_values

    def in_setup(self, read: _Extract, thing: Hashable) -> bool:
        return any(thing in _read_once(read, text) for text in self.setup)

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
    def returned(self) -> list[tuple[int, str]]:
        conversation = self._conversation
        given = [conversation.metadata, conversation.user_id, conversation.session_id]
        texts = [(BEFORE_THE_START, _as_text(given))]
        for index, call in self.calls:
            arguments = _as_text(call.args)
            if call.error is None:
                # What a search finds is for the date that was asked, and seldom repeats it.
                asked = _QUOTED_DATE.findall(arguments)
                texts.append((index, _as_text([call.result, *asked])))
            else:
                texts.append((index, _as_text(_without_echoes(call.error, arguments))))
        return texts

    @cached_property
    def in_words(self) -> list[tuple[int, str]]:
        """What is read as speech. The quick readers of results and prompts lack a suite's words."""
        if not own_only(self.language):
            return self.caller
        return [*((BEFORE_THE_START, text) for text in self.setup), *self.returned, *self.caller]

    @cached_property
    def tokens(self) -> FirstSteps:
        return FirstSteps(self.returned + self.caller, tokens)

    @cached_property
    def spoken_numbers(self) -> FirstSteps:
        return FirstSteps(self.in_words, lambda text: numbers(text, self.language))


def values_returned(text: str) -> list[Mention]:
    """The dates, times and so on in the texts of a result. Its numbers are not quoted."""
    quoted = set(text.replace('\\"', "'").split('"')[1::2])
    quoted |= {datetime.fromtimestamp(int(at), UTC).isoformat() for at in _UNIX_TIME.findall(text)}
    return [found for each in quoted for found in values_of(each) or values_in(each)]


def _without_echoes(error: str, arguments: str) -> list[str]:
    """An error often repeats the very id that was made up. One in JSON may list alternatives."""
    echoes = set(tokens(arguments))

    def is_new(word: str) -> bool:
        # 12:20 is no echo of 12:00.
        return echoes.isdisjoint(tokens(word)) or bool(word not in arguments and values_of(word))

    texts = (str(leaf) for _, leaf in walk(decoded(error)) if is_scalar(leaf))
    return [" ".join(filter(is_new, text.split())) for text in texts]


def _as_text(value: object) -> str:
    text = msgspec.json.encode(value, enc_hook=str).decode()
    return re.sub(r"\\[nrt]", " ", text) if "\\" in text else text


@lru_cache(maxsize=256)
def _read_once(read: _Extract, text: str) -> frozenset[Hashable]:
    """Many conversations share a prompt."""
    return frozenset(read(text))
