"""Turns card numbers, credentials and configured fields into tokens before they are stored.

Equal values become equal tokens, spoken or written, so that checks which compare them still can.
"""

import hmac
import re
from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase
from typing import Any

import msgspec
import re2

from tracetwin.privacy.cards import find_cards, is_card
from tracetwin.privacy.digits import (
    NUMBER_WORD,
    Edit,
    digit_runs,
    digits_of,
    edited,
    luhn_completed,
    renumber,
)
from tracetwin.privacy.fields import field_name, is_listed, map_text
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.conversation import Conversation, Message, Prompt, ToolCall

CARD_TOKEN_PREFIX = "9999"
"""No card scheme issues numbers that start so."""
TOKEN = re.compile(r"\[secret:[a-z]{8}\]")

# In these names "_" stands for any separator, or none.
_PASSWORDS = (
    "pass_word|passwd|pass_phrase|secret|secret_key|api_key|private_key"
    "|(?:access|auth|refresh|session|bearer|api)_token|security_answer"
)
_CODES = "pin|pass_code|cv[vc]_2?|otp|ssn|(?:security|verification|one_time)_code|social_security"
_CREDENTIAL = (
    r"\b(?:[sr]k[-_](?:live|test|proj|ant|lf)[-_][\w-]{16,}|sk-[A-Za-z0-9]{20,}|lsv2_\w{20,}"
    r"|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[a-z]-[\w-]{10,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|\d{3}-\d{2}-\d{4}\b)"
)


def _spaced(names: str) -> str:
    return names.replace("_", "[ _-]?")


_PASSWORD_FIELD = re.compile(rf"(?:^|_)(?:{_spaced(_PASSWORDS)})$")
_CODE_FIELD = re.compile(rf"(?:^|_)(?:{_spaced(_CODES)})(?:_code|_number)?$")
_BARE_SECRETS = re.compile(
    rf"(?<![\w-])({_CREDENTIAL})(?![\w-])|\bBearer ([\w.~+/-]{{16,}}=*)|://[^\s:/@]+:([^\s/@]+)@"
    r"|(-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?)"
)
_CODE_CUE = re.compile(
    rf"(?<![a-z])(?:{_spaced(_CODES)})(?: code| number)?(?: on the back)?"
    r"(?:,? (?:it )?(?:is|was|to)|,? it['’]s|['’]s)?[\s:=,\"'*]{1,5}",
    re.I,
)
_PASSWORD_CUE = re.compile(
    rf"(?P<mine>\bmy (?:\w+ )?)?(?<!\[)(?:{_spaced(_PASSWORDS)})(?:[\"']? ?[:=] ?| (?:is|was):? )"
    r"(?:\"(?P<double>[^\"\n]{1,200})\"|'(?P<single>[^'\n]{1,200})'|(?P<bare>[^\s&]*[^\s.,;?&]))",
    re.I,
)
_STATE_OF_A_PASSWORD = re.compile(
    r"[a-z]{1,4}|\w+(?:ed|ing|ly)|\w+n['’]t|wrong|incorrect|invalid|correct|right|still|reset"
    r"|stolen|broken|different|secure|private|already",
    re.I,
)
_WORD = re.compile(r"[^\s\"'(]*[^\s.,;:?\"')]")
_LONGEST_PHRASE = 5


class Redactor:
    def __init__(self, settings: PrivacySettings, key: bytes, cards: bool = True) -> None:
        """`cards=False` leaves card numbers to a caller that replaces them itself."""
        self._key, self._cards = key, cards
        self._fields = {field_name(name).replace("_", "") for name in settings.redact_fields}
        configured = ["[ _.-]?".join(map(re2.escape, name)) for name in sorted(self._fields)]
        # Nearly all traffic holds nothing to redact, and is told so in one pass over its JSON.
        suspects = [
            r"(?:\d[ ,.()\-–\x{a0}]{0,3}|\d\\n){13}",
            rf"\b(?:{NUMBER_WORD})[ ,.-]+(?:\d|(?:{NUMBER_WORD})\b)",
            _spaced(_PASSWORDS),
            rf"(?:{_spaced(_CODES)})(?:[^a-z]|code|number)",
            rf"{_CREDENTIAL}|bearer |://[^\s:/@\"]+:[^\s/@\"]+@",
            *configured,
        ]
        self._suspects = _compiled("|".join(suspects))

    def scrub(self, value: Any) -> Any:
        """A JSON value or a text, redacted. Doing it twice changes nothing more."""
        return self._scrubbed(value) if self._is_suspect(value) else value

    def conversation(self, conversation: Conversation) -> Conversation:
        """Also redacts a secret where nothing marks it as one, if something does elsewhere."""
        prompts = conversation.setup.prompts
        if not self._is_suspect([conversation.steps, conversation.metadata, prompts]):
            return conversation
        parts = [conversation.metadata, [prompt.text for prompt in prompts]] + [
            [step.args, step.result, step.error]
            if isinstance(step, ToolCall)
            else step.content
            if isinstance(step, Message)
            else None
            for step in conversation.steps
        ]
        parts = [self.scrub(part) for part in parts]
        if tokens := set(TOKEN.findall(msgspec.json.encode(parts).decode())):
            parts = map_text(parts, lambda text: edited(text, self._unmarked(text, tokens)))
        return _rebuilt(conversation, parts)

    def _is_suspect(self, value: Any) -> bool:
        try:
            return bool(self._suspects.Match(msgspec.json.encode(value) + b" "))
        except (TypeError, ValueError):  # What JSON can't hold, such as a lone surrogate.
            return True

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, str):
            return edited(value, self._edits(value)) if self._is_suspect(value) else value
        if isinstance(value, dict):
            return {self._scrubbed(key): self._field(str(key), item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        if self._cards and type(value) is int and 10**12 < value < 10**19 and is_card(str(value)):
            return int(self._card_token(str(value)))
        return value

    def _field(self, key: str, value: Any) -> Any:
        name = field_name(key)
        if is_listed(key, self._fields):
            return self._hidden(value)
        if type(value) in (str, int) and (
            _PASSWORD_FIELD.search(name) or (_CODE_FIELD.search(name) and _has_digits(str(value)))
        ):
            return self._hidden(value)
        return self._scrubbed(value)

    def _hidden(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._hidden(item) for item in value]
        return value if value in (None, "") or isinstance(value, bool) else self._token(str(value))

    def _edits(self, text: str) -> Iterator[Edit]:
        for card in find_cards(text) if self._cards else ():
            yield from renumber(card, self._card_token(digits_of(card)))
        for match in _BARE_SECRETS.finditer(text):
            group = match.lastindex or 0
            yield *match.span(group), self._token(match[group])
        if cues := {match.end() for match in _CODE_CUE.finditer(text)}:
            for run in digit_runs(text):
                if run[0].start in cues and 3 <= len(digits_of(run)) <= 12:
                    yield run[0].start, run[-1].end, self._token(digits_of(run))
        for match in _PASSWORD_CUE.finditer(text):
            if not (bare := match["bare"]) or _reads_as_a_password(bare, bool(match["mine"])):
                group = match.lastindex or 0
                yield *match.span(group), self._token(match[group])

    def _unmarked(self, text: str, tokens: set[str]) -> Iterator[Edit]:
        spans = [(run[0].start, run[-1].end) for run in digit_runs(text)]
        words = [match.span() for match in _WORD.finditer(text)]
        for at, (start, _) in enumerate(words):
            spans += [(start, end) for _, end in words[at : at + _LONGEST_PHRASE]]
        for start, end in spans:
            token = self._token(text[start:end])
            if token in tokens and end - start > 2 and text[start - 1 : start] != "$":
                yield start, end, token

    def _token(self, secret: str) -> str:
        if TOKEN.fullmatch(secret):
            return secret
        run = next(digit_runs(secret), ())
        if run and run[-1].end - run[0].start == len(secret):
            secret = digits_of(run)
        letters = (ascii_lowercase[byte % 26] for byte in self._digest(secret.casefold())[:8])
        return f"[secret:{''.join(letters)}]"

    def _card_token(self, digits: str) -> str:
        middle = str(int.from_bytes(self._digest(digits)))[9 - len(digits) :]
        return luhn_completed(CARD_TOKEN_PREFIX + middle, digits[-4:])

    def _digest(self, secret: str) -> bytes:
        return hmac.digest(self._key, secret.encode(errors="replace"), "sha256")


@cache
def _compiled(pattern: str) -> Any:
    # A set only says whether it matched, which spares RE2 the search for where.
    patterns = re2.Set.SearchSet()
    patterns.Add(f"(?i){pattern}")
    patterns.Compile()
    return patterns


def _has_digits(text: str) -> bool:
    return any(digit_runs(text))


def _reads_as_a_password(word: str, said_to_be_mine: bool) -> bool:
    if _STATE_OF_A_PASSWORD.fullmatch(word):
        return False
    return said_to_be_mine or (len(word) > 3 and not word.strip("*{}").isalpha())


def _rebuilt(conversation: Conversation, parts: list[Any]) -> Conversation:
    replace = msgspec.structs.replace
    metadata, texts, *contents = parts
    steps = []
    for step, content in zip(conversation.steps, contents, strict=True):
        if isinstance(step, Message):
            step = replace(step, content=content)
        elif isinstance(step, ToolCall):
            step = replace(step, args=content[0], result=content[1], error=content[2])
        steps.append(step)
    setup = conversation.setup
    prompts = [Prompt(text, old.agent) for text, old in zip(texts, setup.prompts, strict=True)]
    return replace(
        conversation, steps=steps, metadata=metadata, setup=replace(setup, prompts=prompts)
    )
