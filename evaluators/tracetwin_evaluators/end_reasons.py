"""What a platform's reason for ending a call means."""

import re

from tracetwin_evaluators.conversation import Ending

# The first that is found counts: a caller may hang up before a transfer, and a transfer may fail.
_REASONS: list[tuple[Ending, str]] = [
    ("hung_up", r"(customer|caller|user).(ended|h[au]ng)"),
    ("failed", r"error|fail|(transfer|forward)\w*.(cancel|busy|unanswered|no.answer)"),
    ("transferred", r"transfer|forward|escalat"),
    ("timed_out", r"silence|inactiv|time.?out|timed.out|max\w*.duration|idle"),
    ("completed", r"complet|(assistant|agent).(ended|said|hang|hung)|end.call.tool|user_initiated"),
    ("hung_up", r"h[au]ng.?up|disconnected|remote.party"),
]
_PATTERNS = [(ending, re.compile(pattern, re.I)) for ending, pattern in _REASONS]
# LiveKit says only who closed the session. Its "user" is the application.
_AFTER_A_TOOL_TOO = ("participant_disconnected", "user_initiated", "task_completed")


def ending_for(reason: str | None, by_last_call: Ending | None) -> Ending | None:
    if not reason or (by_last_call and reason.lower() in _AFTER_A_TOOL_TOO):
        return by_last_call
    return next((ending for ending, found in _PATTERNS if found.search(reason)), by_last_call)
