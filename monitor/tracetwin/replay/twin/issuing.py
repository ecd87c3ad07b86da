"""The ids that the twin hands out where a backend would."""

import random
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any


def new_id(
    recorded: Sequence[Any], seen: Sequence[Any], taken: Collection[str], seed: object
) -> Any:
    """The recording's own id, which its caller may quote; else a usual one; else one like them."""
    usual = [value for value, count in Counter(seen).most_common() if count > 1]
    for value in (*recorded, *usual):
        if str(value) not in taken:
            return value

    model, generator = str(seen[0]), random.Random(f"{seed}:{seen[0]}:{len(taken)}")
    known = {*taken, *map(str, seen)}
    made = re.sub(r"\d", lambda _: generator.choice("123456789"), model)
    while made in known:
        made += generator.choice("123456789")
    return int(made) if isinstance(seen[0], int) else made
