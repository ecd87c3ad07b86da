import re
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from tracetwin.store.database import Database
from tracetwin.store.schema import migrate
from tracetwin.store.tables import metadata
from tracetwin_evaluators.errors import InputError


def described(connection):
    """What Alembic's comparison leaves out: the revision, partial indexes and SQLite's options."""
    facts = {connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()}
    if connection.dialect.name == "postgresql":
        indexes = "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'"
        return facts | set(connection.exec_driver_sql(indexes).scalars())
    for name, sql in connection.exec_driver_sql("SELECT name, sql FROM sqlite_master"):
        facts.add((name, *re.findall(r"AUTOINCREMENT|WITHOUT ROWID|WHERE.*", sql or "")))
    return facts


def test_migrations_build_the_tables_that_the_code_declares(database):
    with database.engine.begin() as connection:
        created = described(connection)
        metadata.drop_all(connection)
        connection.exec_driver_sql("DELETE FROM alembic_version")
        migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert described(connection) == created


def test_a_database_from_a_newer_release_is_refused(database, database_url):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer tracetwin"):
        Database(database_url)


def test_sqlite_files_are_private_to_their_owner(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/t.db")
    modes = {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}
    database.close()
    assert modes == {0o600}
