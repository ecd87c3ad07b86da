"""Applies today's redaction to what is already stored."""

import re
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from tracetwin.config import Config
from tracetwin.privacy.drafts import redact_again
from tracetwin.privacy.redaction import Redaction, Redactor
from tracetwin.store import rewriting
from tracetwin.store.conversations import Judged, load_named
from tracetwin.store.database import Database, Session
from tracetwin.store.drafts import Drafts
from tracetwin.store.model_budget import erase_unowned_responses
from tracetwin.store.retention import reclaim_space
from tracetwin.store.sources import lock_source, stored_sources
from tracetwin_connectors.assembly import Draft
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report

_PAGE = 32
"""A poller waits for one page at most."""
_CUT_SHORT = re.compile(r'[^\s"]+…')


@dataclass
class Redacted:
    """How many were read, and how many of each kind changed."""

    read: int = 0
    conversations: int = 0
    drafts: int = 0
    replays_and_notes: int = 0


def store_redactor(config: Config, database: Database) -> Redactor:
    return Redactor(config.privacy, database.secret("redaction"))


def redact_store(config: Config, database: Database) -> Redacted:
    """Former sources too. It may be stopped at any point, and run again."""
    redactor, result = store_redactor(config, database), Redacted()
    with database.read() as session:
        sources = [row.name for row in stored_sources(session)]
    for source in sources:
        names: list[str] | None = None
        while names is None or len(names) == _PAGE:
            with database.write() as session:
                lock_source(session, source)
                names = rewriting.names_after(session, source, names[-1] if names else None, _PAGE)
                _redact_page(session, database, redactor, source, names, result)
    reclaim_space(database)
    return result


def _redact_page(
    session: Session,
    database: Database,
    redactor: Redactor,
    source: str,
    names: list[str],
    result: Redacted,
) -> None:
    drafts = Drafts(session, source)
    drafted = drafts.load(names)
    settled = {old.conversation.id: old for old in load_named(session, source, names)}
    rewrites: dict[int, rewriting.Rewrite] = {}
    bodies = []
    for name in names:
        old, redaction = settled.get(name), Redaction(redactor)
        # Each may hold a secret that only the other marks as one.
        first = old and redaction.conversation(old.conversation)
        row, body = drafted.get(name, (None, b""))
        new_body = _redacted_draft(redaction, body, row.whole) if row else body
        has_changed = False
        if old and first:
            new = _redacted(old, redaction.conversation(first), redaction)
            rewrites[old.id] = redaction.prose
            if has_changed := new != old:
                rewriting.rewrite_conversation(session, database, new)
                erase_unowned_responses(session)
        if row and (has_changed or new_body != body):
            bodies.append((row, new_body))
        result.conversations += has_changed
        result.drafts += new_body != body
    drafts.rewrite(bodies)
    result.read += len(names)
    result.replays_and_notes += rewriting.rewrite_what_quotes(session, rewrites)


def _redacted_draft(redaction: Redaction, body: bytes, is_whole: bool) -> bytes:
    if is_whole:
        old = msgspec.json.decode(body, type=Conversation)
        return body if (new := redaction.conversation(old)) == old else msgspec.json.encode(new)
    draft = Draft.load(body)
    before = draft.dump()
    redact_again(redaction, draft)
    return body if (after := draft.dump()) == before else after


def _redacted(old: Judged, conversation: Conversation, redaction: Redaction) -> Judged:
    def reason(text: str) -> str:
        # A long value is quoted cut short, and so can't be recognised.
        return str(redaction.scrub(text if is_the_same else _CUT_SHORT.sub("…", text)))

    is_the_same = conversation == old.conversation
    verdicts = [replace(each, reason=reason(each.reason)) for each in old.report.verdicts]
    return replace(old, conversation=conversation, report=Report(verdicts))
