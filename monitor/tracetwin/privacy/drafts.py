"""Redacts a conversation while its spans arrive, doing for each batch only that batch's work."""

from collections.abc import Iterable

from msgspec.structs import replace

from tracetwin.privacy.answers import is_read_as_asking, may_ask, may_confirm
from tracetwin.privacy.redaction import Redaction, Redactor
from tracetwin.privacy.shapes import may_volunteer
from tracetwin.privacy.tool_calls import may_take_a_secret
from tracetwin.privacy.unplaced import may_be_a_code, may_be_a_password
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.span import Reject, Span
from tracetwin_connectors.values import loads
from tracetwin_evaluators.conversation import Conversation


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
        if others or _may_hold_an_answer(draft.items_near(spans)):
            conversation = draft.assemble()
            redaction.listen(conversation.steps if conversation else [], is_over=False)
        if redaction.known.news or (others and redaction.known.notes):
            draft.rewrite(redaction.hide)
            draft.notes = redaction.known.notes
    return rejects


def keep_starts(
    redactor: Redactor, draft: Draft, before: Draft, raw: Draft, spans: Iterable[Span]
) -> None:
    """Notes where a trace with no session takes up the talk, as the draft before it has that.

    It may show a secret in its history that the other draft holds otherwise, or still in full.
    `before` is its own draft without these spans, and `raw` an empty one.
    """
    raw.add(spans)
    conversation = raw.assemble()
    if conversation and (turns := conversation.messages("user")):
        redaction = Redaction(redactor)
        redaction.conversation(replace(conversation, steps=conversation.steps[: turns[-1][0]]))
        raw.rewrite(redaction.hide)
    for link in (*before.links(), *raw.links()):
        if link.rank:
            draft.former_starts.setdefault(link.digest, link.rank)


def redacted_to_the_end(redactor: Redactor, draft: Draft) -> Conversation | None:
    """Its conversation, redacted. What only the end shows to be secret leaves the draft too."""
    if not (conversation := draft.assemble()):
        return None
    redaction = Redaction(redactor)
    conversation = redaction.conversation(conversation)
    if not redaction.known.notes.keys() <= draft.notes.keys():
        draft.rewrite(redaction.hide)
        draft.notes = redaction.known.notes | draft.notes
    return conversation


def redact_again(redaction: Redaction, draft: Draft) -> None:
    """Searches all of a draft that was stored under other rules or settings."""
    redaction.known.remember(draft.notes)
    draft.rewrite(redaction.scrub)
    if conversation := draft.assemble():
        redaction.listen(conversation.steps)
    if redaction.known.notes:
        draft.rewrite(redaction.hide)
        draft.notes = redaction.known.notes


def _may_hold_an_answer(items: list[Item]) -> bool:
    def said(kind: str) -> Iterable[str]:
        return (str(loads(item.body)) for item in items if item.kind == kind)

    return any(map(_may_matter, items)) or (
        any(map(may_be_a_password, said("user"))) and any(map(is_read_as_asking, said("assistant")))
    )


def _may_matter(item: Item) -> bool:
    if item.kind == "call":
        return may_take_a_secret(item.tool or "") or may_ask(item.body)
    body = item.body
    if item.kind == "user":
        return may_be_a_code(body[1:-1]) or may_volunteer(body) or b"[secret:" in body
    return item.kind == "assistant" and (may_ask(body) or may_confirm(body) or may_volunteer(body))
