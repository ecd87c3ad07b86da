"""Keeps callers out of the reports that CI systems store and show."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from tracetwin.privacy.conversation_ids import public_name
from tracetwin.privacy.pseudonyms import Pseudonymiser, key_from
from tracetwin.privacy.replacing.business import Business
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.support.junit import JUnitCase, cases_of
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report

WITHHELD = "(withheld, as it quotes personal data)"
_MAY_QUOTE = re.compile(r"[\"“«\d@]")


def quoting(
    conversations: Sequence[Conversation],
    suite: Suite,
    privacy: PrivacySettings | None,
    more: Any = (),
) -> Callable[[str], str]:
    """Makes safe what is written about some conversations. `more` is other JSON about them."""
    about = [*map(msgspec.to_builtins, conversations), more]
    business = Business(conversations, [check.to_dict() for check in suite.checks], privacy)
    pseudonymiser = Pseudonymiser(key_from(about), privacy, business)
    pseudonymiser.learn(about)

    quote = pseudonymiser.quoting(about)

    def safe(text: str) -> str:
        lines = quote(text).split("\n")
        return "\n".join(WITHHELD if pseudonymiser.leftover(line) else line for line in lines)

    return safe


def public_tests(
    conversation: Conversation,
    position: int,
    report: Report,
    suite: Suite,
    privacy: PrivacySettings | None,
) -> list[JUnitCase]:
    """One for each verdict, under a name that is nobody's and with pseudonyms in its reason."""
    tests = cases_of(public_name(conversation, position), report)
    telling = {
        verdict.check
        for verdict in report.verdicts
        if verdict.outcome in ("fail", "error")
        or (verdict.outcome == "skip" and _MAY_QUOTE.search(verdict.reason))
    }
    if not telling:
        return tests
    safe = quoting([conversation], suite, privacy)
    return [t._replace(message=safe(t.message)) if t.group in telling else t for t in tests]
