"""What names and the spelling of ids suggest. Evidence overrules all of it."""

import random
import re
from functools import lru_cache
from string import ascii_uppercase
from typing import Any

from tracetwin_evaluators.identifiers import ID_WORDS, may_name_an_id
from tracetwin_evaluators.language.words import name_words, plural, singular

_FILLERS = {"by", "for", "detail", "info", "information", "record", "data", "profile", "up", "all"}
_ROLES = {"from", "to", "source", "target", "destination", "new", "old", "parent"}
_OFFERED = {"slot", "time", "start", "seat", "window", "opening", "datetime"}
_OFFERED |= {"horario", "hora", "turno", "creneau"}
_REMOVING = {"cancel", "delete", "remove", "void", "unsubscribe", "cancelar", "annuler"}
ID_IN_TEXT = re.compile(r"(?<![\w-])(?:[A-Za-z]+[-_]?\d{3}[\w-]*|\d{6,})\b")
_FETCHING = {"get", "lookup", "look", "fetch", "read", "retrieve", "load", "show", "view", "find"}


@lru_cache(maxsize=4096)
def words(name: object) -> tuple[str, ...]:
    """The words of a name in any letter case, each in the singular."""
    return tuple(map(singular, name_words(str(name))))


@lru_cache(maxsize=4096)
def nouns(name: object) -> frozenset[str]:
    return frozenset(words(name)) - ID_WORDS - _FILLERS - _FETCHING


def is_issued(name: object) -> bool:
    """Whether a field could hold an id that a backend hands out, unlike `status_code`."""
    return "confirmation" in words(name) or (may_name_an_id(name) and words(name)[-1] != "code")


def kind_named(tool: str, argument: str) -> str:
    """The table that an identifier implies: `policy_number`, or `id` of `get_policy`."""
    kind = [word for word in words(argument) if word in nouns(argument) - _ROLES]
    kind = kind or [word for word in words(tool)[1:] if word in nouns(tool)][:1] or ["record"]
    return "_".join([*kind[:-1], plural(kind[-1])])


def fetches(tool: str, table: str) -> bool:
    """Whether the name promises a whole record: `get_order_details`, not `get_order_status`."""
    own = words(tool)
    subject = own[: own.index("by")] if "by" in own else own
    return bool(_FETCHING.intersection(own)) and set(subject) - _FILLERS - _FETCHING == nouns(table)


def is_offer(name: str) -> bool:
    """Whether it names something that only one caller can have."""
    return not _OFFERED.isdisjoint(nouns(name))


def removes(tool: str) -> bool:
    return not _REMOVING.isdisjoint(words(tool))


def is_status(name: object) -> bool:
    return bool({"status", "stage", "phase"}.intersection(words(name))) or words(name) == ("state",)


def is_distinctive(value: object) -> bool:
    """Whether finding the same value in two places is unlikely to be chance."""
    if not isinstance(value, str | int) or isinstance(value, bool):
        return False
    text = str(value)
    if text.isdecimal():
        return len(text) > 4
    return len(text) > 2 and bool(re.search(r"[\d@]", text))


def scrambled(model: Any, chance: random.Random) -> Any:
    """An id of the same form: other digits or, if it has none, other capitals."""
    text = str(model)
    pattern, choices = (
        (r"\d", "123456789") if re.search(r"\d", text) else ("[A-Z]", ascii_uppercase)
    )
    made = re.sub(pattern, lambda _: chance.choice(choices), text)
    return int(made) if isinstance(model, int) else made


def form_of(value: Any) -> str:
    """How a value is written: `POL-17` and `CLM-204` have one form, and `pol 17` another."""
    text = re.sub(r"[A-Z\d]+", "A", str(value))
    return re.sub(r"a( a)+", "a a", re.sub(r"A?[^\W\dA-Z_][^\W_]*", "a", text))
