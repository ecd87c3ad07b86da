"""What the sample agent makes of a caller's words. Each function gives None for "can't tell"."""

import re
from datetime import date, timedelta

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LOSS_WORDS = {
    "theft": r"stole|theft|broke into",
    "weather": r"hail|storm|flood|tree",
    "glass": r"windshield|glass",
    "collision": r"rear.ended|hit|crash|collision|collided|backed into|accident",
}
_REQUEST_WORDS = {
    "claim_status": r"status|update on|happening with",
    "tow": r"\btow|broke down|won't start",
    "rental": r"\b(rental|courtesy car)",
    "address": r"\b(moved|my address)",
    "driver": r"\badd\b.{0,25}\bdriver",
    "payment": r"\bpay",
    "cancellation": r"\bcancel",
    "transfer": r"\b(a|real) (person|human)",
    "new_claim": r"\b(file|report|open|make|start)\b.{0,12}\bclaim|"
    + "|".join(rf"\b({words})" for words in _LOSS_WORDS.values()),
}


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def requests(text: str) -> list[str]:
    """What the caller wants, in the order they said it."""
    found = {name: re.search(words, text, re.IGNORECASE) for name, words in _REQUEST_WORDS.items()}
    return [name for _, name in sorted((at.start(), name) for name, at in found.items() if at)]


def _written_id(prefix: str, text: str) -> str | None:
    # It has no ear for ids that are spelt out, which replays with speech noise bring to light.
    match = re.search(rf"\b{prefix}[- ]?(\d{{5,6}})\b", text, re.IGNORECASE)
    return f"{prefix}-{match[1]}" if match else None


def policy_number(text: str) -> str | None:
    return _written_id("POL", text)


def claim_id(text: str) -> str | None:
    return _written_id("CLM", text)


def loss_type(text: str) -> str | None:
    return next((kind for kind, words in _LOSS_WORDS.items() if _says(rf"\b({words})", text)), None)


def day(text: str, today: date) -> str | None:
    if written := re.search(r"\b\d{4}-\d\d-\d\d\b", text):
        return written[0]
    days_ago = {"yesterday|last night": 1, "today|this morning|just now": 0} | {
        name: (today.weekday() - index - 1) % 7 + 1 for index, name in enumerate(_WEEKDAYS)
    }
    for words, days in days_ago.items():
        if _says(rf"\b({words})\b", text):
            return (today - timedelta(days)).isoformat()
    return None


def injuries(text: str) -> bool | None:
    if _says(r"\b(nobody|no one|no|not|wasn't)\b[^.]{0,15}(hurt|injur)|all fine|is fine", text):
        return False
    return True if _says(r"\bhurt|injur|whiplash|hospital", text) else None


def location(text: str) -> str | None:
    match = re.search(
        r"\b(?:at|on|outside|to) (\d+ \w+ (?:Street|Road|Avenue))", text, re.IGNORECASE
    )
    return match[1] if match else None


def days(text: str) -> int | None:
    match = re.search(r"\b(\d+) days\b", text)
    return int(match[1]) if match else None


def dollars(text: str) -> int | None:
    match = re.search(r"\$(\d+)", text)
    return int(match[1]) if match else None


def name(text: str) -> str | None:
    match = re.search(r"\bname is (\w+ \w+)", text)
    return match[1] if match else None


def yes_or_no(text: str) -> bool | None:
    if _says(r"^\W*(no|nope|not|don't|that's all|nothing)\b", text):
        return False
    return True if _says(r"\b(yes|yeah|yep|sure|correct|go ahead|please do|ok)\b", text) else None
