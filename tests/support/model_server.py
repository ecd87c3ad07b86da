"""A loopback server that keeps the contract of OpenAI's chat completions, with scripted replies."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_IN, TOKENS_OUT = 100, 20


def says(text):
    return {"role": "assistant", "content": text}


def calls(tool, text=None, /, **args):
    function = {"name": tool, "arguments": json.dumps(args)}
    call = {"id": f"call_{tool}", "type": "function", "function": function}
    return {"role": "assistant", "content": text, "tool_calls": [call]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        echoed = {name: self.headers[name] for name in self.server.echoes if name in self.headers}
        self._send(200, {"object": "list", "data": []}, echoed)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        received = request | {"headers": self.headers, "path": self.path}
        self.server.requests.append(received)
        reply = self.server.script(received)
        if isinstance(reply, int):
            self._send(reply, {"error": {"message": f"refused: {request}", "type": "error"}})
            return
        finish = reply.pop("finish_reason", "tool_calls" if reply.get("tool_calls") else "stop")
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
        completion = {
            "id": f"chatcmpl-{len(self.server.requests)}",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": reply, "finish_reason": finish}],
            "usage": usage | {"total_tokens": TOKENS_IN + TOKENS_OUT},
        }
        self._send(200, completion)

    def _send(self, status, body, headers=None):
        content = json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def model_server(script, echoes=()):
    """`script(request)` gives a message or an HTTP status. The server has `url` and `requests`."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.script, server.echoes, server.requests = script, echoes, []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
