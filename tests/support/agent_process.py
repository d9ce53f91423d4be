"""Stands in for an agent program's process: it starts what it is asked to, as its own children.

Usage: agent_process.py DESCRIPTOR [ARGUMENT...]. See `agent_programs.py`.
"""

import json
import os
import socket
import subprocess
import sys
import threading


def run(request, stdin, stdout, stderr, report):
    process = subprocess.Popen(**request, stdin=stdin, stdout=stdout, stderr=stderr)
    for stream in stdin, stdout, stderr:
        os.close(stream)
    with os.fdopen(report, "w", buffering=1) as lines:
        print(process.pid, file=lines)
        print(process.wait(), file=lines)


if __name__ == "__main__":
    requests = socket.socket(fileno=int(sys.argv[1]))
    while (received := socket.recv_fds(requests, 2**16, 4))[1]:
        threading.Thread(target=run, args=(json.loads(received[0]), *received[1]), daemon=True).start()
