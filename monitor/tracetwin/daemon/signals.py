"""Signals, turned into events."""

import os
import signal
from threading import Event, Timer

_EXIT_ANYWAY_AFTER_SECONDS = 20


def stop_on_signals(exit_status: int = 0) -> Event:
    """An event that SIGTERM and Ctrl-C set. The status is for a process that then won't stop."""
    stopping = Event()

    def stop(*_: object) -> None:
        stopping.set()
        # A request or a user's check may never return. All work is transactional, so leaving
        # it behind loses nothing.
        deadline = Timer(_EXIT_ANYWAY_AFTER_SECONDS, os._exit, [exit_status])
        deadline.daemon = True
        deadline.start()

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    return stopping


def reload_on_hangup(wanted: Event) -> None:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: wanted.set())
