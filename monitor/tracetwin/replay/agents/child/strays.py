"""Finds and ends the processes that an agent started, even those that left its session.

On Linux an orphan goes to the nearest ancestor that asked for orphans: its conversation while that
lasts, and then the host. Elsewhere only the conversation's process group can be reached.
"""

import ctypes
import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def all_processes() -> set[int]:
    names = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    return {int(name) for name in names if name.isdecimal()}


def kill_children(spared: Collection[int]) -> None:
    """Each one's own children then become ours, and go next."""
    unkillable: set[int] = set()
    while children := [*filter(_is_child, all_processes().difference(spared, unkillable))]:
        for pid in children:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except OSError:  # It runs as another user.
                unkillable.add(pid)


def _is_child(pid: int) -> bool:
    with suppress(OSError, IndexError):  # It has just ended.
        after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2]
        return int(after_name.split()[1]) == os.getpid()
    return False
