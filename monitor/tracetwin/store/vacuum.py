"""Tidying up after rows were deleted."""

from sqlmodel import col, delete, exists, select

from tracetwin.store.database import Database
from tracetwin.store.tables.conversations import ConversationRow, SetupRow


def drop_unused_setups(database: Database) -> None:
    used = exists().where(col(ConversationRow.setup_digest) == SetupRow.digest)
    # A locked setup is about to be used again.
    unused = select(SetupRow.digest).where(~used).with_for_update(skip_locked=True)
    with database.write() as session:
        session.exec(delete(SetupRow).where(col(SetupRow.digest).in_(unused)))


def give_space_back(database: Database) -> None:
    """Shrink SQLite's files, and empty its log of deleted text. PostgreSQL vacuums by itself."""
    if database.file:
        with database.engine.connect() as connection:
            sqlite = connection.connection.driver_connection
            assert sqlite is not None
            sqlite.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
