"""Addresses of our own pages, and of the vendors'."""

from datetime import datetime
from urllib.parse import quote, unquote, urlencode, urlsplit

from tracetwin.config import Config


def path_prefix(config: Config) -> str:
    return unquote(urlsplit(config.configured_url or "").path)


def link(config: Config, /, *segments: object, **query: object) -> str:
    """A path from the host's root. Segments and values may be any text; empty values drop out."""
    path = "/".join(quote(str(segment), safe="") for segment in segments)
    values = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in query.items()
        if value is not None and value != ""
    }
    return f"{quote(path_prefix(config))}/{path}" + (f"?{urlencode(values)}" if values else "")


def web_address(url: str | None) -> str | None:
    """An address from a trace, if following it can do no more than open a page."""
    return url if url and url.lower().startswith(("http://", "https://")) else None
