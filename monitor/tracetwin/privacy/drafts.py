"""Redacts a conversation while its spans arrive, doing for each batch only that batch's work."""

from collections.abc import Iterable

from msgspec.structs import replace

from tracetwin.privacy.answers import may_answer, may_ask, may_confirm
from tracetwin.privacy.redaction import Redaction, Redactor
from tracetwin.privacy.shapes import may_volunteer
from tracetwin.privacy.tool_calls import may_take_a_secret
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.assembly.continuation import HistoryLink
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.span import Reject, Span


def add_redacted(
    redactor: Redactor, draft: Draft, spans: list[Span], earlier: Iterable[Draft] = ()
) -> list[Reject]:
    """Takes spans, and drafts that prove to be of the same conversation, into a draft."""
    others = list(earlier)
    for other in others:
        draft.merge(other)
    redaction = Redaction(redactor)
    redaction.known.remember(draft.notes)
    rejects = draft.add(spans, redaction.scrub)
    if draft.changed:
        # Only the whole tells which question a reply follows, and most batches have neither.
        if others or any(map(_may_matter, draft.items_near(spans))):
            conversation = draft.assemble()
            redaction.listen(conversation.steps if conversation else [])
        if redaction.known.news or (others and redaction.known.notes):
            draft.rewrite(redaction.hide)
            draft.notes = redaction.known.notes
    return rejects


def starts_as_left(redactor: Redactor, raw: Draft, spans: Iterable[Span]) -> list[HistoryLink]:
    """Where a trace with no session takes up the talk, with only what was known then redacted.

    It may show a secret in its history that the draft before it holds otherwise, or still in full.
    """
    raw.add(spans)
    conversation = raw.assemble()
    if not (conversation and (turns := conversation.messages("user"))):
        return []
    redaction = Redaction(redactor)
    redaction.conversation(replace(conversation, steps=conversation.steps[: turns[-1][0]]))
    raw.rewrite(redaction.hide)
    return [link for link in raw.links() if link.rank]


def redact_again(redaction: Redaction, draft: Draft) -> None:
    """Searches all of a draft that was stored under other rules or settings."""
    redaction.known.remember(draft.notes)
    draft.rewrite(redaction.scrub)
    if conversation := draft.assemble():
        redaction.listen(conversation.steps)
    if redaction.known.notes:
        draft.rewrite(redaction.hide)
        draft.notes = redaction.known.notes


def _may_matter(item: Item) -> bool:
    if item.kind == "call":
        return may_take_a_secret(item.tool or "") or may_ask(item.body)
    body = item.body
    if item.kind == "user":
        return may_answer(body[1:-1]) or may_volunteer(body) or b"[secret:" in body
    return item.kind == "assistant" and (may_ask(body) or may_confirm(body) or may_volunteer(body))
