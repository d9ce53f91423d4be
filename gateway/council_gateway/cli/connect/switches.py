"""What a program's own settings say about where it reads rules, and whether it runs our server and hooks.

A switch that the user turned off stays off: `connect` only says what it prevents.
"""

import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.edits.rules import is_only_rules
from council_gateway.cli.connect.files import peek
from council_gateway.cli.connect.launch import SERVER, is_our_hook

CODEX_OVERRIDE = "AGENTS.override.md"
GEMINI_RULES = "GEMINI.md"


def claude_code(folder: Path, hooks: bool) -> Iterator[str]:
    if hooks and _setting(folder / "settings.json", "disableAllHooks") is True:
        yield _no_hooks("disableAllHooks is set")


def codex(folder: Path, hooks: bool) -> Iterator[str]:
    config = folder / "config.toml"
    if _setting(config, "mcp_servers", SERVER, "enabled") is False:
        yield _no_server("Its entry has enabled = false")
    if hooks and _setting(config, "features", "hooks") is False:
        yield _no_hooks("features.hooks is false")


def codex_is_overridden(folder: Path) -> bool:
    """While the override has any text, Codex reads it in place of AGENTS.md. Ours alone must not do that."""
    text = peek(folder / CODEX_OVERRIDE)
    return bool(text.strip()) and not is_only_rules(text)


def gemini(folder: Path, hooks: bool) -> Iterator[str]:
    settings = folder / "settings.json"
    if SERVER in _strings(_setting(settings, "mcp", "excluded")):
        yield _no_server(f"mcp.excluded names {SERVER}")
    if _setting(folder / "mcp-server-enablement.json", SERVER, "enabled") is False:
        yield _no_server(f"It was switched off with `gemini mcp disable {SERVER}`")
    disabled = _strings(_setting(settings, "hooksConfig", "disabled"))
    if hooks and _setting(settings, "hooksConfig", "enabled") is False:
        yield _no_hooks("hooksConfig.enabled is false")
    elif hooks and any(is_our_hook({"command": name}) for name in disabled):
        yield _no_hooks("hooksConfig.disabled names Council's hook")
    if _setting(settings, "security", "folderTrust", "enabled") is not False:
        yield (
            "In a folder that you have not trusted, Gemini CLI starts no servers and runs no hooks. "
            "Trust each project and worktree, or the folder above them, when it asks or in /permissions."
        )


def gemini_rules_name(folder: Path) -> str:
    """One of the names in `context.fileName`, which is a string or a list."""
    named = [name.strip() for name in _strings(_setting(folder / "settings.json", "context", "fileName"))]
    usable = [name for name in named if _is_text_file_within(PurePath(name))]
    return usable[0] if usable and GEMINI_RULES not in usable else GEMINI_RULES


def _is_text_file_within(name: PurePath) -> bool:
    leaves = name.is_absolute() or ".." in name.parts
    # Gemini CLI would expand a variable in an environment that is not known here.
    return bool(name.name) and not leaves and name.suffix != ".json" and "$" not in str(name)


def _no_server(cause: str) -> str:
    return f"{cause}, so the server is not started. That was left as you set it."


def _no_hooks(cause: str) -> str:
    return f"{cause}, so the agent is not told when messages wait. That was left as you set it."


def _setting(file: Path, *names: str) -> Any:
    """None if it is not set. A file that cannot be read is reported by the edit of that file."""
    try:
        data = (tomllib.loads if file.suffix == ".toml" else jsonc.loads)(peek(file))
    except ValueError:
        return None
    for name in names:
        data = data.get(name) if isinstance(data, dict) else None
    return data


def _strings(value: Any) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]
