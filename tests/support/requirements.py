"""What a test needs from outside the project. Its absence skips the test, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
SHARED = ROOT.parent / "shared"


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(program):
    """The path of an installed program."""
    return shutil.which(program) or missing(f"{program} is not installed")


def require_shared(path):
    """A file or folder in `shared`, beside the project."""
    found = SHARED / path
    return found if found.exists() else missing(f"../shared/{path} is absent")


def require_tool(path, target):
    """A file that `make <target>` puts in .tools."""
    found = TOOLS / path
    return found if found.exists() else missing(f".tools/{path} is absent: run `make {target}`")
