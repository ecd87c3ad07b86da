"""A call that may hang, made so that it ties up one thread however often it is asked for."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock, Thread
from typing import Generic, TypeVar

T = TypeVar("T")


class SharedCall(Generic[T]):
    """All who ask while it runs share its result. Once it is overdue, they get `TimeoutError`."""

    def __init__(self, call: Callable[[], T], patience_seconds: float) -> None:
        self._call, self._patience = call, patience_seconds
        self._running: Future[T] | None = None
        self._deadline = 0.0
        self._lock = Lock()

    def result(self) -> T:
        running, seconds = self._join()
        return running.result(seconds)

    async def awaited(self) -> T:
        running, seconds = self._join()
        return await asyncio.wait_for(asyncio.wrap_future(running), seconds)

    def _join(self) -> tuple[Future[T], float]:
        with self._lock:
            if self._running is None or self._running.done():
                self._running, self._deadline = Future(), time.monotonic() + self._patience
                self._running.set_running_or_notify_cancel()  # One who gives up can't cancel it.
                Thread(target=self._run, args=(self._running,), daemon=True).start()
            elif time.monotonic() >= self._deadline:
                raise TimeoutError
            return self._running, self._deadline - time.monotonic()

    def _run(self, running: Future[T]) -> None:
        try:
            running.set_result(self._call())
        except Exception as error:
            running.set_exception(error)
