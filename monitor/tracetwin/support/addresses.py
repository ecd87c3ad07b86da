"""The addresses that a config holds, checked and made absolute as it loads."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, ValidationInfo

_SQLITE = "sqlite:///"
_SERVER = re.compile(r"([^@]*@)?(\[.*\]|[^:@/?]*)(:\d+)?([/?][^@]*)?$")


def database_url(url: str, folder: Path) -> str:
    if url.startswith(_SQLITE) and (file := url.removeprefix(_SQLITE)) not in ("", ":memory:"):
        return f"{_SQLITE}{(folder / Path(file).expanduser()).absolute()}"
    scheme, _, rest = url.partition("://")
    if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise ValueError("expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE")
    # Otherwise a part of the password would be taken for the host, and shown in errors.
    if not _SERVER.match(rest):
        raise ValueError("expected USER:PASSWORD@HOST:PORT; in a password, write @ as %40")
    if not find_spec("psycopg"):
        raise ValueError('PostgreSQL needs an extra: pip install "tracetwin[postgres]"')
    return f"postgresql://{rest}"


def _database(url: str, info: ValidationInfo) -> str:
    return database_url(url, (info.context or {}).get("folder", Path()))


def _listen(address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError("expected HOST:PORT, such as 127.0.0.1:8470")
    return address


def _public_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("expected an address such as https://tracetwin.example.com")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("links must carry no user, password or query")
    return url.rstrip("/")


DatabaseUrl = Annotated[str, AfterValidator(_database)]
Listen = Annotated[str, AfterValidator(_listen)]
PublicUrl = Annotated[str, AfterValidator(_public_url)]
