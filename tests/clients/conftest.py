"""A machine of its own for each agent program: an empty home, a clean environment and only loopback."""

import json
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.namespaces import Isolated
from tests.support.requirements import require_tool

MODEL_PORT = 8099
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
MACHINE_WIDE_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode"]
SCRIPTS = {
    "claude-code": "@anthropic-ai/claude-code/cli-wrapper.cjs",
    "codex": "@openai/codex/bin/codex.js",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
}
# It is no script, and `council connect` does not know it: only its history is tried.
OPENCODE = f"opencode-linux-{'arm64' if platform.machine() == 'aarch64' else 'x64'}/bin/opencode"
ENVIRONMENTS = {
    "claude-code": {
        "ANTHROPIC_BASE_URL": MODEL_URL,
        "ANTHROPIC_AUTH_TOKEN": "stand-in",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    },
    "codex": {},
    "gemini": {
        "GOOGLE_GEMINI_BASE_URL": MODEL_URL,
        "GEMINI_API_KEY": "stand-in",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    },
    "opencode": {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_CONFIG_CONTENT": json.dumps(
            {
                "model": "anthropic/stand-in",
                "provider": {
                    "anthropic": {
                        "options": {"baseURL": f"{MODEL_URL}/v1", "apiKey": "stand-in"},
                        "models": {"stand-in": {}},
                    }
                },
            }
        ),
    },
}
# What the user had before `council connect`. The programs reach the stand-in only if it is kept.
SETTINGS = {
    ".codex/config.toml": f"""\
model = "stand-in"
model_provider = "stand-in"

[model_providers.stand-in]
name = "stand-in"
base_url = "{MODEL_URL}/v1"
wire_api = "responses"
""",
    ".gemini/settings.json": json.dumps(
        {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "privacy": {"usageStatisticsEnabled": False},
        }
    ),
}


class Program:
    """A real agent program, which `council connect` has connected to `node`."""

    def __init__(self, name, host, node):
        self.name, self.node, self._host = name, node, host
        runtime = require_tool("node/bin/node", "client-tools")
        installed = require_tool(f"clients/node_modules/{SCRIPTS.get(name, OPENCODE)}", "client-tools")
        self._command = [runtime, installed] if name in SCRIPTS else [installed]
        self._log = node.home / "requests.jsonl"
        self._log.touch()
        self._project = node.home / "project"
        self._project.mkdir()
        self._env = ENVIRONMENTS[name] | {
            "PATH": f"{runtime.parent}:{os.defpath}",
            "HOME": str(node.home),
            "TMPDIR": str(node.home.parent),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
        }
        onboarded = {
            "hasCompletedOnboarding": True,
            "projects": {str(self._project): {"hasTrustDialogAccepted": True}},
        }
        for path, text in (SETTINGS | {".claude.json": json.dumps(onboarded)}).items():
            (node.home / path).parent.mkdir(exist_ok=True)
            (node.home / path).write_text(text)
        model = [sys.executable, Path(__file__).with_name("model.py"), str(MODEL_PORT), self._log]
        assert host.spawn(*model, stdout=subprocess.PIPE).stdout.readline()
        node.start()
        if name in SCRIPTS:
            connected = node.cli("connect", name)
            assert connected.returncode == 0, connected.stdout + connected.stderr

    def start(self, *argv, **streams):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        # A folder entered from outside the namespace has no path inside it.
        command = ["env", f"--chdir={self._project}", *self._command, *argv]
        return self._host.spawn(*command, env=self._env, text=True, **pipes | streams)

    def run(self, *argv, input=""):
        process = self.start(*argv)
        printed, _ = process.communicate(input, timeout=60)
        assert process.returncode == 0, printed
        return printed

    def council(self, *argv, python=False):
        """Run `council`, or Python, where this program is installed under its usual name."""
        launcher = self.node.home / "bin" / self.name.removesuffix("-code")
        launcher.parent.mkdir(exist_ok=True)
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, self._command))} "$@"\n')
        launcher.chmod(0o755)
        env = self.node.env | self._env | {"PATH": f"{launcher.parent}:{self._env['PATH']}"}
        start = [sys.executable] if python else [sys.executable, "-m", "council_gateway"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self._host.spawn(
            "env", f"--chdir={self._project}", *start, *argv, env=env, text=True, **pipes
        )
        printed, progress = process.communicate(timeout=200)
        assert process.returncode == 0, progress
        return printed

    def requests(self):
        """What the model has been sent, each as JSON text."""
        return self._log.read_text().splitlines()


@pytest.fixture
def connected(nodes):
    """Makes a `Program` from a client's name."""
    host = Isolated(nodes.process_group)
    try:
        for folder in filter(os.path.isdir, MACHINE_WIDE_SETTINGS):
            host.run("mount", "-t", "tmpfs", "empty", folder)
        node = nodes.new()
        node.command = [*host.enter, *node.command]
        host.expose(node.http_port.number)
        yield lambda name: Program(name, host, node)
    finally:
        host.close()
