"""Keeps one caller's details out of an answer that is made for another."""

import random
import re
from collections.abc import Collection
from datetime import date, timedelta
from typing import Any

from tracetwin.replay.twin.names import scrambled, words
from tracetwin_evaluators.values import Location, field_at, rewritten, scalars, walk


def disguised(
    result: Any, made_up: Collection[Location], theirs: Any, ours: Any, chance: random.Random
) -> Any:
    """With no personal detail left of the other caller whose result it was.

    `theirs` and `ours` are the calls of the two conversations, whose fields tell the names.
    """
    kinds, own = _kinds(result), set(scalars(ours))
    named = _kinds(theirs)
    names = {leaf for at, leaf in walk(theirs) if named[at] == "name" and isinstance(leaf, str)}
    quoted = "|".join(map(re.escape, sorted(filter(None, names - own), key=len, reverse=True)))

    def disguise(at: Location, leaf: Any) -> Any:
        if not leaf or not isinstance(leaf, str):
            return leaf
        if at not in made_up or not (kind := kinds[at]):
            is_prose = quoted and " " in leaf and leaf not in own
            return re.sub(rf"\b(?:{quoted})\b", "Alex", leaf) if is_prose else leaf
        if kind == "name":
            return "Alex Doe" if " " in leaf else "Doe" if "last" in words(at[-1]) else "Alex"
        if kind == "birth":
            year = re.search(r"[12]\d{3}", leaf)  # It is kept, so that an adult stays one.
            return str(
                date(int(year[0]) if year else 1980, 1, 1) + timedelta(chance.randrange(365))
            )
        if kind in ("email", "street"):
            leaf = "caller100@example.com" if kind == "email" else "100 Main Street"
        return scrambled(re.sub("^[a-z]+_[a-z]+(?=_)", "alex_doe", leaf), chance)

    return rewritten(result, disguise)


def _kinds(value: Any) -> dict[Location, str | None]:
    """The kind of personal data at each place. A bare `name` is a person's beside a birth date."""
    from tracetwin.privacy.kinds import kind_of  # Its word lists are slow to load.

    kinds: dict[Location, str | None] = {at: kind_of(field_at(at)) for at, _ in walk(value)}
    people = {
        at[:-1] for at, kind in kinds.items() if kind in ("birth", "email", "phone", "handle")
    }
    return kinds | {at: "name" for at in kinds if at[-1:] == ("name",) and at[:-1] in people}
