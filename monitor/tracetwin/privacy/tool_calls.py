"""Finds the secrets that only the tool which took them, or the question beside them, marks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from tracetwin.privacy import words
from tracetwin.privacy.kinds import field_name, is_quantity, kind_of
from tracetwin.privacy.known import Secret
from tracetwin.privacy.shapes import looks_chosen
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.values import decoded, field_at, walk

_ANY_INPUT = re.compile(r"(?:^|_)(?:code|answer|digits|dtmf|input|value|response)$")
_AN_ANSWER = re.compile(r"(?:^|_)(?:answer|digits|dtmf)$|^a$")
_A_QUESTION = re.compile(r"(?:^|_)(?:questions?|prompt)$|^q$")
_CHECKS_A_SECRET = re.compile(r"(?:verify|check|validate|confirm|submit)_code|authenticat|2_?fa")
_LETS_IN = re.compile(
    r"(?:^|_)(?:log_?in|sign_?in|auth|(?:un)?lock|(?:dis)?arm|door|access|verify)(?:_|$)"
)
_A_PROOF = re.compile(r"maiden|(?:^|_)pet(?:_|$)|^last_(?:4|four)$")
_A_CODE = re.compile(r"[0-9]{4,8}")
_MOST_WORDS = 3


def secrets_of_a_call(call: ToolCall) -> Iterator[Secret]:
    if may_take_a_secret(call.tool):
        is_named = _is_named_for_a_secret(call.tool)
        for name, value in _fields(call.args):
            is_proof = words.says(name, "security_question") or _A_PROOF.search(name)
            if is_proof or (is_named and _ANY_INPUT.search(name)) or _is_unexplained(name, value):
                yield Secret(value)
        for name, value in _fields(decoded(call.result)):
            is_a_code = is_named and name == "code" and _A_CODE.fullmatch(value)
            if is_a_code or (_is_unexplained(name, value) and not value.isdigit()):
                yield Secret(value)
    # A tool may do the asking, as one that collects key presses does.
    if _puts_a_secret_question(call):
        for name, value in _fields([call.args, decoded(call.result)]):
            if _AN_ANSWER.search(name) and len(value.split()) <= _MOST_WORDS:
                yield Secret(value)


def business_values(call: ToolCall) -> Iterator[str]:
    """Those whose field says what they are, unlike `value` or `input`."""
    for name, value in _fields([call.args, decoded(call.result)]):
        if words.says(name, "other_number") or not _ANY_INPUT.search(name):
            yield value


@lru_cache(maxsize=1024)
def may_take_a_secret(tool: str) -> bool:
    name = field_name(tool)
    is_of_a_thing = words.says(name, "other_number")
    return _is_named_for_a_secret(tool) or bool(_LETS_IN.search(name) and not is_of_a_thing)


def _is_named_for_a_secret(tool: str) -> bool:
    name = field_name(tool)
    is_named = words.says(name, "password", "code") or "security" in name
    return is_named or _CHECKS_A_SECRET.search(name) is not None


def _is_unexplained(name: str, value: str) -> bool:
    """Whether it looks like a code or a password, in a field that names nothing else."""
    is_other = kind_of(name) or is_quantity(name) or words.says(name, "other_number", "user_name")
    is_a_password = len(value) >= 8 and looks_chosen(value) and not value[0].isdigit()
    return not (is_other or name == "user") and bool(_A_CODE.fullmatch(value) or is_a_password)


def _puts_a_secret_question(call: ToolCall) -> bool:
    cues = ("password", "code", "security_question")
    if not any(each and words.gate(*cues).opens(str(each)) for each in (call.args, call.result)):
        return False
    fields = _fields([call.args, decoded(call.result)])
    return any(_A_QUESTION.search(name) and words.says(text, *cues) for name, text in fields)


def _fields(value: Any) -> Iterator[tuple[str, str]]:
    for at, leaf in walk(value):
        if type(leaf) in (str, int, float) and str(leaf).strip():
            yield field_name(field_at(at)), str(leaf)
