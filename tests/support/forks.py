"""Starting nodes without their imports, which are most of what a start costs.

A forked node is a process of its own, and runs `council` from its first line to its exit. The shared nodes, and
any with another command or with variables that an import might read, start from a new interpreter.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

PLAIN_ENV = {"PATH": os.defpath, "LANG": "C.UTF-8"}
# Used in turn, so that a mesh's nodes differ in their hash seeds, as real ones do.
SERVERS = 3


class Forked:
    """What tests use of `subprocess.Popen`."""

    def __init__(self, pid, status_file):
        self.pid, self.returncode, self._status_file = pid, None, status_file

    def poll(self):
        if self.returncode is None and (status := self._status_file.read_text()):
            self.returncode = int(status)
        return self.returncode

    def wait(self, timeout):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("council serve", timeout)
            time.sleep(0.01)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Forks(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._servers, self._numbers = folder, {}, count()

    def can_start(self, env):
        others = {name: it for name, it in env.items() if name != "HOME" and not name.startswith("COUNCIL_")}
        return sys.platform == "linux" and others == PLAIN_ENV

    def start(self, arguments, *, env, cwd, log_file, process_group):
        number = next(self._numbers)
        status_file = self._folder / f"{number}.status"
        status_file.touch()
        request = {
            "arguments": arguments,
            "env": env,
            "cwd": cwd,
            "log_file": log_file,
            "status_file": status_file,
            "process_group": process_group,
        }
        server = self._server(number % SERVERS)
        print(json.dumps(request, default=str), file=server.stdin, flush=True)
        return Forked(int(server.stdout.readline()), status_file)

    def _server(self, number):
        if number not in self._servers:
            server = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("fork_server.py")],
                env=PLAIN_ENV | {"HOME": str(self._folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                process_group=0,
            )
            self._servers[number] = self.enter_context(server)
        return self._servers[number]
