"""The real agent programs, each with an empty home, a clean environment and a stand-in for its model."""

import json
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.nodes import unique
from tests.support.requirements import require_tool

MODEL_PORT = 8099
MODEL_URL = f"http://127.0.0.1:{MODEL_PORT}"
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


class Model:
    """The stand-in in `model.py`."""

    def __init__(self, network, folder):
        self._log = folder / "requests.jsonl"
        self._log.touch()
        command = [sys.executable, Path(__file__).with_name("model.py"), str(MODEL_PORT), self._log]
        assert network.spawn(*command, stdout=subprocess.PIPE).stdout.readline()

    def requests(self):
        """What it has been sent, each as JSON text."""
        return self._log.read_text().split("\n")[:-1]

    def script(self, *steps):
        """The prompt that has it take these steps."""
        name = unique("play")
        self._log.with_name(f"{name}.json").write_text(json.dumps(steps))
        return name


class Machine:
    """A node, and the home of a user who has the programs but has never connected them."""

    def __init__(self, node, host, model):
        self.node, self.host, self.model = node, host, model
        self.project = node.home / "project"
        self.project.mkdir()
        for path, text in (SETTINGS | {".claude.json": '{"hasCompletedOnboarding": true}'}).items():
            (node.home / path).parent.mkdir(exist_ok=True)
            (node.home / path).write_text(text)
        self._trust(self.project)

    def worktree(self, name):
        git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", "-C", self.project]
        first = (
            [] if (self.project / ".git").exists() else [["init"], ["commit", "--allow-empty", "-m", "First"]]
        )
        for argv in *first, ["worktree", "add", f"../{name}"]:
            subprocess.run([*git, *argv], env=self.node.env, check=True, capture_output=True)
        self._trust(folder := self.node.home / name)
        with (self.node.home / ".codex/config.toml").open("a") as config:
            config.write(f'\n[projects."{folder}"]\ntrust_level = "trusted"\n')
        return folder

    def _trust(self, folder):
        file = self.node.home / ".claude.json"
        settings = json.loads(file.read_text())
        settings.setdefault("projects", {})[str(folder)] = {"hasTrustDialogAccepted": True}
        file.write_text(json.dumps(settings))


class Program:
    """A real agent program, which `council connect` has connected to its machine's node."""

    def __init__(self, name, machine):
        self.name, self.machine, self.model = name, machine, machine.model
        self.node, self._host, self._project = machine.node, machine.host, machine.project
        runtime = require_tool("node/bin/node", "client-tools")
        installed = require_tool(f"clients/node_modules/{SCRIPTS.get(name, OPENCODE)}", "client-tools")
        self.command = [runtime, installed] if name in SCRIPTS else [installed]
        self.env = ENVIRONMENTS[name] | {
            "PATH": f"{runtime.parent}:{os.defpath}",
            "HOME": str(self.node.home),
            "TMPDIR": str(self.node.home.parent),
            "LANG": "C.UTF-8",
            "TERM": "xterm",
        }
        if name in SCRIPTS:
            connected = self.node.cli("connect", name, "--json")
            assert connected.returncode == 0, connected.stdout + connected.stderr
            self.agent = json.loads(connected.stdout)["clients"][0]["key"]["name"]

    def start(self, *argv, **streams):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        # A folder entered from outside the namespace has no path inside it.
        command = ["env", f"--chdir={self._project}", *self.command, *argv]
        return self._host.spawn(*command, env=self.env, text=True, **pipes | streams)

    def run(self, *argv, input=""):
        process = self.start(*argv)
        printed, _ = process.communicate(input, timeout=60)
        assert process.returncode == 0, printed
        return printed

    def council(self, *argv, python=False):
        """Run `council`, or Python, where this program is installed under its usual name."""
        launcher = self.node.home / "bin" / self.name.removesuffix("-code")
        launcher.parent.mkdir(exist_ok=True)
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, self.command))} "$@"\n')
        launcher.chmod(0o755)
        env = self.node.env | self.env | {"PATH": f"{launcher.parent}:{self.env['PATH']}"}
        start = [sys.executable] if python else [sys.executable, "-m", "council_gateway"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = self._host.spawn(
            "env", f"--chdir={self._project}", *start, *argv, env=env, text=True, **pipes
        )
        printed, progress = process.communicate(timeout=200)
        assert process.returncode == 0, progress
        return printed

    def requests(self):
        return self.model.requests()
