"""Copies a whole database to another, of either kind: for backups, restores and moves."""

from contextlib import closing
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, Table, func, select
from sqlmodel import SQLModel

from tracetwin.store.database import Database, open_existing
from tracetwin.store.replays import forget_workflows
from tracetwin.store.tables.sources import ReplicaRow, SecretRow
from tracetwin_evaluators.errors import InputError

_ROWS_AT_ONCE = 1000
_MADE_ON_OPENING = (SecretRow.__tablename__, ReplicaRow.__tablename__)


def back_up(url: str, file: Path) -> int:
    if file.exists():
        raise InputError("already exists, and a backup never overwrites", file)
    # A backup that was cut short must not look like a whole one.
    partial = file.with_name(f"{file.name}.partial").absolute()
    partial.unlink(missing_ok=True)
    rows = copy_database(url, f"sqlite:///{partial}")
    partial.rename(file)
    return rows


def restore_from(file: Path, url: str) -> int:
    if not file.is_file() or not file.stat().st_size:
        raise InputError("no such file, or an empty one", file)
    # Opening a database migrates it, and the backup itself must stay as it is.
    with TemporaryDirectory() as folder:
        copy = str(copyfile(file, Path(folder, "backup.db")))
        try:
            return copy_database(f"sqlite:///{copy}", url)
        except InputError as error:
            raise InputError(error.cause, file if str(error.path) == copy else error.path) from None


def copy_database(from_url: str, to_url: str) -> int:
    """Copy one snapshot in one transaction, and return the number of rows."""
    tables = [t for t in SQLModel.metadata.sorted_tables if t.name != ReplicaRow.__tablename__]
    with (
        closing(open_existing(from_url)) as origin,
        closing(Database(to_url)) as target,
        origin.engine.connect() as reader,
        target.write() as session,
    ):
        writer = session.connection()
        for table in tables:
            if table.name in _MADE_ON_OPENING:
                writer.execute(table.delete())
            elif writer.execute(select(table).limit(1)).first():
                raise InputError("already holds data; use a new, empty database", target.name)
        if origin.file is None:
            reader.execution_options(isolation_level="REPEATABLE READ")
        rows = sum(_copy_table(table, reader, writer) for table in tables)
        forget_workflows(session)
        return rows


def _copy_table(table: Table, reader: Connection, writer: Connection) -> int:
    copied = 0
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
    for rows in reader.execute(query).mappings().partitions():
        writer.execute(table.insert(), [dict(row) for row in rows])
        copied += len(rows)
    if writer.dialect.name == "postgresql" and (id := table.autoincrement_column) is not None:
        # New rows must be numbered after the copied ones.
        sequence = func.pg_get_serial_sequence(f'"{table.name}"', id.name)
        writer.execute(select(func.setval(sequence, func.max(id))))
    return copied
