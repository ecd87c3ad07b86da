"""Running totals, such as a gift card's. Spending from one changes a record that no call names."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tracetwin.replay.twin.names import is_distinctive, words
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import is_number

_TOTALS = {"balance", "credit", "point", "remaining", "available", "stock", "fund", "left"}
_AMOUNTS = {"amount", "point", "quantity"}


def moves_an_amount(args: dict[str, Any]) -> bool:
    return any(is_number(value) and _AMOUNTS & set(words(name)) for name, value in args.items())


def stated_total(field: str, result: Any) -> Any:
    """What a write's result gives as a balance's new value, as `new_balance`. Else None."""
    kind = _TOTALS.intersection(words(field))
    fields = result.items() if isinstance(result, dict) else ()
    totals = [value for name, value in fields if is_number(value) and kind & set(words(name))]
    return totals[0] if len(totals) == 1 else None


class Balance(NamedTuple):
    owner: str
    """The id of the card, account or product that it belongs to."""
    holder: dict[str, Any]
    field: str


def balances(value: Any, key: object = None) -> Iterator[Balance]:
    """Those within a record that is filed under `key`, its own included."""
    if isinstance(value, list):
        for member in value:
            yield from balances(member)
    elif isinstance(value, dict):
        ids = [key, *(member for name, member in value.items() if may_name_an_id(name))]
        owner = next(filter(is_distinctive, ids), None)
        for name, member in value.items():
            if not is_number(member):
                yield from balances(member, name)
            # In a list, an amount is an entry of a ledger, and stays as it is.
            elif owner and (_TOTALS.intersection(words(name)) or (name, owner) == ("amount", key)):
                yield Balance(str(owner), value, name)
