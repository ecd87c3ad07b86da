"""Brings a database's schema up to this release."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from tracetwin_evaluators.errors import InputError

_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x7472_6163_6574


def upgrade(connection: Connection, name: str) -> None:
    if connection.dialect.name == "postgresql":
        # Replicas start together, and only one may migrate.
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
    scripts = ScriptDirectory(str(_MIGRATIONS))
    current = MigrationContext.configure(connection).get_current_revision()
    if current == scripts.get_current_head():
        return
    if current and current not in {script.revision for script in scripts.walk_revisions()}:
        raise InputError(
            f"this database was written by a newer tracetwin (schema {current}); "
            "upgrade tracetwin, or restore a backup",
            name,
        )
    if not current and inspect(connection).get_table_names():
        raise InputError("this database holds another program's tables; use an empty one", name)
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
