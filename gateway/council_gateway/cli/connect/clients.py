"""Each agent program: how to find it, and what goes into which of its files."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council_gateway.cli.connect import switches
from council_gateway.cli.connect.edits.base import Edit
from council_gateway.cli.connect.edits.gemini import AllowedServer, GeminiHooks
from council_gateway.cli.connect.edits.hooks import JsonHooks
from council_gateway.cli.connect.edits.rules import Rules
from council_gateway.cli.connect.edits.servers import JsonServer, TomlServer
from council_gateway.cli.connect.launch import Launch
from council_gateway.cli.hooks.dialects import DIALECTS

Files = dict[Path, list[Edit]]

HOOK_SECONDS = 10
# The most that Codex allows a hook which runs as a session or a turn is cut off.
CLOSING_SECONDS = 3
# Near the most that a JavaScript timer holds. The waiting hook has itself renewed a day sooner.
WAKE_SECONDS = 24 * 24 * 3600
# Room for the longest wait that a tool offers, and for a node that has to start first.
CALL_SECONDS = 90
START_SECONDS = 30

_USUAL_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop")


@dataclass(frozen=True)
class AgentProgram:
    name: str
    title: str
    executable: str | None
    # Its settings folder, given the value of its variable.
    folder: Callable[[Path | None], Path]
    files: Callable[[Path, Launch], Files]
    variable: str | None = None
    # Where in its folder our rules may be, though it does not read them there.
    other_rules: tuple[str, ...] = ()
    # What in its settings stands in our way, given its folder and whether hooks are wanted.
    obstacles: Callable[[Path, bool], Iterable[str]] = lambda _folder, _hooks: ()

    def root(self) -> Path | None:
        value = os.environ.get(self.variable, "").strip() if self.variable else ""
        return Path(value).expanduser().absolute() if value else None

    def is_installed(self) -> bool:
        return self.folder(self.root()).is_dir() or bool(self.executable and shutil.which(self.executable))


def _desktop_settings(root: Path | None) -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return root or Path.home() / ".config"


def _group(command: str, timeout: int, **options: Any) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout, **options}]}


def _for_edits(launch: Launch, element: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"matcher": f"^({'|'.join(DIALECTS[launch.client].edit_tools)})$", **element}]


def _claude_code(folder: Path, launch: Launch) -> Files:
    tell = _group(launch.hook(), HOOK_SECONDS)
    wake = _group(launch.hook("--wait"), WAKE_SECONDS, asyncRewake=True)
    # One that has woken the session is over, so each turn arms another, in case it has no Stop.
    events = {event: [tell, wake] for event in ("SessionStart", "UserPromptSubmit", "Stop")}
    events["PreToolUse"] = _for_edits(launch, tell)
    return {
        (launch.root or Path.home()) / ".claude.json": [
            JsonServer(["mcpServers"], {"type": "stdio", **launch.entry()})
        ],
        folder / "settings.json": [JsonHooks(events | {"PostToolUse": [tell], "SessionEnd": [tell]})],
        folder / "CLAUDE.md": [Rules()],
    }


def _claude_desktop(folder: Path, launch: Launch) -> Files:
    return {folder / "claude_desktop_config.json": [JsonServer(["mcpServers"], launch.entry())]}


def _codex(folder: Path, launch: Launch) -> Files:
    entry = launch.entry(startup_timeout_sec=START_SECONDS, tool_timeout_sec=CALL_SECONDS)
    tell = _group(launch.hook(), HOOK_SECONDS)
    events = {event: [tell] for event in _USUAL_EVENTS}
    events |= {event: [_group(launch.hook(), CLOSING_SECONDS)] for event in ("Interrupt", "SessionEnd")}
    events["PreToolUse"] = _for_edits(launch, tell)
    return {
        folder / "config.toml": [TomlServer("mcp_servers", entry)],
        folder / "hooks.json": [JsonHooks(events, trusted_by_position=True)],
        folder / "AGENTS.md": [Rules()],
        **({folder / switches.CODEX_OVERRIDE: [Rules()]} if switches.codex_is_overridden(folder) else {}),
    }


def _gemini(folder: Path, launch: Launch) -> Files:
    tell = _group(launch.hook(), HOOK_SECONDS * 1000)
    events = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
    return {
        folder / "settings.json": [
            JsonServer(["mcpServers"], launch.entry()),
            AllowedServer(),
            GeminiHooks({event: [tell] for event in events} | {"BeforeTool": _for_edits(launch, tell)}),
        ],
        folder / switches.gemini_rules_name(folder): [Rules()],
    }


def _cursor(folder: Path, launch: Launch) -> Files:
    names = ("sessionStart", "beforeMCPExecution", "postToolUse", "stop", "sessionEnd")
    events = {event: [{"command": launch.hook("--event", event)}] for event in names}
    events["preToolUse"] = _for_edits(launch, {"command": launch.hook("--event", "preToolUse")})
    return {
        folder / "mcp.json": [JsonServer(["mcpServers"], {"type": "stdio", **launch.entry()})],
        folder / "hooks.json": [JsonHooks(events, version=1)],
    }


def _vscode(folder: Path, launch: Launch) -> Files:
    tell = _group(launch.hook(), HOOK_SECONDS)["hooks"]
    return {
        folder / "mcp.json": [JsonServer(["servers"], {"type": "stdio", **launch.entry()})],
        Path.home() / ".copilot/instructions/council.instructions.md": [Rules('---\napplyTo: "**"\n---\n')],
        Path.home() / ".copilot/hooks/council.json": [JsonHooks(dict.fromkeys(_USUAL_EVENTS, tell))],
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
            lambda root: root or Path.home() / ".claude",
            _claude_code,
            variable="CLAUDE_CONFIG_DIR",
            obstacles=switches.claude_code,
        ),
        AgentProgram(
            "claude-desktop",
            "Claude Desktop",
            None,
            lambda root: _desktop_settings(root) / "Claude",
            _claude_desktop,
            variable="XDG_CONFIG_HOME",
        ),
        AgentProgram(
            "codex",
            "Codex",
            "codex",
            lambda root: root or Path.home() / ".codex",
            _codex,
            variable="CODEX_HOME",
            other_rules=(switches.CODEX_OVERRIDE,),
            obstacles=switches.codex,
        ),
        AgentProgram(
            "gemini",
            "Gemini CLI",
            "gemini",
            lambda root: (root or Path.home()) / ".gemini",
            _gemini,
            variable="GEMINI_CLI_HOME",
            other_rules=(switches.GEMINI_RULES,),
            obstacles=switches.gemini,
        ),
        AgentProgram("cursor", "Cursor", "cursor", lambda _: Path.home() / ".cursor", _cursor),
        AgentProgram(
            "vscode",
            "VS Code",
            "code",
            lambda root: _desktop_settings(root) / "Code" / "User",
            _vscode,
            variable="XDG_CONFIG_HOME",
            other_rules=("prompts/council.instructions.md",),
        ),
        AgentProgram("zcode", "ZCode", "zcode", lambda _: Path.home() / ".zcode", _zcode),
    ]
}
ALIASES = {"claude": "claude-code", "gemini-cli": "gemini", "code": "vscode", "vs-code": "vscode"}
