"""Real `council serve` processes, on loopback and in temporary folders."""

import copy
import os
import pwd
import secrets
import signal
import ssl
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

import httpx
import psutil

from tests.support.forks import PLAIN_ENV
from tests.support.ports import Port
from tests.support.replies import Refused, Reply
from tests.support.waiting import wait_until

COUNCIL = [sys.executable, "-m", "council_gateway"]
# Whom a node takes for its person, with no COUNCIL_PERSON.
LOGIN_NAME = pwd.getpwuid(os.getuid()).pw_name
# By default each client would load every public authority.
_TRUSTS_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def unique(stem="room"):
    """A name that no other test uses."""
    return f"{stem}-{secrets.token_hex(4)}"


class _Presenting:
    """A node's HTTP client, with more headers."""

    def __init__(self, http, headers):
        if isinstance(http, _Presenting):
            http, headers = http.client, http.headers | headers
        self.client, self.headers = http, headers
        self.get, self.post, self.stream = (
            partial(it, headers=headers) for it in (http.get, http.post, http.stream)
        )


class Node:
    """One node. It keeps its folder and ports across restarts; change `env` between them."""

    _mcp = "/mcp"

    def __init__(self, name, folder, process_group, settings, forks=None):
        self.name = name
        self.data_dir = folder / "data"
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.http_port, self.mesh_port = Port(), Port()
        self.url = f"http://{self.http_port.address}"
        self.mcp_url = f"{self.url}/mcp"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=_TRUSTS_NOBODY)
        self.env = {
            **PLAIN_ENV,
            "HOME": str(self.home),
            "COUNCIL_DATA_DIR": str(self.data_dir),
            "COUNCIL_NODE_NAME": name,
            "COUNCIL_HTTP_ADDR": self.http_port.address,
            "COUNCIL_MESH_ADDR": self.mesh_port.address,
            "COUNCIL_ADVERTISE_ADDR": self.mesh_port.address,
            "COUNCIL_NO_DISCOVER": "1",
            "COUNCIL_EMBEDDINGS": "0",
            "COUNCIL_MIRRORS": "0",
        } | {f"COUNCIL_{key.upper()}": str(value) for key, value in settings.items()}
        self.command = COUNCIL
        self.arguments = ["serve"]
        self.process = None
        self._process_group = process_group
        self._forks = forks
        self._log_file = folder / "node.log"
        self._log_file.touch()

    def __repr__(self):
        return f"<Node {self.name} at {self.url}>"

    @property
    def log(self):
        """All that the node has printed, in every run."""
        return self._log_file.read_text(errors="replace")

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def launch(self):
        """Start the process, without waiting for it."""
        assert not self.running, f"{self.name} is already running"
        if self._forks and self.command == COUNCIL and self._forks.can_start(self.env):
            self.process = self._forks.start(
                self.arguments,
                env=self.env,
                cwd=self.home,
                log_file=self._log_file,
                process_group=self._process_group,
            )
            return
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, *self.arguments],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._process_group,
            )

    def wait_ready(self):
        def ready():
            assert self.running, f"{self.name} exited with {self.process.returncode}:\n{self.log}"
            return self.http.get("/ready").is_success

        wait_until(ready, f"{self.name} to be ready", timeout=60, ignoring=httpx.TransportError)

    def wait_until_checked(self):
        """The integrity check that follows each start keeps a core busy."""
        wait_until(
            lambda: self.http.get("/health").json().get("last_integrity_check"),
            "the integrity check",
            timeout=600,
        )

    def start(self):
        start(self)
        return self

    def stop(self):
        """Send SIGTERM and return the exit status."""
        self.process.terminate()
        return self.process.wait(timeout=30)

    def kill(self):
        self.process.kill()
        self.process.wait(timeout=30)

    def restart(self):
        self.stop()
        self.start()

    def freeze(self):
        """Keep the sockets open and answer nothing, like a laptop asleep."""
        self.process.send_signal(signal.SIGSTOP)
        process = psutil.Process(self.process.pid)
        wait_until(lambda: process.status() == psutil.STATUS_STOPPED, f"{self.name} to freeze")

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def frozen(self):
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    def call(self, tool, /, **arguments):
        """Call a tool over REST. Return its JSON, or raise `Refused`."""
        response = self.http.post(f"/api/v1/{tool}", json=arguments)
        if response.is_error:
            raise Refused(response.status_code, response.json()["error"])
        return response.json()

    def refusal(self, tool, /, **arguments):
        """The `Refused` of a REST call that must fail."""
        try:
            answer = self.call(tool, **arguments)
        except Refused as refused:
            return refused
        raise AssertionError(f"{tool} was not refused: {answer}")

    def say(self, tool, /, **arguments):
        """Call a tool over MCP with no handshake, as curl would, and return the `Reply`."""
        return Reply.of(self.ask("tools/call", {"name": tool, "arguments": arguments}))

    def ask(self, method, params=None):
        """The result of any MCP request."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        response = self.http.post(self._mcp, json=request)
        assert response.is_success, response.text
        assert "result" in response.json(), response.text
        return response.json()["result"]

    def at(self, query):
        """This node, as an MCP client reaches it whose address ends in `query`."""
        client = copy.copy(self)
        client._mcp = f"/mcp{query}"
        return client

    def with_key(self, key):
        """This node, as a caller with that key reaches it."""
        return self._presenting({"Authorization": f"Bearer {key}"})

    def in_session(self, name, id=None, **more):
        """This node, as a new session reaches it. `more` are its other headers, such as `branch`."""
        headers = {
            f"Council-Session-{key.title()}": quote(value) for key, value in {"name": name, **more}.items()
        }
        return self._presenting({"Council-Session": id or unique("session"), **headers})

    def _presenting(self, headers):
        holder = copy.copy(self)
        holder.http = _Presenting(self.http, headers)
        return holder

    @property
    def operator_key(self):
        return (self.data_dir / "operator.key").read_text().strip()

    def cli(self, *argv, input="", env=None):
        """Run `council` with this node's environment, and return the finished process."""
        return subprocess.run(
            [*self.command, *argv],
            env=self.env | (env or {}),
            cwd=self.home,
            input=input,
            capture_output=True,
            text=True,
            timeout=60,
            process_group=self._process_group,
        )

    def states(self):
        """Each node that this one knows, itself included, and its state."""
        return {node["node"]: node["state"] for node in self.http.get("/health").json()["cluster_nodes"]}

    def wait_to_see(self, *others, state="alive"):
        wait_until(
            lambda: {other.name: state for other in others}.items() <= self.states().items(),
            f"{self.name} to see {others} {state}",
        )

    def close(self):
        if self.running:
            self.kill()
        self.http.close()
        self.http_port.release()
        self.mesh_port.release()


def start(*nodes):
    """Start nodes side by side, and wait until all are ready."""
    for node in nodes:
        node.launch()
    for node in nodes:
        node.wait_ready()


def wait_for_mesh(*nodes):
    for node in nodes:
        node.wait_to_see(*nodes)


class Nodes:
    """Makes nodes and ends them. Settings are named without their prefix: `auth="open"`."""

    def __init__(self, folder, forks=None):
        self.cookie = secrets.token_urlsafe(24)
        self.all = []
        self._folder, self._forks = folder, forks
        # Leads the nodes' process group, and kills it when its input closes: even if pytest is killed.
        self._reaper = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP; read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0
        )
        self.process_group = self._reaper.pid

    def new(self, name="solo", **settings):
        """A node that is not started yet. Without a cookie it has no mesh."""
        node = Node(name, self._folder / f"{len(self.all)}-{name}", self.process_group, settings, self._forks)
        self.all.append(node)
        return node

    def start(self, name="solo", **settings):
        return self.new(name, **settings).start()

    def mesh(self, *names, **settings):
        """Running nodes that all see each other. The first is the only seed of the rest."""
        settings = {"cookie": self.cookie} | settings
        seed = self.new(names[0], **settings)
        nodes = [seed, *(self.new(name, seeds=seed.mesh_port.address, **settings) for name in names[1:])]
        start(*nodes)
        wait_for_mesh(*nodes)
        return nodes

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            for node in self.all:
                node.close()
        finally:
            self._reaper.communicate(timeout=30)


def stored_bytes(node):
    """All that is in a node's files, some of which may go away meanwhile."""
    stored = []
    for folder, _, names in os.walk(node.data_dir):
        for name in names:
            with suppress(FileNotFoundError):
                stored.append(Path(folder, name).read_bytes())
    return b"".join(stored)
