"""A receiver on loopback for Apprise's json:// and ntfy://, which both post JSON."""

import json
import secrets
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import wait_until


class Webhook:
    def __init__(self):
        self.secret = secrets.token_hex(12)
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()
        # Every request, and those that were accepted. Each is its JSON, with `headers` and `arrived` added.
        self.attempts, self.received = [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"json://user:{self.secret}@{self.address}/{self.secret}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def items(self):
        return [item for notification in self.received for item in notification["items"]]

    def wait_for(self, text):
        """The first accepted notification that has the text anywhere."""
        return wait_until(
            lambda: next((it for it in self.received if text in json.dumps(it)), None),
            f"a notification of {text!r}",
            timeout=90,
        )

    def _handler(webhook):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                request = body | {"headers": dict(self.headers), "arrived": time.perf_counter()}
                status, answers = webhook.status, webhook.answering.is_set()
                if status == 200 and answers:
                    webhook.received.append(request)
                webhook.attempts.append(request)
                webhook.answering.wait(60)
                with suppress(ConnectionError):
                    self.send_response(status if answers else 504)
                    self.end_headers()
                    # As services do that repeat the request in an error.
                    self.wfile.write(json.dumps({"error": self.path}).encode())

            def log_message(self, *_):
                pass

        return Handler
