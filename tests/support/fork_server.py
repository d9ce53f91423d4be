"""Imports what `council serve` does, once, and forks a node for each line of its input. See `forks.py`."""

import gc
import json
import os
import runpy
import sys
from contextlib import suppress
from pathlib import Path

import council_gateway.server.serve  # noqa: F401
from council_gateway.cli.app import build_app
from council_gateway.render.reply import renderers
from council_node.app import catalog


def next_request():
    """Returns only in a new process, which is to be the node."""
    for line in sys.stdin:
        request = json.loads(line)
        if os.fork():
            reap(os.WNOHANG)
            continue
        if not (pid := os.fork()):
            return request
        # Only a parent learns how a process ended, so each node has one that waits for it.
        try:
            os.setpgid(pid, request["process_group"])
            print(pid, flush=True)
            os.close(1)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            Path(request["status_file"]).write_text(str(status))
        finally:
            os._exit(0)
    reap(0)
    sys.exit()


def reap(options):
    """Unlike ignoring SIGCHLD, this counts the nodes' processor time towards the test run's."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def become_node(request):
    with Path(os.devnull).open() as nothing, Path(request["log_file"]).open("ab") as log:
        for number, file in enumerate([nothing, log, log]):
            os.dup2(file.fileno(), number)
    os.chdir(request["cwd"])
    os.environ.update(request["env"])
    sys.argv[1:] = request["arguments"]
    runpy.run_module("council_gateway", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    build_app(), catalog(), renderers()
    assert len(os.listdir("/proc/self/task")) == 1, "An import started a thread, which a fork would lose"  # noqa: PTH208
    gc.freeze()
    become_node(next_request())
