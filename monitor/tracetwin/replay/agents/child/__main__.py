"""The host: imports the user's agent once, and starts and kills a process for each conversation.

The runner sends a conversation's number with a socket to start it, and without one to end it.
"""

import gc
import json
import os
import signal
import socket
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracetwin.replay.agents.child.conversation import LoadedAgent, hold_conversation, load_agent
from tracetwin.replay.agents.child.stopping import UnfitAgentError, describe
from tracetwin.replay.agents.child.strays import adopt_orphans, all_processes, kill_children
from tracetwin.replay.agents.contract import NUMBER_BYTES
from tracetwin.replay.hooks.link import encode


def main(role: str, descriptor: str, options: dict[str, Any]) -> None:
    channel = socket.socket(fileno=int(descriptor))
    channel.set_inheritable(False)
    adopt_orphans()
    sockets_before = _open_sockets()
    sys.path.insert(0, str(Path.cwd()))
    # An import that hangs must not outlive a runner that was killed meanwhile.
    signal.alarm(options["seconds"])
    try:
        agent = load_agent(options["adapter"], options["reference"], options["local_tools"])
    except BaseException as error:
        reason = str(error) if isinstance(error, UnfitAgentError) else describe(error)
        channel.sendall(encode(type="unfit", reason=reason))
        return
    signal.alarm(0)
    if role == "conversation":
        hold_conversation(channel, agent)
        return
    # A copy would lack the import's threads, and would share its connections with the others.
    forks = sys.platform == "linux" and not _has_threads() and _open_sockets() == sockets_before
    gc.freeze()  # Or each copy's collector would touch, and so duplicate, every page.
    channel.sendall(encode(type="ready", forks=forks))
    _supervise(channel, agent if forks else None, options)


def _has_threads() -> bool:
    """Native ones too, but not OpenTelemetry's, which it restarts after a fork."""
    restarted = sum(thread.name.startswith("Otel") for thread in threading.enumerate())
    return len(list(Path("/proc/self/task").iterdir())) > 1 + restarted


def _open_sockets() -> int:
    return sum(path.is_socket() for path in Path("/dev/fd").iterdir())


def _supervise(control: socket.socket, agent: LoadedAgent | None, options: dict[str, Any]) -> None:
    # A process is reaped only after it has been killed, so its id can't have been reused.
    running: dict[bytes, int] = {}
    older = all_processes()  # Among them what the import started, which serves every conversation.
    try:
        while (request := socket.recv_fds(control, NUMBER_BYTES, 1))[0]:
            number, descriptors, *_ = request
            if not descriptors:
                _kill(running.pop(number))
                older &= all_processes()
                kill_children(spared={*older, *running.values()})
                continue
            with socket.socket(fileno=descriptors[0]) as channel:
                running[number] = (
                    _fork(control, channel, agent) if agent else _spawn(channel, options)
                )
    finally:
        for pid in running.values():
            _kill(pid)


def _fork(control: socket.socket, channel: socket.socket, agent: LoadedAgent) -> int:
    with warnings.catch_warnings(action="ignore"):  # About threads, which were looked for.
        if pid := os.fork():
            return pid
    try:
        os.setsid()
        adopt_orphans()
        control.close()
        channel.set_inheritable(False)
        hold_conversation(channel, agent)
    finally:
        os._exit(0)


def _spawn(channel: socket.socket, options: dict[str, Any]) -> int:
    channel.set_inheritable(True)
    command = [*sys.orig_argv[:-3], "conversation", str(channel.fileno()), json.dumps(options)]
    return os.posix_spawn(sys.executable, command, os.environ, setpgroup=0)


def _kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError, PermissionError):  # It may not have made its group yet.
        os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


if __name__ == "__main__":
    with suppress(ConnectionError):  # The runner has gone.
        main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]))
    kill_children(spared=())
    os._exit(0)  # Without waiting for the agent's threads, or running its exit handlers.
