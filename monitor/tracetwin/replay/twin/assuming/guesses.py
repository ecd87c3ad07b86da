"""The values that a replay has made up, so that every answer that repeats one says so."""

from collections.abc import Collection
from typing import Any

from tracetwin.replay.twin.answer import Answer
from tracetwin.replay.twin.names import is_distinctive
from tracetwin_evaluators.values import Location, field_at, key, walk


class Guesses:
    def __init__(self) -> None:
        self._made_up: set[tuple[str, str]] = set()

    def note(self, result: Any, places: Collection[Location]) -> None:
        places = set(places)
        self._made_up.update(_guess(at, leaf) for at, leaf in walk(result) if at in places)

    def include(self, result: Any) -> bool:
        """Whether a result that is one sentence was made up."""
        return isinstance(result, str) and _guess((), result) in self._made_up

    def label(self, answer: Answer, note: str, made_up: Collection[Location] = ()) -> Answer:
        """As assumed, with these places and all that repeat an earlier guess."""
        self.note(answer.result, made_up)
        places = [list(at) for at, leaf in walk(answer.result) if _guess(at, leaf) in self._made_up]
        return Answer(answer.result, "assumed", answer.error, note, made_up=places)


def _guess(at: Location, leaf: Any) -> tuple[str, str]:
    """An id is the same under any name. A plain value is known again only in the same field."""
    return ("" if isinstance(leaf, str) and is_distinctive(leaf) else field_at(at), key(leaf))
