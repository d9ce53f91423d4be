"""The node's end of the worker process, and the answers that it remembers.

A thread would not do: a regular expression keeps the interpreter's lock, and so stops the event loop, for as
long as it runs.
"""

import json
import logging
import socket
import subprocess
import sys
import threading
import time
from collections import OrderedDict
from contextlib import ExitStack
from hashlib import blake2b
from typing import BinaryIO, NamedTuple

log = logging.getLogger(__name__)

# The worker keeps to its own bounds, so this is for one that is stuck.
ANSWER_SECONDS = 60
CACHED_CHARACTERS = 8_000_000
# What an entry takes beside its HTML.
ENTRY_CHARACTERS = 300


class Converted(NamedTuple):
    # None: it is to be shown as plain text.
    html: str | None
    steps: int

    @property
    def size(self) -> int:
        return ENTRY_CHARACTERS + len(self.html or "")


class Converter:
    """For any thread but the event loop's. The process starts with the first text, and ends with the node."""

    def __init__(self) -> None:
        self._cache = _Cache()
        self._turn = threading.Lock()
        self._running = ExitStack()
        self._stream: BinaryIO | None = None

    def convert(self, text: str, repo: str, deadline: float) -> Converted:
        """No work is begun after the deadline, which is on the monotonic clock."""
        request = json.dumps([text, repo]).encode() + b"\n"
        key = blake2b(request, digest_size=16).digest()
        if known := self._cache.get(key):
            return known
        wait = deadline - time.monotonic()
        if wait > 0 and self._turn.acquire(timeout=wait):
            try:
                # Another page may have asked for the same text meanwhile.
                return self._cache.get(key) or self._cache.put(key, self._ask(request))
            except (OSError, ValueError) as error:
                log.warning("A text could not be formatted", extra={"cause": type(error).__name__})
                self.close()
            finally:
                self._turn.release()
        return Converted(None, 0)

    def close(self) -> None:
        self._stream = None
        self._running.close()

    def _ask(self, request: bytes) -> Converted:
        if self._stream is None or self._process.poll() is not None:
            self.close()
            self._stream = self._start()
        self._socket.sendall(request)
        return Converted(*json.loads(self._stream.readline()))

    def _start(self) -> BinaryIO:
        self._socket, theirs = socket.socketpair()
        self._running.enter_context(self._socket).settimeout(ANSWER_SECONDS)
        with theirs:
            command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=theirs.fileno())
        self._running.enter_context(self._process)
        self._running.callback(self._process.kill)
        return self._running.enter_context(self._socket.makefile("rb"))


class _Cache:
    """Bounded by size, since one answer can be thousands of times as long as another."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[bytes, Converted] = OrderedDict()
        self._size = 0

    def get(self, key: bytes) -> Converted | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: bytes, converted: Converted) -> Converted:
        with self._lock:
            self._entries[key] = converted
            self._size += converted.size
            while self._size > CACHED_CHARACTERS:
                self._size -= self._entries.popitem(last=False)[1].size
        return converted
