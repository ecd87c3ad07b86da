"""Puts new text in place of what is stored of a conversation, and leaves all else as it is."""

from collections.abc import Callable
from typing import Any

import msgspec
from sqlmodel import Session, col, delete, select, union, update

from tracetwin.store.conversations import Judged
from tracetwin.store.database import Database
from tracetwin.store.packing import pack, unpack
from tracetwin.store.settling import store_setups
from tracetwin.store.tables.cases import CaseRow
from tracetwin.store.tables.conversations import ConversationRow, DraftRow
from tracetwin.store.tables.incidents import FixRow
from tracetwin.store.tables.replays import ModelResponseRow, ReplayRow
from tracetwin.store.tables.reviews import ReviewRow
from tracetwin_evaluators.conversation import Setup

Rewrite = Callable[[Any], Any]


def names_after(session: Session, source: str, after: str | None, limit: int) -> list[str]:
    """The next conversations and drafts, in order of name."""
    queries = [
        select(table.name).where(table.source == source, after is None or table.name > after)
        for table in (ConversationRow, DraftRow)
    ]
    return list(session.connection().scalars(union(*queries).order_by("name").limit(limit)))


def rewrite_conversation(session: Session, database: Database, new: Judged) -> None:
    """Its draft is packed against its bytes, and so has to be written again after this."""
    conversation = new.conversation
    changes = {
        "setup_digest": store_setups(session, [conversation.setup])[0],
        "body": pack(msgspec.structs.replace(conversation, setup=Setup())),
        "report": pack(new.report),
        "user_hash": database.user_hash(conversation.user_id),
    }
    session.exec(update(ConversationRow).where(col(ConversationRow.id) == new.id).values(changes))
    # They may quote it, and no request will be the same again.
    session.exec(delete(ModelResponseRow).where(col(ModelResponseRow.conversation_id) == new.id))


def rewrite_what_quotes(session: Session, rewrites: dict[int, Rewrite]) -> int:
    """The replays, fixes and reviews of conversations, by id. Returns how many changed."""
    replays = select(CaseRow.conversation_id, ReplayRow).join(ReplayRow)
    of_these = col(CaseRow.conversation_id).in_(rewrites)
    rows: list[tuple[int, Any]] = list(session.exec(replays.where(of_these).with_for_update()))
    for table in (FixRow, ReviewRow):
        query = select(table).where(col(table.conversation_id).in_(rewrites)).with_for_update()
        rows += [(row.conversation_id, row) for row in session.exec(query)]  # type: ignore[attr-defined]
    return sum(_rewrite_row(row, rewrites[id]) for id, row in rows)


def _rewrite_row(row: Any, rewrite: Rewrite) -> bool:
    old = {name: getattr(row, name, None) for name in ("utterance", "error", "note", "result")}
    old["result"] = old["result"] and unpack(old["result"], Any)
    changes = {name: new for name, new in rewrite(old).items() if new != old[name]}
    for name, new in changes.items():
        setattr(row, name, pack(new) if name == "result" else new)
    return bool(changes)
