"""A `council` command that goes on running, read a line at a time."""

import json
import queue
import subprocess
import threading


class Program:
    def __init__(self, node, *argv, env=None):
        self.process = subprocess.Popen(
            [*node.command, *argv],
            env=node.env | (env or {}),
            cwd=node.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._lines = queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self._lines.put(line.decode())
        self._lines.put("")

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def line(self):
        """Empty once the program has ended."""
        return self._lines.get(timeout=90)

    def json(self):
        return json.loads(self.line())

    def finish(self):
        """Close its input, and return its exit status."""
        self.process.stdin.close()
        return self.process.wait(timeout=25)

    def close(self):
        self.process.kill()
        self.finish()
        self._reader.join(timeout=10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
