"""Every table. Importing this package completes `SQLModel.metadata`."""

from tracetwin.store.tables import cases, conversations, fixes, incidents, replays, reviews, sources

__all__ = ["cases", "conversations", "fixes", "incidents", "replays", "reviews", "sources"]
