"""Nodes that run the last release, which is taken from git history and uses this environment's libraries.

old = as_released(nodes.new("old")).start()
upgrade(old)
"""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support.nodes import start, wait_for_mesh
from tests.support.requirements import ROOT, TOOLS, missing, require

COMMIT = "28e8111658961a28d14167312b2f113cc414e3c5"
PACKAGES = {folder: f"council_{folder}" for folder in ("proto", "node", "cluster", "gateway")}
COUNCIL = [sys.executable, "-m", "council_gateway"]
GAVE_UP = "Could not stop in order in time"


@cache
def checkout():
    """The folder that holds the release's files."""
    folder = TOOLS / "released" / COMMIT
    if not folder.exists():
        _extract(folder)
    # This environment has the working tree installed under the same names, and it must lose.
    locate = "import importlib.util, sys; [print(importlib.util.find_spec(it).origin) for it in sys.argv[1:]]"
    found = subprocess.check_output(
        [sys.executable, "-c", locate, *PACKAGES.values()], env={"PYTHONPATH": _path(folder)}, text=True
    )
    assert found.splitlines() == [str(folder / it / name / "__init__.py") for it, name in PACKAGES.items()]
    return folder


def _extract(folder):
    archive = subprocess.run([require("git"), "-C", ROOT, "archive", COMMIT], capture_output=True)
    if archive.returncode:
        missing(f"commit {COMMIT[:7]} is not in this copy's git history: clone the project whole")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch, "files")
        staged.mkdir()
        subprocess.run([require("tar"), "-x", "-C", staged], input=archive.stdout, check=True)
        with suppress(OSError):  # Another test process was first.
            staged.rename(folder)


def _path(folder):
    return os.pathsep.join(str(folder / it) for it in PACKAGES)


def as_released(node):
    """Make a node, and its `cli`, run the release from its next start."""
    node.working_tree_command = node.command
    node.command = COUNCIL
    node.env["PYTHONPATH"] = _path(checkout())
    return node


def as_current(node):
    """Undo `as_released`."""
    node.command = node.working_tree_command
    del node.env["PYTHONPATH"]
    return node


def stop(node):
    """Stop a node of either release, and see that it ended well.

    On Python 3.11 a job of the release can miss its cancellation. Its node then gives up waiting, and says so.
    """
    gave_up = node.log.count(GAVE_UP)
    status = node.stop()
    excused = "PYTHONPATH" in node.env and node.log.count(GAVE_UP) > gave_up
    assert status == (1 if excused else 0), node.log


def upgrade(node):
    """Stop a released node, and start the working tree on its data."""
    stop(node)
    return as_current(node).start()


def mixed_mesh(nodes, *, released, current=(), **settings):
    """As `Nodes.mesh`, with the nodes named in `released` first, and those in `current` after them."""
    settings = {"cookie": nodes.cookie} | settings
    first, *rest = *released, *current
    seed = nodes.new(first, **settings)
    members = [seed, *(nodes.new(name, seeds=seed.mesh_port.address, **settings) for name in rest)]
    for node in members[: len(released)]:
        as_released(node)
    start(*members)
    wait_for_mesh(*members)
    return members
