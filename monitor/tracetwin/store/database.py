"""Connections and transactions, on SQLite or PostgreSQL."""

import hmac
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, create_engine, event, func, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, ProgrammingError
from sqlmodel import Session as Session  # Other floors pass one on, and never query it.
from sqlmodel import SQLModel, select

from tracetwin.store.schema import upgrade
from tracetwin.store.tables.sources import SecretRow
from tracetwin_evaluators.errors import InputError

Row = TypeVar("Row", bound=SQLModel)
Values = dict[str, Any]
"""A row by its columns."""

_SQLITE_PRAGMAS = (
    "auto_vacuum=INCREMENTAL",  # Lets retention give space back. It must precede the first table.
    "journal_mode=WAL",
    "synchronous=NORMAL",
    "journal_size_limit=16777216",
    "cache_size=-256",  # In KiB, for each connection. The system caches the file for all of them.
    "foreign_keys=ON",
    "secure_delete=ON",  # Erased text must not linger in free pages.
)
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
# An error's message would otherwise quote the row, and with it a conversation.
_ENGINE: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1}


class DatabaseUnavailableError(Exception):
    """The database is down, locked, full or damaged. The message quotes no row."""


class Database:
    """An open database whose schema is current."""

    def __init__(self, url: str) -> None:
        self.url = make_url(url)
        self.file = (
            Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        )
        self.name = str(self.file or self.url.set(query={}))
        """For messages: it holds no password."""
        if self.file:
            self.engine = create_engine(
                self.url, connect_args={"timeout": 30}, pool_size=3, pool_use_lifo=True, **_ENGINE
            )
            event.listen(self.engine, "connect", _configure_sqlite)
            event.listen(self.engine, "begin", _begin_sqlite)
        else:
            self.engine = create_engine(
                self.url, connect_args=_POSTGRESQL_TIMEOUTS, pool_pre_ping=True, **_ENGINE
            )
            event.listen(self.engine, "connect", _configure_postgresql)
        self._writer = self.engine.execution_options(writes=True)
        self._secrets: dict[str, bytes] = {}
        try:
            if self.file and not self.file.exists():
                self.file.parent.mkdir(parents=True, exist_ok=True)
                # SQLite gives its journal files the permissions of this one.
                self.file.touch(mode=0o600)
            with self._writer.begin() as connection:
                upgrade(connection, self.name)
        except (DBAPIError, OSError) as error:
            raise InputError(f"can't open the database: {_cause_of(error)}", self.name) from None
        # Loaded now, because `digest` is called inside transactions and a load is one itself.
        self.secret("digest")

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _reporting_outages(), Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. It holds SQLite's only write lock, so run no check or request in it."""
        session = Session(self._writer, expire_on_commit=False)
        with _reporting_outages(), session, session.begin():
            yield session

    def secret(self, name: str) -> bytes:
        """A random key that every replica shares. Not for use inside `write`."""
        if name not in self._secrets:
            with self.write() as session:
                row = lock_row(session, SecretRow, {"name": name}, value=secrets.token_bytes(32))
            self._secrets[name] = row.value
        return self._secrets[name]

    def digest(self, *parts: str) -> str:
        """A keyed hash, which stands for an id that must not be stored."""
        return hmac.digest(self.secret("digest"), "\0".join(parts).encode(), "sha256")[:16].hex()

    def user_hash(self, user_id: str | None) -> str | None:
        return self.digest("user", user_id) if user_id else None

    def now(self, session: Session) -> datetime:
        """The one clock that all replicas agree on."""
        if self.file:
            return datetime.now(UTC)
        now: datetime = session.exec(select(func.clock_timestamp())).one()
        return now.astimezone(UTC)

    def ping(self) -> None:
        with self.read() as session:
            session.exec(select(1)).one()

    def close(self) -> None:
        self.engine.dispose()


def is_created(url: str) -> bool:
    """Opening a SQLite file creates it, which a command that only looks must not do."""
    parts = make_url(url)
    return parts.get_backend_name() != "sqlite" or Path(parts.database or "").is_file()


def open_existing(url: str) -> Database:
    if not is_created(url):
        raise InputError("no such database; `tracetwin run` makes it", make_url(url).database)
    return Database(url)


@contextmanager
def _reporting_outages() -> Iterator[None]:
    try:
        yield
    except (DataError, IntegrityError, ProgrammingError):
        raise  # The statement is at fault.
    except DBAPIError as error:
        raise DatabaseUnavailableError(f"database: {_cause_of(error)}") from None


def _cause_of(error: DBAPIError | OSError) -> str:
    """Only the first line, since later ones may quote a row."""
    return str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]


def insert(session: Session, table: type[SQLModel]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that has the `on_conflict_…` methods, on either database."""
    is_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(table) if is_sqlite else postgresql.insert(table)


def insert_new(session: Session, table: type[SQLModel], rows: Sequence[Values]) -> None:
    """Many rows in one statement, less those whose key is stored already."""
    if rows:
        session.connection().execute(insert(session, table).on_conflict_do_nothing(), rows)


def upsert(session: Session, table: type[SQLModel], key: list[str], rows: Sequence[Values]) -> None:
    """Many rows in one statement, each in place of the stored one with its key."""
    if rows:
        statement = insert(session, table)
        replace = {column: statement.excluded[column] for column in rows[0] if column not in key}
        session.connection().execute(
            statement.on_conflict_do_update(index_elements=key, set_=replace), rows
        )


def lock_row(session: Session, table: type[Row], key: Values, **initial: object) -> Row:
    """The row with this key, locked until the commit. If there is none, it is made first."""
    query = select(table).filter_by(**key).with_for_update()
    if stored := session.exec(query).first():
        return stored
    insert_new(session, table, [{**key, **initial}])
    return session.exec(query).one()


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `_begin_sqlite` starts the transactions.
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(connection: Any, _: object) -> None:
    # A replica that freezes inside a transaction must not keep its locks from the others.
    connection.execute("SET idle_in_transaction_session_timeout = '5min'")
    connection.commit()


def _begin_sqlite(connection: Connection) -> None:
    # A reader that turns writer fails at once if another has committed, so writers lock first.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
