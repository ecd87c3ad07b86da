"""Recognises passwords, keys and secret codes, by their field or by their look in a text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tracetwin.privacy.kinds import field_name
from tracetwin_evaluators.language.digits import digit_runs, digits_of

_PASSWORD_NAMES = (
    "pass_word|passwd|pass_phrase|secret|secret_key|api_key|private_key|security_answer"
    "|(?:access|auth|refresh|session|bearer|api)_token"
)
_CODE_NAMES = (
    "pin|pass_code|cv[vc]2?|otp|ssn|(?:security|verification|one_time)_code|social_security"
)
_PASSWORDS, _CODES = (names.replace("_", "[ _-]?") for names in (_PASSWORD_NAMES, _CODE_NAMES))
_KEYS = (
    r"\b(?:[sr]k[-_](?:live|test|proj|ant|lf)[-_][\w-]{16,}|sk-[A-Za-z0-9]{20,}|lsv2_\w{20,}"
    r"|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[a-z]-[\w-]{10,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|\d{3}-\d{2}-\d{4}\b)"
)
SIGNS = rf"{_PASSWORDS}|(?:{_CODES})(?:[^a-z]|code|number)|{_KEYS}|bearer |://[^\s:/@]+:[^\s/@]+@"
"""Any JSON that holds a credential matches this, ignoring case."""

_PASSWORD_FIELD = re.compile(rf"(?:^|_)(?:{_PASSWORDS})$")
_CODE_FIELD = re.compile(rf"(?:^|_)(?:{_CODES})(?:_code|_number|_2)?$")
_SELF_EVIDENT = re.compile(
    rf"(?<![\w-])({_KEYS})(?![\w-])|\bBearer ([\w.~+/-]{{16,}}=*)|://[^\s:/@]+:([^\s/@]+)@"
    r"|(-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?)"
)
_CODE_CUE = re.compile(
    rf"(?<![a-z])(?:{_CODES})(?: code| number)?(?: on the back)?"
    r"(?:,? (?:it )?(?:is|was|to)|,? it['’]s|['’]s)?[\s:=,\"'*]{1,5}",
    re.I,
)
_PASSWORD_CUE = re.compile(
    rf"(?P<mine>\bmy (?:\w+ )?)?(?<!\[)(?:{_PASSWORDS})(?:[\"']? ?[:=] ?| (?:is|was):? )"
    r"(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})'|(?P<bare>[^\s&]*[^\s.,;?&]))",
    re.I,
)
_STATE_OF_A_PASSWORD = re.compile(
    r"[a-z]{1,4}|[a-z]+(?:ed|ing|ly|n['’]t)|wrong|incorrect|invalid|correct|right|still|reset"
    r"|stolen|broken|different|secure|private|already",
    re.I,
)
_CODE_LENGTHS = range(3, 13)


def holds_a_credential(key: str, value: object) -> bool:
    """`"otp": "sent"` does not, nor does a field that holds a record."""
    kind = _kind_of_field(key)
    if kind is None or type(value) not in (str, int):
        return False
    return kind is _PASSWORD_FIELD or any(digit_runs(str(value)))


def find_credentials(text: str) -> Iterator[tuple[int, int]]:
    for match in _SELF_EVIDENT.finditer(text):
        yield match.span(match.lastindex or 0)
    if cues := {match.end() for match in _CODE_CUE.finditer(text)}:
        for run in digit_runs(text):
            if run[0].start in cues and len(digits_of(run)) in _CODE_LENGTHS:
                yield run[0].start, run[-1].end
    for match in _PASSWORD_CUE.finditer(text):
        if not match["bare"] or _reads_as_a_password(match["bare"], bool(match["mine"])):
            yield match.span(match.lastindex or 0)


@lru_cache(maxsize=4096)
def _kind_of_field(key: str) -> re.Pattern[str] | None:
    name = field_name(key)
    return next((kind for kind in (_PASSWORD_FIELD, _CODE_FIELD) if kind.search(name)), None)


def _reads_as_a_password(word: str, said_to_be_mine: bool) -> bool:
    if _STATE_OF_A_PASSWORD.fullmatch(word):
        return False
    return said_to_be_mine or (len(word) > 3 and not word.strip("*{}").isalpha())
