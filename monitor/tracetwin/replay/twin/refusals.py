"""When a call must be taken to be refused, or to find nothing, and in which real words."""

import re
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import Any

from tracetwin.replay.twin.calls import Call
from tracetwin.replay.twin.names import form_of, is_distinctive, nouns
from tracetwin_evaluators.identifiers import may_name_an_id
from tracetwin_evaluators.values import is_number, is_scalar, key, scalars

_TAKEN = re.compile(
    r"\btaken|no longer|not available|unavailable|already (booked|reserved)|sold out|out of stock"
    r"|fully booked|(?<![a-z])full\b|conflict"
    r"|ocupad|(no|n[aã]o|pas|plus) (est[aá] )?dispon|nicht (mehr )?verf",
    re.IGNORECASE,
)
_PROVING = {"birth", "dob", "birthdate", "birthday", "zip", "postcode", "postal", "pin", "ssn"}
_PROVING |= {"password", "passcode", "otp", "email", "phone", "name", "surname", "last4"}
_MISHEARD = 0.75
"""Two ids as alike as this are taken for two hearings of one."""


def is_prose(value: Any) -> bool:
    """A summary or a reason, which an agent words anew each time."""
    return isinstance(value, str) and value.count(" ") > 3


def proves_identity(argument: str) -> bool:
    return bool(nouns(argument) & _PROVING)


def says_taken(refusal: Call) -> bool:
    return bool(_TAKEN.search(refusal.error_text))


def blamed(refusal: Call, later: Sequence[Call]) -> list[str]:
    """The arguments that were at fault, if its words or a retry that went through tell."""
    text, args = refusal.error_text, refusal.fields
    said = set(re.findall(r"[\w@#:.+-]*\w", text))
    quoted = [n for n in args if said & set(filter(is_distinctive, scalars(args[n])))]
    topic = nouns(text) - nouns(refusal.tool)
    named = [name for name in args if nouns(name) & topic]
    retry = next((c for c in later if c.tool == refusal.tool and not c.is_refusal), None)
    changed = [n for n in args if retry and retry.succeeded and retry.fields.get(n) != args[n]]
    changed = [name for name in changed if not is_prose(args[name])] or changed
    suspects = quoted or named
    only = list(args) if len(args) == 1 else []
    return [name for name in suspects if name in changed] or suspects or changed or only


def repeats(call: Call, refusal: Call, at_fault: Sequence[str], accepted: Sequence[Call]) -> bool:
    """Whether a call has what another was refused for. `accepted` are the tool's successes."""
    if not at_fault:
        given = {n: v for n, v in refusal.fields.items() if not is_prose(v)}
        # More arguments narrow a search that found nothing, but may be what a write lacked.
        is_no_fuller = refusal.is_empty or call.fields.keys() <= refusal.fields.keys()
        return is_no_fuller and all(key(call.fields.get(n)) == key(v) for n, v in given.items())
    if says_taken(refusal):  # A time is taken on one day, and with one doctor.
        at_fault = [*at_fault, *(n for n in refusal.fields if nouns(n) & {"date", "day", "time"})]
    return all(
        _is_as_bad(call.fields.get(name), refusal.fields[name], values_of(name, accepted))
        for name in at_fault
    )


def values_of(argument: str, calls: Sequence[Call]) -> list[Any]:
    return [call.fields[argument] for call in calls if argument in call.fields]


def _is_as_bad(value: Any, refused: Any, accepted: Sequence[Any]) -> bool:
    if key(value) == key(refused):
        return True
    if not accepted:
        return False
    if all(map(is_number, (value, refused, *accepted))):
        return bool(value >= refused > max(accepted) or value <= refused < min(accepted))
    return is_misspelt(refused, accepted) and form_of(value) == form_of(refused)


def is_misspelt(value: Any, accepted: Sequence[Any]) -> bool:
    """Whether an id or a date is written otherwise than all that were accepted."""
    forms = set(map(form_of, accepted))
    are_coded = bool(accepted) and all(is_distinctive(v) and " " not in str(v) for v in accepted)
    return are_coded and is_scalar(value) and len(forms) == 1 and form_of(value) not in forms


def misses(call: Call, found: Call, is_real: Collection[str]) -> bool:
    """Whether a read is one that `found` its record, but with a wrong id or personal detail.

    `is_real` has the values, in lower case, that results have shown.
    """
    shared = call.fields.keys() & found.fields.keys()
    differing = [n for n in shared if str(call.fields[n]).lower() != str(found.fields[n]).lower()]
    for name in differing:
        new, old = str(call.fields[name]).lower(), str(found.fields[name]).lower()
        proves = proves_identity(name) and len(differing) < len(shared)
        identifies = may_name_an_id(name) or proves_identity(name)
        is_close = identifies and SequenceMatcher(None, new, old).ratio() >= _MISHEARD
        if (proves or is_close) and new not in is_real:
            return True
    return False
