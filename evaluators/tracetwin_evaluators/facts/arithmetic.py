"""Follows an agent's sums, in cents. Only recent figures count, to bound the work."""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from itertools import accumulate

_MOST_RETURNED = 200
_MOST_TIMES = 9
_MOST_IN_A_TOTAL = 10
_SHARES = (2, 3, 4, 5, 6, 10, 12)
_LEAST_ROUNDED = 5000


class Sums:
    def __init__(self) -> None:
        self._said: deque[int] = deque(maxlen=24)
        self._returned: deque[int] = deque(maxlen=_MOST_RETURNED)
        self._discussed: deque[int] = deque(maxlen=_MOST_RETURNED)
        self._rates: deque[float] = deque(maxlen=4)
        self._columns: dict[Hashable, deque[int]] = {}
        self._explained = {0}

    def note_said(self, amount: float) -> None:
        self._said.append(_cents(amount))
        self._explained.add(_cents(amount))

    def note_returned(self, amounts: Iterable[float]) -> None:
        for amount in amounts:
            self._returned.append(_cents(amount))
            if 0 < amount < 1:  # A tax, or the price of a unit.
                self._rates.append(amount)

    def note_discussed(self, amount: float, column: Hashable) -> None:
        """That of a record that the conversation is about, unlike the rest of a search's."""
        self._discussed.append(_cents(amount))
        self._columns.setdefault(column, deque(maxlen=_MOST_IN_A_TOTAL)).append(_cents(amount))

    def note_percentage(self, rate: float) -> None:
        self._rates.append(rate / 100)

    def follows(self, amount: float) -> bool:
        """Whether it was said before, or can be worked out from any recent figures."""
        cents = _cents(amount)
        return (
            cents in self._explained
            or self._works_out(cents, self._said, self._returned)
            or any(cents in _totals(column) for column in self._columns.values())
            or self._is_a_share(cents)
            or _is_rounded(cents, self._returned)
        )

    def follows_from_the_discussion(self, amount: float, is_a_records: bool) -> bool:
        """An amount that is some record's own must be worked out from others than itself."""
        cents = _cents(amount)
        if cents in self._explained and not is_a_records:
            return True
        others = (
            [each for each in kept if each != cents] for kept in (self._said, self._discussed)
        )
        return self._works_out(cents, *others) or (
            not is_a_records and _is_rounded(cents, self._discussed)
        )

    def _is_a_share(self, cents: int) -> bool:
        """As each guest's part of a bill is, or a month's of a year, to the nearest cent."""
        wholes = {*self._said, *self._discussed}
        return any(abs(cents * n - whole) < n for whole in wholes for n in _SHARES)

    def _works_out(self, cents: int, said: Sequence[int], returned: Sequence[int]) -> bool:
        """As a sum or difference of two figures, a run of them, a multiple or a percentage."""
        figures = {*said, *returned, *accumulate(reversed(said))}
        shares = [share for rate in self._rates for share in (rate, 1 - rate, 1 + rate)]
        if any(abs(figure * share - cents) < 1 for share in shares for figure in figures):
            return True
        runs = [{0, *accumulate(each)} for each in (said, returned)]
        return any(
            any(part - figure in figures or part + figure in figures for figure in figures)
            or any(total - part in totals for totals in runs for total in totals)
            for part in (cents // n for n in range(1, _MOST_TIMES + 1) if cents % n == 0)
        )


def _is_rounded(cents: int, figures: Iterable[int]) -> bool:
    """As "$1,840" is of 1840.22."""
    is_whole = cents >= _LEAST_ROUNDED and cents % 100 == 0
    return is_whole and any(-50 <= figure - cents < 100 for figure in figures)


def _totals(column: Iterable[int]) -> set[int]:
    """Those of any of the records that have one field."""
    totals = {0}
    for cents in column:
        totals |= {total + cents for total in totals}
    return totals


def _cents(amount: float) -> int:
    return round(amount * 100)
