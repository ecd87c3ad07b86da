"""Whether a conversation's id gives its caller away, as a phone number or an address would."""

import re
from urllib.parse import unquote

from tracetwin.privacy.kinds import kind_of
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.values import decoded, field_at, walk

_NOBODYS = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![0-9a-z])(?=\d*[a-f])[0-9a-f]{16,}(?![0-9a-z])|\d{20,}"
    r"|(?<![\d+])20[2-9]\d-?(?:0[1-9]|1[0-2])-?[0-3]\d"
    r"(?:[t_ -](?:[0-2]\d:?[0-5]\d(?::?\d\d)?))?(?!\d)"
)
"""UUIDs, hashes, and dates with their times."""
_A_CONTACT = re.compile(r"@|\d(?:[ .()-]{0,2}\d){6}")
_WORD = re.compile(r"[^\W\d_]{3,}|\d{4,}")


def is_personal(id: str, conversation: Conversation) -> bool:
    plain = _NOBODYS.sub(" ", folded(unquote(id)))
    if _A_CONTACT.search(plain):
        return True
    known = [conversation.metadata, {"user_id": conversation.user_id}]
    known += [
        decoded(part) for _, call in conversation.calls() for part in (call.args, call.result)
    ]
    personal = (str(value) for at, value in walk(known) if value and kind_of(field_at(at)))
    # In "user-7" it is the number that identifies, and "user" is in many a harmless id.
    words = {word for value in personal for word in _WORD.findall(folded(value))}
    return any(kind_of(word) is None for word in words.intersection(_WORD.findall(plain)))


def public_name(conversation: Conversation, position: int) -> str:
    """What a report calls it: its id, a trace's id, or else its place in the input."""
    ids = [conversation.id, *conversation.trace_ids[:1]]
    return next((id for id in ids if not is_personal(id, conversation)), f"conversation {position}")
