"""A run as it may be shown in CI: a case that has no pseudonyms must not give its caller away."""

from collections.abc import Sequence

from msgspec.structs import replace

from tracetwin.privacy.reports import quoting
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.results import CaseResult
from tracetwin_evaluators import Suite


def without_callers(
    cases: Sequence[Case],
    results: Sequence[CaseResult],
    diagnosis: str,
    suite: Suite,
    privacy: PrivacySettings | None,
) -> tuple[list[CaseResult], str]:
    """The results and the text of their diagnosis, with pseudonyms in what they quote."""
    telling = {result.case: result for result in results if result.reason or not result.green}
    told = [case for case in cases if case.id in telling]
    conversations = [case.conversation for case in told if case.conversation]
    conversations += (r.worst_attempt.conversation for r in telling.values() if r.counted)
    about = [case.model_dump(mode="json", include={"caller", "state"}) for case in told]
    safe = quoting(conversations, suite, privacy, about)
    return [replace(result, reason=safe(result.reason)) for result in results], safe(diagnosis)
