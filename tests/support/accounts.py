"""A second system user."""

import os
import subprocess

import pytest

from tests.support.requirements import require

UID = 54321


def other_user():
    """Arguments with which `subprocess` runs a program as that user."""
    if os.geteuid() != 0:
        pytest.skip("Only root can run a program as another user")
    return {"user": UID, "group": UID, "extra_groups": []}


def curl_as_other_user(url, *options):
    """The status and the body."""
    command = [require("curl"), "-qsSgk", "--max-time", "30", "-w", "%{http_code}", *options, url]
    done = subprocess.run(
        command, env={}, cwd="/", capture_output=True, text=True, check=True, **other_user()
    )
    return int(done.stdout[-3:]), done.stdout[:-3]
