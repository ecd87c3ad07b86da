"""Brings a database's schema up to this release."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from tracetwin.store.tables import metadata
from tracetwin_evaluators.errors import InputError

_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x7472_6163_6574


def upgrade(connection: Connection, name: str) -> None:
    if connection.dialect.name == "postgresql":
        # Replicas start together, and only one may migrate.
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    tables = inspect(connection).get_table_names()
    current = None
    if "alembic_version" in tables:
        current = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    # A migration's file is named for its revision, so that only an older database
    # needs Alembic, which takes 10 MB and a fifth of a second to load.
    revisions = sorted(file.name[1:5] for file in _MIGRATIONS.glob("versions/v*.py"))
    if current == revisions[-1]:
        return
    if not tables:
        _create(connection, revisions[-1])
        return
    if current is None or "conversation" not in tables:
        raise InputError("this database holds another program's tables; use an empty one", name)
    if current not in revisions:
        raise InputError(
            f"this database was written by a newer tracetwin (schema {current}); "
            "upgrade tracetwin, or restore a backup",
            name,
        )
    migrate(connection)


def _create(connection: Connection, revision: str) -> None:
    """What the migrations would make of an empty database, as a test makes sure."""
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)")
    connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{revision}')")


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
