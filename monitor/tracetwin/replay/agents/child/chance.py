"""Makes each conversation a run of its own, and not a copy of the last.

A forked process inherits every random generator that the agent's import made, at the same state,
and a cache of model responses gives every run the first one's answers. Either would make any
number of runs a single run.
"""

import gc
import random
import sys
from typing import Any


def find_generators() -> list[Any]:
    """Python's and NumPy's, in the order in which they were made."""
    kinds: tuple[type, ...] = (random.Random,)
    if numpy := sys.modules.get("numpy.random"):
        kinds += (numpy.BitGenerator,)
    # Not isinstance, which would wake lazy proxies.
    return [each for each in gc.get_objects() if issubclass(type(each), kinds)]


def reseed(generators: list[Any], seed: int) -> None:
    for place, generator in enumerate(generators):
        if isinstance(generator, random.Random):
            generator.seed(f"{seed} {place}")
        else:
            generator.state = type(generator)([seed, place]).state
    random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def switch_caches_off() -> None:
    if langchain := sys.modules.get("langchain_core.globals"):
        langchain.set_llm_cache(None)
    if litellm := sys.modules.get("litellm"):
        vars(litellm)["cache"] = None
