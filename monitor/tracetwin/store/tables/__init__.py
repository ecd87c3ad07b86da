"""Every table. Importing this package completes `SQLModel.metadata`."""

from tracetwin.store.tables import conversations, incidents, replays, reviews, sources

__all__ = ["conversations", "incidents", "replays", "reviews", "sources"]
