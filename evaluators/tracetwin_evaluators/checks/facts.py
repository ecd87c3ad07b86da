"""The check that what the agent states as fact comes from somewhere."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, filterfalse
from typing import Literal

from pydantic import Field

from tracetwin_evaluators.check import Check
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Message, ToolCall
from tracetwin_evaluators.finding import Finding, passed, skipped
from tracetwin_evaluators.identifiers import is_id_in_prose
from tracetwin_evaluators.language.calendar import date_mentions
from tracetwin_evaluators.language.digits import with_digits
from tracetwin_evaluators.patterns import says
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import walk

Fact = Literal["id", "date", "amount"]
_Statement = tuple[Fact, str, bool | None]
"""Its kind, its text, and whether it is supported; None if the trace can't say."""

_NOT_IN_AN_ID = bytes(
    c if (chr(c).isalnum() and c < 128) or chr(c) in "_-@" else 32 for c in range(256)
)
_EXAMPLE = r"\b(e\.g\.|for example|for instance|such as|(looks?|something|formatted) like|format\b)"
_ROUNDED = re.compile(r"(?i)\b(about|around|roughly|approximately|nearly|almost) [$€£]?[\d,.]+")
_PERCENTAGE = re.compile(r"\b(\d\d?(?:\.\d\d?)?) ?(?:%|percent)")
_AMOUNT = re.compile(r"[$€£] ?(\d[\d,]*(?:\.\d+)?)")
_CURRENCIES = ("dollars", "euros", "USD", "EUR", "GBP")
_AMOUNT_BY_NAME = re.compile(
    rf"(?i)(?<![\d,.])(?<!\d )(\d[\d,]*(?:\.\d+)?) ?(?:{'|'.join(_CURRENCIES)})"
    r"(?:,? (?:and )?(\d\d?) cents?)?"
)
_MONEY_FIELD = re.compile(r"(?i)price|amount|balance|total|cost|fee|fare|charge|tax|refund|premium")
_TOO_MUCH = 1e15


class FactsSupported(Check):
    """The ids, dates and amounts that the agent states come from a tool, caller or prompt."""

    prompt_words = "invent information knowledge provided"

    facts: list[Fact] = Field(default=["id", "date", "amount"], min_length=1)
    """The kinds to check. An amount may also be a sum, difference or multiple of recent ones."""

    def evaluate(self, context: Context) -> Finding:
        provenance, doubt, stated = context.whole.derived(Provenance), "", False
        sums, read_to = _Sums(), 0
        for index, message in context.messages("assistant"):
            if says(_EXAMPLE, message.content):
                continue
            statements: list[_Statement] = []
            if "id" in self.facts:
                statements += _ids(message.content, provenance, index)
            if "date" in self.facts:
                statements += _dates(message.content, provenance, index)
            if "amount" in self.facts:
                sums.note_figures(context.conversation.steps[read_to:index])
                statements += sums.statements(message.content, provenance, index)
                read_to = index + 1
            stated = stated or bool(statements)
            for kind, fact, supported in statements:
                if supported:
                    continue
                if not (why_not := provenance.doubt(supported, index)):
                    reason = f"the agent stated the {kind} {fact}, which no tool had returned"
                    return context.absent(reason, index, f"unsupported {kind}")
                doubt = why_not
        if not stated:
            return skipped(f"the agent stated no {' or '.join(self.facts)}")
        return skipped(doubt) if doubt else passed()


def _ids(text: str, provenance: Provenance, end: int) -> Iterator[_Statement]:
    words = text.replace("‑", "-").encode().translate(_NOT_IN_AN_ID).decode().split()
    for word in sorted({word.strip("-_") for word in filterfalse(str.isalpha, set(words))}):
        if len(word) > 4 and is_id_in_prose(word):
            # Two ids may be joined by a dash, as the flights of one trip are.
            joins_ids = "-" in word and all(map(is_id_in_prose, word.split("-")))
            yield (
                "id",
                word,
                provenance.has_text(word.replace("-", " ") if joins_ids else word, end),
            )


def _dates(text: str, provenance: Provenance, end: int) -> Iterator[_Statement]:
    for day in sorted({mention.readings[-1] for mention in date_mentions(text) if mention.sure}):
        written = f"{day.year}-" * bool(day.year) + f"{day.month:02}-{day.day:02}"
        yield "date", written, provenance.is_about_now(day, end) or provenance.has_date(day, end)


def _amounts(text: str) -> list[float]:
    found = _AMOUNT.findall(text) if any(sign in text for sign in "$€£") else []
    if any(name in text for name in _CURRENCIES):
        named = _AMOUNT_BY_NAME.findall(with_digits(text))
        found += [whole if "." in whole else f"{whole}.{cents:0>2}" for whole, cents in named]
    return [float(amount.replace(",", "")) for amount in found if len(amount) < 20]


def _money_in(results: list[object]) -> Iterator[int]:
    for at, value in walk(results):
        if isinstance(value, int | float) and abs(value) < _TOO_MUCH and any(map(_names_money, at)):
            yield round(value * 100)


@lru_cache(maxsize=1024)
def _names_money(field: object) -> bool:
    return _MONEY_FIELD.search(str(field)) is not None


class _Sums:
    """Follows an agent's arithmetic, in cents. Only recent figures count, to bound the work."""

    def __init__(self) -> None:
        self._said: deque[int] = deque(maxlen=24)
        self._returned: deque[int] = deque(maxlen=200)
        self._rates: deque[float] = deque(maxlen=4)
        self._unread: list[object] = []
        self._explained = {0}

    def note_figures(self, steps: Iterable[object]) -> None:
        for step in steps:
            if type(step) is Message:
                self._said.extend(round(amount * 100) for amount in _amounts(step.content))
            elif type(step) is ToolCall:
                self._unread.append(step.result)

    def statements(self, text: str, provenance: Provenance, end: int) -> Iterator[_Statement]:
        amounts = _amounts(_ROUNDED.sub("", text))
        self._rates.extend(float(rate) / 100 for rate in _PERCENTAGE.findall(text))
        # A total is often stated before the figures that it adds up, so it gets a second try.
        pending = [amount for amount in amounts if not self._accept(amount, provenance, end)]
        wrong = {
            amount for amount in reversed(pending) if not self._accept(amount, provenance, end)
        }
        return (("amount", f"{amount:,.2f}", amount not in wrong) for amount in amounts)

    def _accept(self, amount: float, provenance: Provenance, end: int) -> bool:
        cents = round(amount * 100)
        if (
            cents in self._explained
            or provenance.has_number(amount, end)
            or (cents % 100 and provenance.has_number(cents, end))  # Many APIs count in cents.
            or self._follows(cents)
        ):
            self._explained.add(cents)
            self._said.append(cents)
            return True
        return False

    def _follows(self, cents: int) -> bool:
        """Whether it is a sum or difference of two figures, a run, a multiple or a percentage."""
        if self._unread:
            self._returned.extend(_money_in(self._unread))
            self._unread = []
        figures = {*self._said, *self._returned, *accumulate(reversed(self._said))}
        shares = [share for rate in self._rates for share in (rate, 1 - rate, 1 + rate)]
        if any(abs(figure * share - cents) < 1 for share in shares for figure in figures):
            return True
        runs = [{0, *accumulate(each)} for each in (self._said, self._returned)]
        return any(
            any(part - figure in figures or part + figure in figures for figure in figures)
            or any(total - part in totals for totals in runs for total in totals)
            for part in (cents // times for times in range(1, 10) if cents % times == 0)
        )
