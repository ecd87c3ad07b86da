"""Slack on loopback: incoming webhooks, chat.postMessage and chat.update, with their limits."""

import json
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "xoxb-test-secret"
CHANNELS = {"#alerts": "C001", "#pager": "C002"}


def texts(value):
    """Every text object within a message or a block."""
    if isinstance(value, dict):
        if value.get("type") in ("mrkdwn", "plain_text"):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from texts(item)


def text_of(message):
    return "\n".join(text["text"] for text in texts(message["blocks"]))


def links(message):
    """The message's links, by label."""
    parts = [
        part.partition(">")[0].partition("|")
        for text in texts(message["blocks"])
        if text["type"] == "mrkdwn"
        for part in text["text"].split("<")[1:]
    ]
    return {label: url.replace("&amp;", "&") for url, _, label in parts if url.startswith("http")}


def _fault(message):
    blocks = message.get("blocks", [])
    if not message.get("text") and not blocks:
        return "no_text"
    if len(json.dumps(blocks, ensure_ascii=False)) > 13_000:
        return "msg_blocks_too_long"
    for block in blocks:
        parts = block.get("fields", []) + block.get("elements", [])
        limit = {"header": 150, "section": 3000, "context": 3000, "divider": 0}[block["type"]]
        if len(parts) > 10 or not all(0 < len(text["text"]) <= limit for text in texts(block)):
            return "invalid_blocks"
        if any(len(field["text"]) > 2000 for field in block.get("fields", [])):
            return "invalid_blocks"
    return "invalid_blocks" if len(blocks) > 50 else None


class Slack(ThreadingHTTPServer):
    """`messages` holds what was posted, in order, as it stands after any edits."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.webhook_url = f"{self.url}/services/T0/B0/hook-secret"
        self.bot = {"token": TOKEN, "channel": "#alerts", "api_url": f"{self.url}/api/"}
        self.messages, self.requests = [], 0
        self.down, self.archived = False, set()
        self.refusals = deque()
        """The next answers, as (status, body, headers)."""
        self.lock = threading.Lock()

    def answer(self, path, headers, message):
        self.requests += 1
        if self.down:
            return 503, "<html>Service Unavailable</html>", {}
        if self.refusals:
            return self.refusals.popleft()
        if path.startswith("/api/"):
            return 200, self._call(path.removeprefix("/api/"), headers, message), {}
        if not path.startswith("/services/"):
            return 404, "no_service", {}
        if fault := _fault(message):
            return 400, fault, {}
        self.messages.append(message | {"path": path})
        return 200, "ok", {}

    def _call(self, method, headers, message):
        channel = CHANNELS.get(message["channel"], message["channel"])
        known = {m["ts"]: m for m in self.messages if m.get("channel") == channel}
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return {"ok": False, "error": "invalid_auth"}
        # Only posting takes a channel's name.
        editing = method == "chat.update"
        if (message["channel"] if editing else channel) not in CHANNELS.values():
            return {"ok": False, "error": "channel_not_found"}
        if channel in self.archived:
            return {"ok": False, "error": "is_inactive" if editing else "is_archived"}
        if fault := _fault(message):
            return {"ok": False, "error": fault}
        if editing:
            if message["ts"] not in known:
                return {"ok": False, "error": "message_not_found"}
            known[message["ts"]] |= message
        else:
            message |= {"channel": channel, "ts": f"1700000000.{len(self.messages):06}"}
            self.messages.append(message)
        return {"ok": True, "channel": channel, "ts": message["ts"]}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            status, body, headers = self.server.answer(self.path, self.headers, message)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def slack_server(kind=Slack):
    with kind() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
