"""A webhook on loopback that takes Slack's place, so that its messages can be shown here."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import SimpleQueue
from threading import Thread
from typing import Any

SlackMessages = SimpleQueue[dict[str, Any]]


@contextmanager
def slack_stand_in() -> Iterator[tuple[str, SlackMessages]]:
    """The webhook's URL, and what is posted to it."""
    messages = SlackMessages()

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/webhook", messages
        finally:
            server.shutdown()
