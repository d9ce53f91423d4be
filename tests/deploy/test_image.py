"""The Dockerfile, built by buildah on a stand-in base, and run as a container runtime would run it."""

import json
import os
import ssl
import subprocess
from types import SimpleNamespace

import pytest

from tests.support.requirements import ROOT, missing, require, require_tool
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(900)]

CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
# No network but loopback, a root that is read-only, and the two folders that the manifests mount.
CONTAIN = """
root=$1 data=$2; shift 2
ip link set dev lo up
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount --bind "$data" "$root/data"
mount -t tmpfs tmpfs "$root/tmp"
mount --rbind /dev "$root/dev"
mount --rbind /proc "$root/proc"
echo; read _
"""


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=800, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    if os.geteuid() != 0:
        missing("building the image without a container engine takes root")
    base = require_tool("deploy-base", "test-deploy")
    store = tmp_path_factory.mktemp("buildah")
    command = [require("buildah"), f"--root={store}/root", f"--runroot={store}/run", "--storage-driver=vfs"]

    def buildah(*argv):
        return output(*command, *argv, env=os.environ | {"BUILDAH_ISOLATION": "chroot"})

    stand_in = buildah("from", "scratch")
    buildah("add", stand_in, base, "/")
    # So that pip trusts what it trusts on this machine.
    buildah("copy", stand_in, ssl.get_default_verify_paths().cafile or CA_BUNDLE, CA_BUNDLE)
    buildah("config", f"--env=PIP_CERT={CA_BUNDLE}", stand_in)
    buildah("commit", "--rm", stand_in, "localhost/base")
    build = ["--pull-never", "--format=docker", "--build-arg=BASE=localhost/base", "--tag=localhost/council"]
    buildah("build", *build, f"--file={ROOT}/deploy/docker/Dockerfile", ROOT)
    config = json.loads(buildah("inspect", "--type=image", "localhost/council"))["Docker"]["config"]
    yield SimpleNamespace(
        config=config, root=buildah("mount", buildah("from", "--pull-never", "localhost/council"))
    )
    buildah("rm", "--all")
    buildah("rmi", "--all", "--force")


class Container:
    def __init__(self, image, holder, process_group):
        self._process_group = process_group
        self.entrypoint = image.config["Entrypoint"]
        self.health_check = image.config["Healthcheck"]["Test"][1:]
        self._enter = [require("nsenter"), f"--target={holder.pid}", "--net", "--mount"]
        self._enter += [require("chroot"), f"--userspec={image.config['User']}", image.root]
        self._enter += ["env", "-i", f"--chdir={image.config['WorkingDir']}", *image.config["Env"]]

    def spawn(self, *command, **options):
        return subprocess.Popen([*self._enter, *command], process_group=self._process_group, **options)

    def run(self, *command):
        return output(*self._enter, *command)

    def start(self):
        node = self.spawn(*self.entrypoint)
        wait_until(self.healthy, "the health check to pass", timeout=60)
        return node

    def healthy(self):
        return self.spawn(*self.health_check).wait(timeout=30) == 0


@pytest.fixture
def container(image, nodes, tmp_path):
    volume = tmp_path / "data"
    output("cp", "--archive", f"{image.root}/data", volume)  # As Docker fills a new volume.
    command = [require("unshare"), "--net", "--mount", "sh", "-ec", CONTAIN, "sh", image.root, volume]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "the container could not be made"
        yield Container(image, holder, nodes.process_group)


def test_a_node_answers_from_the_image_and_keeps_its_rooms(container):
    assert not container.healthy()
    node = container.start()
    container.run("council", "call", "create_room", '{"id": "plans"}')
    container.run("council", "post", "plans", "Posted in a container.")
    node.terminate()
    assert node.wait(timeout=30) == 0
    assert not container.healthy()

    node = container.start()
    assert "Posted in a container." in container.run("council", "read", "plans")
    node.terminate()
    node.wait(timeout=30)


def test_the_image_speaks_stdio_on_request(container):
    node = container.start()
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with container.spawn("COUNCIL_TRANSPORT=stdio", *container.entrypoint, **pipes) as bridge:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print(json.dumps(request), file=bridge.stdin, flush=True)
        assert "tools" in json.loads(bridge.stdout.readline())["result"]["capabilities"]
    node.terminate()
    node.wait(timeout=30)


def test_the_user_is_not_root_and_the_model_is_kept_in_the_volume(image, container):
    assert container.run("id", "-u") == "10001"
    assert list(image.config["Volumes"]) == ["/data"]
    script = "import onnxruntime, huggingface_hub.constants as hub; print(hub.HF_HUB_CACHE)"
    assert container.run("python3", "-c", script).startswith("/data/")
