"""The official MCP conformance scenarios that need no fixture tools on the server."""

import json
import subprocess

import pytest

from tests.support.requirements import TOOLS, missing, require, require_tool

OLDEST_NODE = 22
SUITES = {"handshake": [], "newest": ["--spec-version", "2026-07-28"]}
SCENARIOS = [
    ("handshake", "server-initialize"),
    ("handshake", "ping"),
    ("handshake", "tools-list"),
    ("handshake", "resources-list"),
    ("handshake", "prompts-list"),
    ("handshake", "logging-set-level"),
    ("handshake", "completion-complete"),
    ("handshake", "dns-rebinding-protection"),
    ("handshake", "server-sse-multiple-streams"),
    ("newest", "tools-list"),
    ("newest", "resources-list"),
    ("newest", "prompts-list"),
    ("newest", "dns-rebinding-protection"),
    ("newest", "caching"),
    ("newest", "http-header-validation"),
    ("newest", "sep-2164-resource-not-found"),
]
# These checks of server-stateless call a tool that only the suite's own sample server has.
NEED_A_FIXTURE_TOOL = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}


@pytest.fixture(scope="module")
def nodejs():
    if (installed := TOOLS / "node/bin/node").exists():
        return installed
    program = require("node")
    version = subprocess.check_output([program, "--print", "parseInt(process.versions.node)"])
    if int(version) < OLDEST_NODE:
        missing(f"conformance needs Node.js {OLDEST_NODE} or later: run `make conformance-tools`")
    return program


@pytest.fixture
def checks(nodejs, node, tmp_path):
    """Run a scenario, and return its checks."""

    def run(suite, scenario):
        program = require_tool(f"mcp/node_modules/conformance-{suite}/dist/index.js", "mcp-tools")
        options = ["--url", node.mcp_url, "--scenario", scenario, "--output-dir", tmp_path, *SUITES[suite]]
        subprocess.run([nodejs, program, "server", *options], env={}, cwd=tmp_path, timeout=90, check=False)
        [report] = tmp_path.rglob("checks.json")
        return json.loads(report.read_text())

    return run


def with_status(status, checks):
    return [check for check in checks if check["status"] == status]


@pytest.mark.parametrize(("suite", "scenario"), SCENARIOS)
def test_scenario_passes(checks, suite, scenario):
    done = checks(suite, scenario)

    assert done
    assert with_status("FAILURE", done) == []


def test_stateless_scenario_lacks_only_its_fixture_tools(checks):
    done = checks("newest", "server-stateless")

    assert with_status("SUCCESS", done)
    assert {check["id"] for check in with_status("FAILURE", done)} == NEED_A_FIXTURE_TOOL
