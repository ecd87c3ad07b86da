"""The web server, on a thread beside the jobs."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

from tracetwin.services.runtime import Runtime
from tracetwin.web.app import create_app
from tracetwin_evaluators.errors import InputError


@contextmanager
def serving(runtime: Runtime) -> Iterator[None]:
    config = runtime.config
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        raise InputError(
            f"can't listen on {config.listen}: {error.strerror}", config.path
        ) from None
    # Connections inherit this. Without it, each page waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(
        uvicorn.Config(
            create_app(runtime),
            log_config=None,
            access_log=False,
            proxy_headers=False,  # A proxy is trusted by its real address, never by a header.
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=3,
        )
    )
    thread = Thread(target=server.run, args=([listener],), name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
        listener.close()
