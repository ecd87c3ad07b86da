"""Works out a caller's profile and circumstances from their conversation, with no model."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from itertools import groupby
from typing import Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from tracetwin.privacy.kinds import field_name, kind_of
from tracetwin.replay.cases.profile import CallerProfile, Checkpoint
from tracetwin_evaluators.conversation import Conversation, Message
from tracetwin_evaluators.language.acts import Act, Sentence
from tracetwin_evaluators.language.clock import stated_time, time_zone
from tracetwin_evaluators.language.glossary import WORD, Glossary, glossary_of
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.own_examples import OwnExamples
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.spelling import IDENTIFIER, mentions
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.tools.effects import Declarations, ToolEffects
from tracetwin_evaluators.values import field_at, is_scalar, walk

CallChannel = Literal["voice", "chat", "sms"]
CallDirection = Literal["inbound", "outbound"]

_COULD_BE_A_FACT = re.compile(r"(?!(?:yes|no)$).{2,60}", re.I)
_WORD_OR_MARK = re.compile(r"[^\W\d_][\w'-]+|\S")
_NAMED_VALUES = {"id", "email", "zip", "phone"}
_MOST_WORDS_OF_A_NAME = 3
_NOON = time(12)
_ON_FILE = {
    "birth": "date of birth",
    "email": "email",
    "phone": "phone number",
    "postcode": "zip code",
    "street": "address",
    "name": "name",
}


def derive_profile(
    conversation: Conversation, is_guard: bool, declared: Declarations, examples: OwnExamples
) -> CallerProfile | None:
    said = [message.content for _, message in conversation.messages("user")]
    if not said:
        return None
    glossary = glossary_of(conversation, examples)
    facts, tools = _facts(conversation, glossary), ToolEffects.of([conversation], declared)
    # What a failing call wrote may be the very failure, so only a guard must write it again.
    writes = [
        call.tool for _, call in conversation.calls() if call.succeeded and tools.writes(call.tool)
    ]
    return CallerProfile(
        objective=next((text for text in said if len(glossary.terms(text)) > 1), said[0]).strip(),
        facts=facts,
        on_file=_on_file(conversation, facts),
        checkpoints=[
            Checkpoint(name=f"{tool} succeeds", tool=tool, required=is_guard)
            for tool in dict.fromkeys(writes)
        ],
    )


def channel_of(conversation: Conversation) -> CallChannel:
    label = " ".join([str(conversation.metadata.get("channel", "")), *conversation.tags])
    labels = set(name_words(label.lower()))
    if labels & {"sms", "whatsapp"}:
        return "sms"
    cut_in = any(message.interrupted for _, message in conversation.messages())
    return "voice" if labels & {"voice", "phone", "telephone"} or cut_in else "chat"


def direction_of(conversation: Conversation, examples: OwnExamples) -> CallDirection:
    if stated := str(conversation.metadata.get("direction", "")).lower():
        return "outbound" if stated.startswith("out") else "inbound"
    first = next((message for _, message in conversation.messages()), None)
    calls_out = (
        first
        and first.role == "assistant"
        and glossary_of(conversation, examples).read(first.content, first.role).does(Act.CALLS_OUT)
    )
    return "outbound" if calls_out or "outbound" in conversation.tags else "inbound"


def clock_of(conversation: Conversation, otherwise: datetime) -> tuple[datetime, str]:
    """The time that the agent took it to be, and its zone. The prompt's word comes first."""
    named = conversation.metadata.get("timezone") or conversation.metadata.get("time_zone")
    stated, started = stated_time(conversation.setup.prompts), conversation.started_at
    zone = stated.zone or time_zone(str(named)) or ZoneInfo("UTC")
    if stated.day is None:
        now = (started or otherwise).astimezone(UTC)
    else:
        hour = stated.hour or (started.astimezone(zone).time() if started else _NOON)
        now = datetime.combine(stated.day, hour, zone)
    if isinstance(zone, ZoneInfo):
        return now, zone.key
    # The prompt gave only an offset, and a case needs a zone's name.
    names = sorted(available_timezones(), key=lambda name: (not name.startswith("Etc/"), name))
    zones = filter(None, map(time_zone, [str(named), "UTC", *names]))
    return now, next((z.key for z in zones if z.utcoffset(now) == zone.utcoffset(now)), "UTC")


def _facts(conversation: Conversation, glossary: Glossary) -> dict[str, str]:
    """What the caller said that they named themselves, or that went into a named argument."""
    given: dict[str, list[str]] = {}
    for _, call in sorted(conversation.calls(), key=lambda found: not found[1].succeeded):
        for name, value in _named_values(call.args):
            if value not in given.get(name, ()) and _came_from_the_caller(conversation, value):
                given.setdefault(name, []).append(value)
    facts = {name: values[0] for name, values in given.items()}
    for name, values in given.items():
        if len(values) > 1 and name.endswith(" id"):
            facts[f"{name}s"] = " and ".join(values)
    for _, message in conversation.messages("user"):
        for sentence in glossary.read(message.content, "user").sentences:
            for name, value in _stated(sentence, glossary):
                if not any(glossary.terms(name) == glossary.terms(known) for known in facts):
                    facts[name] = value
    if "first name" in facts and "last name" in facts:
        facts.setdefault("name", f"{facts['first name']} {facts['last name']}")
    return facts


def _stated(sentence: Sentence, glossary: Glossary) -> Iterator[tuple[str, str]]:
    """Each fact that a sentence both names and gives, as "my order number is 48213" does."""
    text, start = sentence.text, 0
    if (
        sentence.does(Act.GIVES_ID | Act.GIVES_EMAIL | Act.GIVES_ADDRESS | Act.GIVES_PHONE)
        is not False
    ):
        for begin, end in _ids(text, glossary.language):
            name = _last_noun_phrase(WORD.findall(text[start:begin].lower()), glossary)
            if glossary.terms(name) & _NAMED_VALUES:
                yield name, text[begin:end]
            start = end
    if sentence.does(Act.GIVES_NAME):
        words = _WORD_OR_MARK.findall(text)
        runs = groupby(words, lambda word: word[0].isupper() and bool(glossary.terms(word)))
        names = [list(run) for is_name, run in runs if is_name]
        yield from (("name", " ".join(name)) for name in names if 1 < len(name) <= 3)


def _ids(text: str, language: str) -> list[tuple[int, int]]:
    """Where an id is written, or else said letter by letter."""
    spelt = (m for m in read_values(text, language=language) if m.kind == "id")
    return [m.span() for m in IDENTIFIER.finditer(text)] or [(m.start, m.end) for m in spelt]


def _last_noun_phrase(words: list[str], glossary: Glossary) -> str:
    """From "and my order number is", or "mi número de pedido es", the words for the thing."""
    telling = [at for at, word in enumerate(words) if glossary.terms(word)][-2:]
    if not telling or len(words) - telling[-1] > _MOST_WORDS_OF_A_NAME:
        return ""
    is_one_phrase = telling[-1] - telling[0] < _MOST_WORDS_OF_A_NAME
    return " ".join(words[telling[0 if is_one_phrase else -1] : telling[-1] + 1])


def _named_values(record: Any, into_lists: bool = True) -> Iterator[tuple[str, str]]:
    for at, value in walk(record):
        name = field_name(field_at(at)).replace("_", " ")
        is_fact = name and is_scalar(value) and _COULD_BE_A_FACT.fullmatch(str(value))
        if is_fact and (into_lists or int not in map(type, at)):
            yield name.removesuffix("s") if type(at[-1]) is int else name, str(value)


def _came_from_the_caller(conversation: Conversation, value: str) -> bool:
    """An id that the agent read out first is no knowledge of theirs. A choice among words is."""
    said = (step for step in conversation.steps if isinstance(step, Message))
    roles = (message.role for message in said if mentions(plain(message.content), value))
    return next(roles, None) == "user" if IDENTIFIER.fullmatch(value) else "user" in roles


def _on_file(conversation: Conversation, facts: dict[str, str]) -> dict[str, str]:
    """Personal details in the first record found by something the caller gave, or by their line."""
    labels = [
        value for _, value in _named_values(conversation.metadata) if IDENTIFIER.search(value)
    ]
    keys = [*facts.values(), *labels, conversation.user_id]
    for _, call in conversation.calls():
        if not call.succeeded or not any(value in keys for _, value in _named_values(call.args)):
            continue
        if isinstance(call.result, str):
            keys.append(call.result)
        found: dict[str, list[str]] = {}
        for key, value in _named_values(call.result, into_lists=False):
            if name := _ON_FILE.get(kind_of(key) or key):
                found.setdefault(name, []).append(value)
        said = {kind_of(name) for name in facts} | {"name"} & facts.keys()
        if found.keys() - {"name"}:  # A name alone may be a product's.
            return {
                name: " ".join(values[:2]) if name in ("name", "address") else values[0]
                for name, values in found.items()
                if (kind_of(name) or name) not in said
            }
    return {}
