"""How a program reaches the node, by its own settings. A hook must be whoever the program's tool calls are."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

_SERVER = "council"


def is_connected_by_url(client: str, folder: Path, node_url: str) -> bool:
    """Whether it has an entry with the node's address, and none for the bridge."""
    entries = _entries(client, folder)
    if any("stdio" in entry.get("args", ()) and "council" in str(entry) for entry in entries.values()):
        return False
    urls = {name: str(url) for name, it in entries.items() if (url := it.get("url") or it.get("httpUrl"))}
    return _SERVER in urls or _address(node_url) in map(_address, urls.values())


def tool_sets(client: str, folder: Path) -> set[str]:
    """The sets and single tools that its entry asks for. Empty if it does not say."""
    entry = (_vscode_entries() if client == "vscode" else _entries(client, folder)).get(_SERVER, {})
    words = [*map(str, entry.get("args", ())), unquote(str(entry.get("url") or entry.get("httpUrl")))]
    chosen = re.search(r"(?:--tools[ =]|[?&]tools=)([\w,]+)", " ".join(words))
    return set(chosen[1].lower().split(",")) if chosen else set()


def cursor_announces_calls() -> bool:
    """Nothing else tells the bridge which of Cursor's chats is calling."""
    return "hook cursor" in str(_table(Path.home() / ".cursor/hooks.json", "hooks", "beforeMCPExecution"))


def _entries(client: str, folder: Path) -> dict[str, Any]:
    tables = _server_tables(client, folder)
    return {name: entry for servers in tables for name, entry in servers.items() if isinstance(entry, dict)}


def _vscode_entries() -> Any:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    if sys.platform == "darwin":
        settings = Path.home() / "Library/Application Support"
    return _table(settings / "Code/User/mcp.json", "servers")


def _server_tables(client: str, folder: Path) -> Iterator[dict[str, Any]]:
    """The user's, and then the project's, which override them."""

    def home(variable: str, default: str = "") -> Path:
        return Path(os.environ.get(variable) or Path.home() / default)

    match client:
        case "claude-code":
            settings = _table(home("CLAUDE_CONFIG_DIR") / ".claude.json")
            yield settings.get("mcpServers", {})
            yield _table(folder / ".mcp.json", "mcpServers")
            yield settings.get("projects", {}).get(str(folder), {}).get("mcpServers", {})
        case "codex":
            for place in home("CODEX_HOME", ".codex"), folder / ".codex":
                yield _table(place / "config.toml", "mcp_servers")
        case "gemini":
            for place in home("GEMINI_CLI_HOME"), folder:
                yield _table(place / ".gemini/settings.json", "mcpServers")
        case "cursor":
            for place in Path.home(), folder:
                yield _table(place / ".cursor/mcp.json", "mcpServers")


def _table(file: Path, *names: str) -> Any:
    import tomllib

    from council_gateway.cli.connect import jsonc

    try:
        data = (tomllib if file.suffix == ".toml" else jsonc).loads(file.read_text(encoding="utf-8-sig"))
        for name in names:
            data = data[name]
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    return data or {}


def _address(url: str) -> str:
    return urlsplit(url).netloc.replace("localhost", "127.0.0.1")
