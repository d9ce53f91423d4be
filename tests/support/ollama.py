"""A stand-in for Ollama on loopback. To it, the words of one topic mean the same."""

import json
import random
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOPICS = {"car": "vehicle", "truck": "vehicle", "apple": "fruit", "pear": "fruit"}


class Ollama:
    def __init__(self):
        self.dimension = 200
        self.weights = "first"
        self.status = 200
        self.refused_word = "indigestible"
        self.answering = threading.Event()
        self.answering.set()
        self.texts = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def vector(self, model, text):
        words = {TOPICS.get(word, word) for word in re.findall(r"\w+", text.lower())}
        sources = [random.Random(f"{model} {self.weights} {word}") for word in sorted(words)]
        return [sum(source.gauss(0, 1) for source in sources) for _ in range(self.dimension)]

    def _answer(self, request):
        self.answering.wait(60)
        if self.status != 200 or self.refused_word in str(request["input"]):
            return 500 if self.status == 200 else self.status, {"error": "no"}
        self.texts += request["input"]
        return 200, {"embeddings": [self.vector(request["model"], text) for text in request["input"]]}

    def _handler(ollama):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                assert self.path == "/api/embed"
                status, answer = ollama._answer(
                    json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                )
                with suppress(ConnectionError):
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(json.dumps(answer).encode())

            def log_message(self, *_):
                pass

        return Handler
