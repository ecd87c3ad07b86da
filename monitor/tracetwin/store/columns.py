"""Column types that behave the same on SQLite and PostgreSQL."""

from typing import Any

from sqlalchemy import BigInteger, Integer

# SQLite numbers rows by itself only in a column declared as INTEGER.
BIG_INT: Any = BigInteger().with_variant(Integer, "sqlite")
