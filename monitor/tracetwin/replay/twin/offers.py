"""Which writes of a replay have taken rows out of a list, by the evidence or else by a guess."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from tracetwin.replay.twin.calls import Call, Episode
from tracetwin.replay.twin.learning.catalog import Catalog
from tracetwin.replay.twin.listings import Fate, RowNaming, fates_in, namings
from tracetwin.replay.twin.names import is_offer, is_status, nouns, removes
from tracetwin.replay.twin.refusals import blamed, says_taken


class Offers:
    def __init__(self, catalog: Catalog, recording: Episode) -> None:
        self._catalog, self._recording = catalog, recording

    @cached_property
    def _own_fates(self) -> dict[RowNaming, Counter[Fate]]:
        return fates_in([self._recording], self._catalog.index.tools)

    def _fates(self, how: RowNaming) -> Counter[Fate]:
        return self._catalog.index.fates.get(how) or self._own_fates.get(how, Counter())

    def taking(self, read: Call, writes: Sequence[Call]) -> list[Call]:
        """Those of the writes, refused or not, after which the list lacks a row that it has."""
        return [w for w in writes if any(self._leaves(w, how, read) for how in namings(w, read))]

    def is_certain(self, read: Call, writes: Sequence[Call]) -> bool:
        """Whether traffic shows each write to take its row out, and to change nothing else."""
        fates = [[self._fates(how) for how in namings(write, read)] for write in writes]
        return all(
            each and all(seen["leaves"] == seen.total() > 1 for seen in each) for each in fates
        )

    def _leaves(self, write: Call, how: RowNaming, read: Call) -> bool:
        if how.was_refused and not self.uses_up(write, how.argument):
            return False
        if how.was_refused and not (says_taken(write) or how.argument in blamed(write, [])):
            return False
        if seen := self._fates(how):
            return 2 * seen["stays"] < seen.total()
        if removes(write.tool):  # A list that shows statuses can show that one.
            return not any(any(map(is_status, row.record)) for row in read.rows)
        return self.uses_up(write, how.argument)

    def uses_up(self, write: Call, argument: str) -> bool:
        """Whether the argument names something that only one caller can have, as a slot."""
        kind = nouns(argument) - {"new"}
        if removes(write.tool) or (kind and kind <= nouns(write.tool) and not is_offer(argument)):
            return False
        return is_offer(argument) or (write.is_refusal and says_taken(write))
