"""Keeps the daemon small. Left alone, glibc would hold on to a backfill's peak for good."""

import ctypes
import platform
import sys

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def limit_memory() -> None:
    """For the start of a process, before it has threads or has imported the rest."""
    if _GLIBC:
        # An arena for each thread only spreads the waste, since one thread runs at a time.
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
    # httpx goes without its own command line, which would bring in Click, Rich and Pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def release_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
