"""Every table, and the `metadata` that holds them all."""

from sqlmodel import SQLModel

from tracetwin.store.tables import (  # noqa: F401
    alerts,
    cases,
    conversations,
    incidents,
    replays,
    reviews,
    sources,
)

metadata = SQLModel.metadata
