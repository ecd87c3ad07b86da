"""Every table, and the `metadata` that holds them all."""

from sqlmodel import SQLModel

from tracetwin.store.tables import cases, conversations, fixes, incidents, replays, reviews, sources  # noqa: F401

metadata = SQLModel.metadata
