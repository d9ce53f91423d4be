"""The demo's `council serve` processes."""

import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from council_gateway.cli.terminal import Failed
from council_gateway.client import Client, CouncilError

START_SECONDS = 60
STOP_SECONDS = 10
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# What Python needs to start. The user's own cookie, seeds and proxies must not reach these nodes.
INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")


class Interrupted(BaseException):
    pass


class DemoNode:
    def __init__(self, name: str, folder: Path, group: int, cookie: str, seeds: str) -> None:
        self.name = name
        self.client = Client(data_dir=folder / name, key="", retries=0)
        self._log = folder / f"{name}.log"
        environment = {variable: os.environ[variable] for variable in INHERITED if variable in os.environ}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "council_gateway", "serve"],
                env=environment
                | {
                    "COUNCIL_DATA_DIR": str(folder / name),
                    "COUNCIL_NODE_NAME": name,
                    "COUNCIL_HTTP_ADDR": "127.0.0.1:0",
                    "COUNCIL_MESH_ADDR": "127.0.0.1:0",
                    "COUNCIL_NO_DISCOVER": "1",
                    "COUNCIL_EMBEDDINGS": "0",
                    "COUNCIL_COOKIE": cookie,
                    "COUNCIL_SEEDS": seeds,
                },
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=group,
            )
        self.pid = self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait_to_see(self, count: int) -> None:
        """Wait until this node answers, and knows that many live nodes."""
        deadline = time.monotonic() + START_SECONDS
        while self.running and time.monotonic() < deadline:
            with suppress(CouncilError):
                if sum(node.state == "alive" for node in self.client.cluster_status().nodes) >= count:
                    return
            time.sleep(0.1)
        log = self._log.read_text(errors="replace").splitlines()[-15:]
        raise Failed("\n".join([f"The node {self.name} did not start and join. Its log ends:", *log]))

    def stop(self) -> None:
        self.client.close()
        self._process.terminate()
        try:
            self._process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


@contextmanager
def running_mesh(*names: str) -> Iterator[list[DemoNode]]:
    """Nodes that all see each other. A stop signal raises Interrupted, and nothing outlives the block."""
    with ExitStack() as stack:
        _on_stop(_interrupt)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="council-demo-")))
        # Leads the nodes' process group and kills it when its input closes, even if we are killed outright.
        reaper = stack.enter_context(
            subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
        )
        cookie = secrets.token_hex(32)
        nodes: list[DemoNode] = []
        seeds = ""
        try:
            for name in names:
                nodes.append(node := DemoNode(name, folder, reaper.pid, cookie, seeds))
                stack.callback(node.stop)
                if not seeds:
                    node.wait_to_see(1)
                    seeds = str(node.client.cluster_status().nodes[0].address)
            for node in nodes:
                node.wait_to_see(len(nodes))
            yield nodes
        finally:
            _on_stop(signal.SIG_IGN)  # A second Ctrl-C must not cut the clean-up short.


def _interrupt(*_: object) -> None:
    _on_stop(signal.SIG_IGN)
    raise Interrupted


def _on_stop(handler: Callable[..., None] | signal.Handlers) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, handler)
