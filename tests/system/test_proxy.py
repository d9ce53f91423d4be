"""A node behind nginx on the same machine, set up with the very text of docs/security.md."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.accounts import UID, other_user
from tests.support.certificates import https_client, write_certificate
from tests.support.ports import Port
from tests.support.requirements import ROOT, missing
from tests.support.waiting import wait_until

GUIDE = (ROOT / "docs" / "security.md").read_text()
[SERVER] = re.findall(r"```nginx\n(.*?)```", GUIDE, re.S)
[PUBLIC_URL] = re.findall(r"COUNCIL_PUBLIC_URL=(\S+) council serve", GUIDE)
TEMPORARY = "".join(
    f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
)


@contextmanager
def nginx_before(node, nodes, folder, server=SERVER, **account):
    """A client of the proxy. Only the two addresses and the certificate's folder differ from the guide."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or missing(
        "nginx is not installed"
    )
    port = Port()
    for documented, here in [
        ("listen 443", f"listen {port.address}"),
        ("127.0.0.1:3001", node.http_port.address),
        ("/etc/ssl/council", str(folder)),
    ]:
        assert documented in server
        server = server.replace(documented, here)
    authority = write_certificate(folder)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {TEMPORARY} {server} }}"
    )
    for path in [folder, *folder.iterdir()] if account else []:
        os.chown(path, UID, UID)
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command, process_group=nodes.process_group, **account) as process:
        try:
            wait_until(lambda: port.is_open() or process.poll() is not None, "nginx to listen")
            with https_client(port.address, authority) as client:
                yield client
        finally:
            process.kill()
            port.release()


@pytest.fixture(scope="module")
def hidden(module_nodes):
    return module_nodes.start(public_url=PUBLIC_URL)


@pytest.fixture(scope="module")
def proxy(hidden, module_nodes, tmp_path_factory):
    with nginx_before(hidden, module_nodes, tmp_path_factory.mktemp("nginx")) as client:
        yield client


@pytest.fixture(scope="module")
def friend(hidden, proxy):
    key = {"Authorization": f"Bearer {hidden.cli('keys', 'add', 'ada').stdout.strip()}"}
    proxy.post("/api/v1/create_room", json={"id": "plans"}, headers=key).raise_for_status()
    return key


@pytest.mark.parametrize("headers", [{}, {"Host": "localhost"}, {"X-Forwarded-For": "127.0.0.1"}])
def test_a_proxied_request_is_not_the_operator(proxy, friend, headers):
    assert proxy.post("/api/v1/list_keys", headers=headers).status_code == 401
    assert proxy.post("/api/v1/list_rooms", headers=headers).json()["rooms"] == []
    assert proxy.get("/health", headers=headers).json() == {"status": "ok"}


def test_a_key_works_through_the_proxy(proxy, friend):
    post = {"name": "post_to_room", "arguments": {"room_id": "plans", "message": "Hello."}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": post}

    assert not proxy.post("/mcp", json=call, headers=friend | {"Origin": PUBLIC_URL}).json()["result"][
        "isError"
    ]
    assert proxy.post("/api/v1/list_keys", headers=friend).status_code == 403
    too_long = proxy.post("/api/v1/post_to_room", content=b" " * (2**21 + 1), headers=friend)
    assert too_long.json()["error"]["code"] == "too_large"


def test_events_are_not_held_back(proxy, friend):
    with proxy.stream("GET", "/api/v1/events", headers=friend, timeout=10) as stream:
        proxy.post("/api/v1/post_to_room", json={"room_id": "plans", "message": "Live."}, headers=friend)
        assert any("plans" in line for line in stream.iter_lines())


def test_the_header_alone_guards_a_node_without_its_public_address(node, nodes, tmp_path):
    assert node.call("list_keys")["keys"]
    with nginx_before(node, nodes, tmp_path) as proxy:
        assert proxy.post("/api/v1/list_keys").status_code == 403
        assert proxy.post("/api/v1/list_keys", headers={"Host": "localhost"}).status_code == 401


def test_a_proxy_that_adds_no_header_is_not_the_operator_if_it_runs_as_another_user(node, nodes):
    bare = re.sub(r".*proxy_set_header.*", "", SERVER)
    key = {"Authorization": f"Bearer {node.operator_key}"}
    # Not pytest's folder, which that user cannot enter.
    with (
        tempfile.TemporaryDirectory() as folder,
        nginx_before(node, nodes, Path(folder), bare, **other_user()) as proxy,
    ):
        refused = proxy.post("/api/v1/list_keys")
        assert (refused.status_code, "council keys add" in refused.text) == (401, True)
        assert proxy.post("/api/v1/list_keys", headers=key).is_success
