"""Each agent program: how to find it, and what goes into which of its files."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council_gateway.cli.connect.edits import Edit, JsonHooks, JsonServer, Rules, TomlServer
from council_gateway.cli.connect.launch import Launch

Files = dict[Path, list[Edit]]

HOOK_SECONDS = 10
# The waiting hook gives up by itself a little sooner.
WAKE_SECONDS = 3600
# Room for the longest wait that a tool offers, and for a node that has to start first.
CALL_SECONDS = 90
START_SECONDS = 30


@dataclass(frozen=True)
class AgentProgram:
    name: str
    title: str
    executable: str | None
    folder: Callable[[], Path]
    files: Callable[[Path, Launch], Files]
    advice: str = "Restart it to load the change."

    def is_installed(self) -> bool:
        return self.folder().is_dir() or bool(self.executable and shutil.which(self.executable))


def _folder(variable: str, default: Path) -> Path:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else default


def _desktop_settings() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config")


def _group(command: str, timeout: int, **options: Any) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout, **options}]}


def _claude_code(folder: Path, launch: Launch) -> Files:
    tell = _group(launch.hook(), HOOK_SECONDS)
    wake = _group(launch.hook("--wait"), WAKE_SECONDS, asyncRewake=True)
    return {
        _folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json": [
            JsonServer(["mcpServers"], {"type": "stdio", **launch.entry()})
        ],
        folder / "settings.json": [
            JsonHooks({"SessionStart": [tell], "UserPromptSubmit": [tell], "Stop": [tell, wake]})
        ],
        folder / "CLAUDE.md": [Rules()],
    }


def _claude_desktop(folder: Path, launch: Launch) -> Files:
    return {folder / "claude_desktop_config.json": [JsonServer(["mcpServers"], launch.entry())]}


def _codex(folder: Path, launch: Launch) -> Files:
    entry = launch.entry(startup_timeout_sec=START_SECONDS, tool_timeout_sec=CALL_SECONDS)
    tell = _group(launch.hook(), HOOK_SECONDS)
    override = folder / "AGENTS.override.md"
    return {
        folder / "config.toml": [TomlServer("mcp_servers", entry)],
        folder / "hooks.json": [
            JsonHooks({"SessionStart": [tell], "UserPromptSubmit": [tell], "Stop": [tell]})
        ],
        folder / "AGENTS.md": [Rules()],
        # While it has any text, Codex reads this one instead.
        **({override: [Rules()]} if override.is_file() and override.stat().st_size else {}),
    }


def _gemini(folder: Path, launch: Launch) -> Files:
    tell = _group(launch.hook(), HOOK_SECONDS * 1000)
    return {
        folder / "settings.json": [
            JsonServer(["mcpServers"], launch.entry()),
            JsonHooks({"SessionStart": [tell], "BeforeAgent": [tell], "AfterAgent": [tell]}),
        ],
        folder / "GEMINI.md": [Rules()],
    }


def _cursor(folder: Path, launch: Launch) -> Files:
    events = {event: [{"command": launch.hook("--event", event)}] for event in ("sessionStart", "stop")}
    return {
        folder / "mcp.json": [JsonServer(["mcpServers"], {"type": "stdio", **launch.entry()})],
        folder / "hooks.json": [JsonHooks(events, version=1)],
    }


def _vscode(folder: Path, launch: Launch) -> Files:
    return {
        folder / "mcp.json": [JsonServer(["servers"], {"type": "stdio", **launch.entry()})],
        folder / "prompts" / "council.instructions.md": [Rules(preamble='---\napplyTo: "**"\n---\n')],
    }


def _zcode(folder: Path, launch: Launch) -> Files:
    entry = {"type": "stdio", **launch.entry(timeoutMs=CALL_SECONDS * 1000)}
    return {folder / "cli" / "config.json": [JsonServer(["mcp", "servers"], entry)]}


PROGRAMS = {
    program.name: program
    for program in [
        AgentProgram(
            "claude-code",
            "Claude Code",
            "claude",
            lambda: _folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude"),
            _claude_code,
        ),
        AgentProgram(
            "claude-desktop", "Claude Desktop", None, lambda: _desktop_settings() / "Claude", _claude_desktop
        ),
        AgentProgram(
            "codex",
            "Codex",
            "codex",
            lambda: _folder("CODEX_HOME", Path.home() / ".codex"),
            _codex,
            "Restart it, and trust the new hooks in /hooks: it skips them until then.",
        ),
        AgentProgram(
            "gemini",
            "Gemini CLI",
            "gemini",
            lambda: _folder("GEMINI_CLI_HOME", Path.home()) / ".gemini",
            _gemini,
        ),
        AgentProgram("cursor", "Cursor", "cursor", lambda: Path.home() / ".cursor", _cursor),
        AgentProgram("vscode", "VS Code", "code", lambda: _desktop_settings() / "Code" / "User", _vscode),
        AgentProgram("zcode", "ZCode", "zcode", lambda: Path.home() / ".zcode", _zcode),
    ]
}
ALIASES = {"claude": "claude-code", "gemini-cli": "gemini", "code": "vscode", "vs-code": "vscode"}
