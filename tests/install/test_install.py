"""The project as it is installed: from a wheel and from a git URL, away from the checkout."""

import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.nodes import start, wait_for_mesh
from tests.support.requirements import ROOT
from tests.support.rooms import Room

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

UV = [sys.executable, "-m", "uv"]
SOURCES = ["proto", "node", "cluster", "gateway"]


def run(*command, cwd, **variables):
    # With no compiler to call, a dependency that needed one would fail even if it were allowed to build.
    env = os.environ | {"CC": "false", "CXX": "false", "UV_PYTHON": sys.executable, "UV_NATIVE_TLS": "1"}
    env.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=cwd, env=env | variables, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """An sdist, and the wheel that was built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--sdist", "--out-dir", folder, ROOT, cwd=folder)
    run(*UV, "build", "--wheel", "--out-dir", folder, *folder.glob("*.tar.gz"), cwd=folder)
    return folder


def test_the_sdist_and_the_wheel_hold_every_source_file_and_nothing_else(dist):
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", *SOURCES, cwd=ROOT)
    sources = set(listed.splitlines())
    with tarfile.open(*dist.glob("*.tar.gz")) as sdist:
        in_sdist = {name.partition("/")[2] for name in sdist.getnames()}
    with zipfile.ZipFile(*dist.glob("*-py3-none-any.whl")) as wheel:
        in_wheel = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert in_sdist == sources | {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert in_wheel == {path.partition("/")[2] for path in sources if not path.endswith(".proto")}
    assert {Path(name).suffix for name in in_wheel} >= {
        ".html",
        ".css",
        ".js",
        ".md",
        ".sql",
        ".pyi",
        ".typed",
    }


def assert_two_nodes_work(council, nodes):
    alder = nodes.new("alder", cookie=nodes.cookie)
    birch = nodes.new("birch", cookie=nodes.cookie, seeds=alder.mesh_port.address)
    for node in alder, birch:
        node.command = [council]
        del node.env["COUNCIL_EMBEDDINGS"]  # The default must do without the `semantic` extra.
    start(alder, birch)
    wait_for_mesh(alder, birch)

    room = Room(alder)
    birch.say("post_to_room", room_id=room.id, author="codex", message="Is it installed?")
    room.post("It is.")
    assert room.texts() == ["Is it installed?", "It is."]
    assert "alder" in birch.cli("status").stdout
    for node in alder, birch:
        page = node.with_key(node.operator_key).http.get(f"/rooms/{room.id}").raise_for_status().text
        assert "Is it installed?" in page
        assets = re.findall(r'"(/static/[^"]+)"', page)
        assert {node.http.get(asset).status_code for asset in assets} == {200}
    for node in alder, birch:
        assert node.stop() == 0
        assert "Traceback" not in node.log


def test_uv_tool_installs_the_wheel(dist, nodes, tmp_path):
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    run(*UV, "tool", "install", "--no-build", *dist.glob("*.whl"), cwd=tmp_path, **folders)
    assert_two_nodes_work(tmp_path / "bin" / "council", nodes)


def test_pip_installs_the_git_url(nodes, tmp_path):
    """This installs the last commit, not the work tree."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=tmp_path)
    pip = [sys.executable, "-m", "pip", "--python", "venv/bin/python"]
    run(*pip, "install", "--no-compile", "--only-binary", ":all:", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    assert_two_nodes_work(tmp_path / "venv" / "bin" / "council", nodes)
