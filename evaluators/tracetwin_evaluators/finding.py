"""What a check returns. The suite adds the check's name and version to make a verdict."""

import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tracetwin_evaluators.verdict import Outcome

Subject = TypeVar("Subject")

_NAME = re.compile(r"(?!.*\d{3})[A-Za-z_][\w.\-\[\]*]{0,79}", re.ASCII)
_MAX_SIGNATURE = 300


class Finding(Struct, frozen=True):
    outcome: Outcome
    reason: str = ""
    step: int | None = None
    evidence: tuple[int, ...] = ()
    signature: str = ""
    is_so_far: bool = False
    """It is a failure only if the conversation goes no further."""


_PASSED = Finding("pass")


def passed() -> Finding:
    return _PASSED


def failed(
    reason: str, step: int | None = None, signature: str = "", evidence: Iterable[int] = ()
) -> Finding:
    """A breach at a step, or at the last one if none is given.

    The reason may quote the conversation. The signature goes to Slack, so it may not: it names
    the kind of failure, and is the check's name if left out.
    """
    return Finding("fail", _text(reason), step, tuple(evidence), _text(signature)[:_MAX_SIGNATURE])


def so_far(finding: Finding) -> Finding:
    """For something that is left undone, which a conversation that goes on may yet do."""
    return replace(finding, is_so_far=finding.outcome == "fail")


def skipped(reason: str) -> Finding:
    """The check doesn't apply, or the evidence is missing."""
    return Finding("skip", _text(reason))


def broke(reason: str, signature: str, step: int | None = None) -> Finding:
    """The check itself could not be carried out."""
    return Finding("error", _text(reason), step, (), signature)


def _text(value: object) -> str:
    """Whatever a user's check gives has to be stored: no NUL, and no lone surrogate."""
    text = str(value).replace("\0", "?")
    return text if text.isascii() else text.encode(errors="replace").decode()


def found_by(evaluate: Callable[[Subject], object], subject: Subject) -> Finding:
    """What a function finds, or an `error` if it breaks."""
    try:
        found = evaluate(subject)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return broke(f"{type(error).__name__}: {error}", f"raised {type(error).__name__}")
    if isinstance(found, Finding):
        return found
    return broke("evaluate() must return passed(), failed(…) or skipped(…)", "returned no finding")


def safe_name(name: object) -> str:
    """A name from a trace, fit for a signature: a model can put anything where a name belongs."""
    return name if isinstance(name, str) and _NAME.fullmatch(name) else "(unusual name)"
