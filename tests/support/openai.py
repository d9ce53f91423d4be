"""Stand-ins for chat endpoints on loopback: any OpenAI-compatible one, and Ollama."""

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

    def _get(self, path):
        return 404, "404 page not found", {}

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
            def do_GET(self):
                self._send(*endpoint._get(self.path))

            def do_POST(self):
                sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = Request(self.path, self.headers["Authorization"], sent, time.monotonic())
                self._send(*endpoint._answer(request))

            def _send(self, status, body, headers):
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            def log_message(self, *_):
                pass

        return Handler


class OllamaChat(OpenAI):
    """Like Ollama, it drops the start of what does not fit its context, and still answers 200.

    Only its own route takes `num_ctx`. A word is a token. It answers with the first word that it read.
    """

    DEFAULT_CONTEXT = 4096

    def __init__(self, limit, *, knows_truncate=True, behind_proxy=False):
        self.limit, self.knows_truncate, self.behind_proxy = limit, knows_truncate, behind_proxy
        super().__init__()

    def _get(self, path):
        is_own = path == "/api/version" and not self.behind_proxy
        return (200, {"version": "0.12.6"}, {}) if is_own else super()._get(path)

    def _answer(self, request):
        if request.path == "/api/show":
            return (
                200,
                {"model_info": {"general.architecture": "qwen3", "qwen3.context_length": self.limit}},
                {},
            )
        self.requests.append(request)
        own = request.body if request.path == "/api/chat" else {}
        context = min(self.limit, own.get("options", {}).get("num_ctx", self.DEFAULT_CONTEXT))
        words = request.body["messages"][-1]["content"].split()
        if len(words) > context and self.knows_truncate and own.get("truncate") is False:
            return 400, {"error": "the input length exceeds the context length"}, {}
        read = words[-context:]
        message = {"role": "assistant", "content": read[0]}
        if not own:
            return 200, {"choices": [{"message": message}], "usage": {"prompt_tokens": len(read)}}, {}
        assert own["stream"] is False
        return 200, {"message": message, "done": True, "prompt_eval_count": len(read), "eval_count": 1}, {}
