"""The desktop units. No service manager runs them here, so their commands are run as written."""

import configparser
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.requirements import ROOT, require

pytestmark = pytest.mark.deploy

SYSTEMD = ROOT / "deploy/systemd/council-mesh.service"
LAUNCHD = ROOT / "deploy/launchd/council-mesh.plist"


@pytest.fixture
def desktop(nodes):
    """A node whose home has `council` where pipx and uv put it."""
    node = nodes.new()
    for folder in ".local/bin", "Library/Logs":
        (node.home / folder).mkdir(parents=True)
    (node.home / ".local/bin/council").symlink_to(Path(sys.executable).with_name("council"))
    return node


def test_systemd_accepts_the_unit_and_its_command_serves(desktop, tmp_path):
    env = desktop.env | {"XDG_RUNTIME_DIR": str(tmp_path)}
    verify = [require("systemd-analyze"), "--user", "verify", SYSTEMD]
    done = subprocess.run(verify, env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")

    unit = configparser.ConfigParser(interpolation=None)
    unit.read(SYSTEMD)
    *desktop.command, verb = shlex.split(unit["Service"]["ExecStart"].replace("%h", str(desktop.home)))
    assert verb == "serve"
    assert desktop.start().stop() == 0  # Any other status would make a clean stop a failure.


def test_the_launchd_command_serves_and_logs(desktop):
    desktop.command = plistlib.loads(LAUNCHD.read_bytes())["ProgramArguments"]
    assert desktop.start().stop() == 0
    assert desktop.url in (desktop.home / "Library/Logs/council-mesh.log").read_text()
