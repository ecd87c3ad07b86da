"""Every table, and the `metadata` that holds them all."""

from sqlmodel import SQLModel

from tracetwin.store.tables import cases, conversations, incidents, replays, reviews, sources  # noqa: F401

metadata = SQLModel.metadata
