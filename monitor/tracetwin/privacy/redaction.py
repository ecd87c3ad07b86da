"""Turns card numbers, credentials and configured fields into tokens before they are stored.

Equal values become equal tokens, spoken or written, so that checks which compare them still can.
"""

import hmac
import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase
from typing import Any

import msgspec
import re2

from tracetwin.privacy import credentials
from tracetwin.privacy.cards import find_cards, is_card, luhn_completed
from tracetwin.privacy.kinds import is_listed, listed
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.conversation import Conversation, Message, Prompt, Step, ToolCall
from tracetwin_evaluators.language.digits import (
    digit_runs,
    digits_of,
    only_digits,
    renumber,
)
from tracetwin_evaluators.language.edits import TextEdit, edited
from tracetwin_evaluators.language.lexicon import any_word_of
from tracetwin_evaluators.values import Location, rewritten

CARD_TOKEN_PREFIX = "9999"
"""No card scheme issues numbers that start so."""
TOKEN = re.compile(r"\[secret:[a-z]{8}\]")

_STORED_TOKEN = re.compile(TOKEN.pattern.encode())
_WORD = re.compile(r"[^\s\"'(]*[^\s.,;:?\"')]")
_LONGEST_PHRASE = 5


class Redactor:
    def __init__(self, settings: PrivacySettings, key: bytes) -> None:
        self._key = key
        self._fields = listed(settings.redact_fields)
        spoken = "|".join(map(any_word_of, ("numbers", "oh", "repeats")))
        signs = [
            r"(?:\d[ ,./()\-–\x{a0}]{0,3}|\d\\n){13}",
            rf"(?:^|[^a-z])(?:{spoken})[ ,.-]+(?:\d|(?:{spoken})(?:[^a-z]|$))",
            credentials.SIGNS,
            *("[ _.-]?".join(map(re2.escape, name)) for name in sorted(self._fields)),
        ]
        # Nearly all traffic holds nothing to redact, and is told so in one pass over its JSON.
        # A set only says whether it matched, which spares RE2 the search for where.
        self._suspects = re2.Set.SearchSet()
        self._suspects.Add(f"(?i){'|'.join(signs)}")
        self._suspects.Compile()

    def scrub(self, value: Any) -> Any:
        """A JSON value or a text, redacted. Doing it twice changes nothing more."""
        return self._scrubbed(value) if self._is_suspect(value) else value

    def conversation(self, conversation: Conversation) -> Conversation:
        """Also redacts a secret where nothing marks it as one, if something does elsewhere."""
        prompts = conversation.setup.prompts
        about = [conversation.metadata, conversation.end_reason]
        if not self._is_suspect([conversation.steps, about, prompts]):
            return conversation
        parts: list[Any] = [*about, [prompt.text for prompt in prompts]]
        parts += map(_content, conversation.steps)
        parts = [self.scrub(part) for part in parts]
        if scrub := self.knowing(msgspec.json.encode(parts)):
            parts = scrub(parts)
        return _rebuilt(conversation, parts)

    def knowing(self, redacted: bytes) -> Callable[[Any], Any] | None:
        """A `scrub` that also finds, bare, the secrets whose tokens some JSON holds, if it does."""
        if not (tokens := {token.decode() for token in _STORED_TOKEN.findall(redacted)}):
            return None

        def hide(text: Any) -> Any:
            return edited(text, self._unmarked(text, tokens)) if isinstance(text, str) else text

        return lambda value: rewritten(self.scrub(value), lambda _, leaf: hide(leaf), hide)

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
        if type(value) is int and 10**12 < value < 10**19 and is_card(str(value)):
            return int(self._card_token(str(value)))
        return value

    def _field(self, key: str, value: Any) -> Any:
        if is_listed(key, self._fields) or credentials.holds_a_credential(key, value):
            return rewritten(value, self._hidden)
        return self._scrubbed(value)

    def _hidden(self, _: Location, value: Any) -> Any:
        return value if value in (None, "") or isinstance(value, bool) else self._token(str(value))

    def _edits(self, text: str) -> Iterator[TextEdit]:
        for card in find_cards(text):
            yield from renumber(card, self._card_token(digits_of(card)))
        for start, end in credentials.find_credentials(text):
            yield start, end, self._token(text[start:end])

    def _unmarked(self, text: str, tokens: set[str]) -> Iterator[TextEdit]:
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
        digest = self._digest(only_digits(secret) or secret.casefold())
        letters = (ascii_lowercase[byte % 26] for byte in digest[:8])
        return f"[secret:{''.join(letters)}]"

    def _card_token(self, digits: str) -> str:
        middle = str(int.from_bytes(self._digest(digits)))[9 - len(digits) :]
        return luhn_completed(CARD_TOKEN_PREFIX + middle, digits[-4:])

    def _digest(self, secret: str) -> bytes:
        return hmac.digest(self._key, secret.encode(errors="replace"), "sha256")


def _content(step: Step) -> Any:
    if isinstance(step, ToolCall):
        return [step.args, step.result, step.error]
    return step.content if isinstance(step, Message) else None


def _rebuilt(conversation: Conversation, parts: list[Any]) -> Conversation:
    replace = msgspec.structs.replace
    metadata, end_reason, texts, *contents = parts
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
        conversation,
        steps=steps,
        metadata=metadata,
        end_reason=end_reason,
        setup=replace(setup, prompts=prompts),
    )
