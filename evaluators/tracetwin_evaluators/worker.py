"""Runs the checks of a suite's own Python files in another process.

A thread can't be stopped while it holds the interpreter's lock, as a backtracking regular
expression does, and a crash in it is everyone's. A process can simply end.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from functools import lru_cache
from queue import Empty, SimpleQueue
from typing import Any

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.finding import Finding, broke, found_by
from tracetwin_evaluators.user_code import Script, load_script
from tracetwin_evaluators.watchdog import HungError

_START = "import sys; sys.path[:] = sys.argv[1:]; from {} import serve; serve()"
_SECONDS_TO_IMPORT = 120

_idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()


def evaluate_apart(
    script: Script, check_type: str, options: dict[str, Any], context: Context, seconds: float
) -> Finding:
    """Each thread that calls this at one time gets a process, which is kept for the next call."""
    about = (context.conversation, context.agents, context.tools.declared, context.examples)
    request = (script, check_type, pickle.dumps(options), *about)
    worker, started = _take_worker(), time.monotonic()
    assert worker.stdin
    assert worker.stdout
    try:
        pickle.dump((seconds, *request), worker.stdin)
        worker.stdin.flush()
        found: Finding = pickle.load(worker.stdout)
    except BaseException as error:
        _stop(worker)
        if not isinstance(error, EOFError | OSError):
            raise
        if time.monotonic() - started >= seconds:
            raise HungError(f"gave no answer within {seconds:g} s") from None
        return broke(f"its process ended with status {worker.returncode}", "crashed")
    _idle.put(worker)
    return found


def _take_worker() -> subprocess.Popen[bytes]:
    with suppress(Empty):
        while (worker := _idle.get_nowait()).poll() is not None:
            _stop(worker)
        return worker
    # In a session of its own, it is spared the Ctrl-C that lets the daemon finish its batch.
    command = [sys.executable, "-c", _START.format(__name__), *sys.path]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()
    worker.wait()


@atexit.register
def _stop_idle_workers() -> None:
    while not _idle.empty():
        _stop(_idle.get())


def serve() -> None:
    """The worker's side. It ends when its parent does."""
    # What a check prints must not be taken for an answer, nor end up among JSON Lines.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    nowhere = os.open(os.devnull, os.O_WRONLY)
    with suppress(EOFError):
        while True:
            seconds, script, check_type, options, *about = pickle.load(sys.stdin.buffer)
            conversation, agents, declared, examples = about
            # This timer is written in C, so it fires whatever the check is doing.
            faulthandler.dump_traceback_later(_SECONDS_TO_IMPORT, exit=True, file=nowhere)
            check = _check(script, check_type, options)
            context = Context(conversation, declared=declared, examples=examples).scoped(agents)
            faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
            found = found_by(check.evaluate, context)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(found, answers)
            answers.flush()


@lru_cache(maxsize=256)
def _check(script: Script, check_type: str, options: bytes) -> Any:
    return getattr(load_script(script), check_type).model_validate(pickle.loads(options))
