"""Turns card numbers, credentials and configured fields into tokens before they are stored.

Equal values become equal tokens, spoken or written, so that checks which compare them still can.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from hashlib import sha256
from itertools import combinations_with_replacement
from typing import Any
from urllib.parse import unquote_plus

import msgspec
import re2
from msgspec.structs import replace

from tracetwin.privacy import cards, credentials, statements, words
from tracetwin.privacy.answers import answered_secrets, may_ask
from tracetwin.privacy.cards import CARD_TOKEN_PREFIX
from tracetwin.privacy.kinds import field_meant, is_listed, is_quantity, kind_of, listed
from tracetwin.privacy.known import SHORT, KnownSecrets, Secret
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.privacy.tool_calls import secrets_of_a_call
from tracetwin_evaluators.conversation import Conversation, Handoff, Message, Step, ToolCall
from tracetwin_evaluators.language.digits import digits_of, only_digits
from tracetwin_evaluators.secret_tokens import TOKEN
from tracetwin_evaluators.values import decoded, field_at, walk

__all__ = ["CARD_TOKEN_PREFIX", "TOKEN", "Redaction", "Redactor"]

_URL_ENCODED = re.compile(r"%[0-9a-fA-F]{2}|\w\+\w+\+\w")
_QUOTING = ("args", "content", "error", "intended", "metadata", "note", "say", "text", "utterance")
_MOST_WORDS_OF_AN_ID = 12
_ABOUT = ("metadata", "end_reason", "tags", "user_id")


class Redactor:
    def __init__(self, settings: PrivacySettings, key: bytes) -> None:
        self.key = key
        self.fields = listed(settings.redact_fields)
        self._gate = words.Gate(
            *cards.SIGNS,
            *credentials.signs(),
            *statements.signs(),
            *("[ _.-]?".join(map(re2.escape, name)) for name in sorted(self.fields)),
        )
        # Many conversations share a prompt.
        self._in_text = lru_cache(maxsize=64)(lambda text: tuple(self._text_secrets(text)))

    def scrub(self, value: Any) -> Any:
        """A JSON value or a text, redacted. Doing it twice changes nothing more."""
        return Redaction(self).scrub(value)

    def conversation(self, conversation: Conversation) -> Conversation:
        """Also redacts a secret where nothing marks it as one, if something does elsewhere."""
        return Redaction(self).conversation(conversation)

    def alone(self, conversation: Conversation) -> Conversation:
        """With a key made from it: the same each time, and unknown to whoever lacks it."""
        key = sha256(msgspec.json.encode(conversation.steps)).digest()
        return Redaction(self, key).conversation(conversation)

    def redacted_forms(self, text: str) -> set[str]:
        """What a short text is stored as if a conversation shows a part of it to be secret."""
        words = [*re.finditer(r"[^\W\d_]+|\d+", text)][:_MOST_WORDS_OF_AN_ID]
        forms = {self.scrub(text)}
        for first, last in combinations_with_replacement(words, 2):
            known = KnownSecrets(self.key)
            known.learn(Secret(text[first.start() : last.end()]))
            forms.add(known.hide(text))
        return forms - {text}

    def is_suspect(self, value: Any) -> bool:
        try:
            return self._gate.opens(msgspec.json.encode(value))
        except (TypeError, ValueError):  # What JSON can't hold, such as a lone surrogate.
            return True

    def secrets_in(self, value: Any) -> Iterator[Secret]:
        """Those that a field, their own form or the words beside them give away."""
        if isinstance(value, str):
            if self.is_suspect(value):
                yield from self._in_text(value)
        elif isinstance(value, dict):
            for name, item in value.items():
                yield from self.secrets_in(name)
                yield from self._field_secrets(field_meant(str(name), value), item)
        elif isinstance(value, list):
            if len(value) == 2 and isinstance(value[0], str) and " " not in value[0]:
                yield from self._field_secrets(*value) if _is_a_header(value) else ()
            for item in value:
                yield from self.secrets_in(item)
        elif type(value) is int and 10**12 < value < 10**19 and cards.is_card(str(value)):
            yield Secret(str(value), "card")

    def is_secret(self, name: str, value: Any) -> bool:
        if value in (None, "") or isinstance(value, bool | dict | list):
            return False
        return is_listed(name, self.fields) or credentials.holds_a_credential(name, value)

    def _field_secrets(self, name: str, value: Any) -> Iterator[Secret]:
        if isinstance(value, dict | list) and self.holds_secrets(name, value):
            for _, leaf in walk(value):
                yield from self._field_secrets(name, leaf)
        elif self.is_secret(name, value):
            yield Secret(str(value))
            if credentials.credential_field(name) == "header":
                yield from map(Secret, credentials.parts_of_a_header(str(value)))
        elif kind_of(name) == "card" and len(only_digits(str(value)) or "") in cards.FIELD_LENGTHS:
            yield Secret(str(value), "card")
        else:
            yield from self.secrets_in(value)

    def holds_secrets(self, name: str, value: dict[Any, Any] | list[Any]) -> bool:
        """Whether all within it is as secret as its name says: backup codes, or cookies."""
        if is_listed(name, self.fields) or name.lower() in (
            "cookies",
            "cookie",
            "credentials",
            "secrets",
        ):
            return True
        if isinstance(value, dict):
            return credentials.is_a_credential_in_parts(name, value)
        is_flat = not any(isinstance(each, dict) for each in value)
        return is_flat and credentials.credential_field(name) is not None

    def _text_secrets(self, text: str) -> Iterator[Secret]:
        if (inner := decoded(text)) is not text:
            yield from self.secrets_in(inner)
            return
        for card, after in cards.cards_with_codes(words.flat(text)):
            yield Secret(digits_of(card), "card")
            if after:
                yield Secret(after)
        for found in credentials.find_credentials(text):
            yield from map(Secret, (found, *credentials.parts_of_a_header(found)))
        for name, value in credentials.written_fields(text):
            if self.is_secret(name, value) or kind_of(name) == "card":
                yield from self._field_secrets(name, value)
        yield from statements.stated_secrets(text)
        if _URL_ENCODED.search(text) and (plain := unquote_plus(text)) != text:
            yield from self.secrets_in(plain)


class Redaction:
    """That of one conversation. What it finds in one value, it hides in all that come after."""

    def __init__(self, redactor: Redactor, key: bytes = b"") -> None:
        self._redactor = redactor
        self.known = KnownSecrets(key or redactor.key)

    def scrub(self, value: Any) -> Any:
        return self.hide(value) if self._learn(value) or self.known.notes else value

    def hide(self, value: Any, name: str = "") -> Any:
        """Looks for no new secret."""
        if isinstance(value, dict):
            is_one = self._redactor.holds_secrets(name, value)
            return {
                self._key(key): self.hide(item, name if is_one else field_meant(str(key), value))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.hide(item, name) for item in value]
        if self._redactor.is_secret(name, value):
            return self.known.learn(Secret(str(value)))
        if type(value) not in (str, int) or (len(str(value)) < SHORT and is_quantity(name)):
            return value
        if (hidden := self.known.hide(text := str(value))) == text:
            return value
        return int(hidden) if type(value) is int and hidden.isdigit() else hidden

    def prose(self, record: Any) -> Any:
        """The JSON of a record that quotes conversations. Its own numbers and statuses stay."""
        for conversation in _conversations_in(record):
            self.conversation(conversation)
        # What a later part gives away goes from the earlier ones too.
        return _with_quotes(_with_quotes(record, self.scrub), self.hide)

    def listen(self, steps: list[Step], is_over: bool = True) -> None:
        """Learns what only the question before it, or the tool that it went to, marks as secret."""
        heard = self._hidden_steps(steps) if self.known.notes else steps
        for secret in answered_secrets(heard, is_over):
            self.known.learn(secret)
        for step in steps:
            for secret in secrets_of_a_call(step) if type(step) is ToolCall else ():
                self.known.learn(secret)

    def conversation(self, conversation: Conversation) -> Conversation:
        about = [getattr(conversation, name) for name in _ABOUT]
        prompts, steps = conversation.setup.prompts, conversation.steps
        if self._redactor.is_suspect([steps, about]):
            for step in steps:
                if type(step) is ToolCall:
                    self.known.notice_cards(str(step.args))
            self._learn(about)
            # Calls go first, as a field gives a value's exact bounds.
            for step in sorted(steps, key=lambda step: type(step) is Message):
                self._learn(_content(step))
        for prompt in prompts:
            self._learn(prompt.text)
        self.listen(steps)
        if self.known.notes:
            prompts = [replace(each, text=self.known.hide(each.text)) for each in prompts]
            conversation = replace(
                conversation,
                steps=self._hidden_steps(steps),
                setup=replace(conversation.setup, prompts=prompts),
                **dict(zip(_ABOUT, self.hide(about), strict=True)),
            )
        return self._with_quantities(conversation)

    def _learn(self, value: Any) -> bool:
        if not self._redactor.is_suspect(value):
            return False
        for secret in self._redactor.secrets_in(value):
            self.known.learn(secret)
        return True

    def _key(self, key: Any) -> Any:
        """A password may be an ordinary word, and so the name of some field."""
        is_a_name = not isinstance(key, str) or key.replace("_", "").isalpha()
        return key if is_a_name else self.known.hide(key)

    def _hidden_steps(self, steps: list[Step]) -> list[Step]:
        return [replace(step, **self.hide(_content(step))) for step in steps]

    def _with_quantities(self, conversation: Conversation) -> Conversation:
        """Gives back an amount that was hidden for equalling a code. A field shows it anyway."""
        steps = conversation.steps
        if not any(type(step) is Message and "[secret:" in step.content for step in steps):
            return conversation
        shown = {
            self.known.token(digits): digits
            for _, call in conversation.calls()
            for at, leaf in walk([call.args, call.result])
            if is_quantity(field_at(at)) and (digits := re.sub(r"\.0+$", "", str(leaf))).isdigit()
        }
        restored, is_asked = list(steps), False
        for at, step in conversation.messages():
            is_about_one = may_ask(TOKEN.sub("", step.content))
            if not (is_about_one or (is_asked and step.role == "user")):
                content = TOKEN.sub(lambda token: shown.get(token[0], token[0]), step.content)
                restored[at] = replace(step, content=content)
            is_asked = is_about_one if step.role == "assistant" else is_asked
        return replace(conversation, steps=restored)


def _conversations_in(record: Any) -> Iterator[Conversation]:
    if isinstance(record, dict):
        for name, item in record.items():
            if name == "conversation" and isinstance(item, dict):
                yield msgspec.convert(item, Conversation)
            elif not _is_quoted(name, record):
                yield from _conversations_in(item)
    elif isinstance(record, list | tuple):
        for item in record:
            yield from _conversations_in(item)


def _with_quotes(record: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(record, list | tuple):
        return [_with_quotes(item, change) for item in record]
    if isinstance(record, dict):
        return {
            name: change(item) if _is_quoted(name, record) else _with_quotes(item, change)
            for name, item in record.items()
        }
    return change(record) if isinstance(record, str) and " " in record else record


def _is_quoted(name: str, record: dict[str, Any]) -> bool:
    return name in _QUOTING or (name == "result" and "tool" in record)


def _is_a_header(pair: list[Any]) -> bool:
    return credentials.credential_field(pair[0]) == "header" and isinstance(pair[1], str)


def _content(step: Step) -> dict[str, Any]:
    if isinstance(step, ToolCall):
        return {"args": step.args, "result": step.result, "error": step.error}
    return {"args": step.args} if isinstance(step, Handoff) else {"content": step.content}
