"""A stand-in for an OpenAI-compatible chat endpoint on loopback."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    authorization: str | None
    body: dict
    at: float


class OpenAI:
    """Answers with `reply(prompt)`, once the replies given to `interject` are used up."""

    def __init__(self, reply=lambda prompt: "Done."):
        self.reply = reply
        self.requests = []
        self._interjections = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def interject(self, status, body="", headers=None):
        self._interjections.append((status, body, headers or {}))

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _answer(self, request):
        self.requests.append(request)
        if self._interjections:
            return self._interjections.pop(0)
        if request.path.partition("?")[0] != "/v1/chat/completions":
            return 404, "404 page not found", {}
        message = {"role": "assistant", "content": self.reply(request.body["messages"][-1]["content"])}
        return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}, {}

    def _handler(endpoint):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = Request(self.path, self.headers["Authorization"], sent, time.monotonic())
                status, body, headers = endpoint._answer(request)
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            def log_message(self, *_):
                pass

        return Handler
