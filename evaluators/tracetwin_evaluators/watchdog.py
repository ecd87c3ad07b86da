"""Gives up on a check that hangs. Signals reach only the main thread, so this uses a thread."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")

MAX_STUCK_THREADS = 3

_stuck: dict[str, list[threading.Thread]] = {}
_lock = threading.Lock()


class HungError(Exception):
    pass


class _Abandoned(BaseException):
    """Not an `Exception`, so that the check's own handlers let it through."""


def run_within(seconds: float, work: Callable[[], Result], name: str) -> Result:
    """Raises `HungError` at the deadline, or at once while several runs of `name` are stuck."""
    with _lock:
        stuck = _stuck[name] = [thread for thread in _stuck.get(name, []) if thread.is_alive()]
    if len(stuck) >= MAX_STUCK_THREADS:
        raise HungError(f"not run, because {len(stuck)} earlier runs of it still hang")
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            if not outcome.done():
                outcome.set_exception(error)

    thread = threading.Thread(target=run, name=f"check {name}", daemon=True)
    thread.start()
    if wait([outcome], seconds).done:
        return outcome.result()
    # This ends a busy loop at once, and a blocked call when it returns.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(_Abandoned)
    )
    with _lock:
        _stuck[name].append(thread)
    raise HungError(f"gave no answer within {seconds:g} s")
