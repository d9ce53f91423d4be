"""The compose files, as Docker Compose reads them. That takes no engine."""

import json
import shutil
import stat
import subprocess

import pytest

from tests.support.nodes import start
from tests.support.requirements import ROOT, require_tool
from tests.support.waiting import wait_until

pytestmark = pytest.mark.deploy

HOST = {"COUNCIL_NODE_NAME": "desk", "COUNCIL_ADVERTISE_ADDR": "192.0.2.1:3002", "COUNCIL_SEEDS": "192.0.2.2"}


@pytest.fixture
def folder(tmp_path):
    yours = shutil.ignore_patterns("secrets", ".env")
    copy = shutil.copytree(ROOT / "deploy/docker", tmp_path / "deploy/docker", ignore=yours)
    subprocess.run([copy / "make-secrets"], check=True)
    return copy


def config(folder, file, env):
    command = [require_tool("deploy/bin/docker-compose", "test-deploy"), f"--file={folder / file}"]
    return subprocess.run(
        [*command, "config", "--format=json"],
        env=env | {"HOME": str(folder)},
        capture_output=True,
        text=True,
        timeout=60,
    )


@pytest.mark.parametrize(
    ("file", "count"), [("compose.yaml", 1), ("compose.cluster.yaml", 3), ("compose.host.yaml", 1)]
)
def test_each_file_is_valid_and_confines_its_nodes(folder, file, count):
    done = config(folder, file, HOST)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"].values()
    assert len({service["volumes"][0]["source"] for service in services}) == count
    for service in services:
        assert service["read_only"]
        assert [it["host_ip"] for it in service["ports"] if it["target"] == 3001] == ["127.0.0.1"]
        assert (folder.parents[1] / service["build"]["dockerfile"]).exists()
        assert service["build"]["context"] == str(folder.parents[1])


@pytest.mark.parametrize("variable", HOST)
def test_a_host_is_told_what_it_must_set(folder, variable):
    done = config(folder, "compose.host.yaml", HOST | {variable: ""})
    assert done.returncode != 0
    assert variable in done.stderr


def test_secrets_are_made_once_and_kept_from_other_users(folder):
    def made():
        return [(folder / "secrets" / name).read_text() for name in ("cookie", "operator-key")]

    cookie, key = made()
    subprocess.run([folder / "make-secrets"], check=True)
    assert made() == [cookie, key]
    assert cookie != key
    assert stat.S_IMODE((folder / "secrets").stat().st_mode) == 0o700


def test_three_nodes_with_the_clusters_environment_share_rooms(folder, lan):
    services = json.loads(config(folder, "compose.cluster.yaml", {}).stdout)["services"]
    nodes = [lan.node(service["hostname"], cookie="") for service in services.values()]
    lan.set_names(**{name: node.host.addresses for name, node in zip(services, nodes, strict=True)})
    for node, service in zip(nodes, services.values(), strict=True):
        node.env |= {name: it.replace("/run", str(folder)) for name, it in service["environment"].items()}
    start(*nodes)
    first, _, last = (node.with_key((folder / "secrets/operator-key").read_text()) for node in nodes)
    first.wait_to_see(*nodes)
    first.call("create_room", id="plans")
    wait_until(lambda: "plans" in str(last.call("list_rooms")), "another node to list the room")
