"""Every table, and the `metadata` that holds them all."""

from sqlmodel import SQLModel

from tracetwin.store.tables import cases, conversations, fixes, incidents, replays, reviews, sources

__all__ = [
    "cases",
    "conversations",
    "fixes",
    "incidents",
    "metadata",
    "replays",
    "reviews",
    "sources",
]

metadata = SQLModel.metadata
