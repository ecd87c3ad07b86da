"""Columns and indexes that behave the same on SQLite and PostgreSQL."""

from typing import Any

from sqlalchemy import BigInteger, Index, Integer, text
from sqlmodel import Field

# SQLite numbers rows by itself only in a column declared as INTEGER.
BIG_INT: Any = BigInteger().with_variant(Integer, "sqlite")


def owned_by(table: str, **column: Any) -> Any:
    """The id of a row of that table, with which this row is deleted."""
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", sa_type=BIG_INT, **column)


def partial_index(name: str, columns: str, where: str, unique: bool = False) -> Index:
    only = text(where)
    return Index(name, *columns.split(), unique=unique, sqlite_where=only, postgresql_where=only)
