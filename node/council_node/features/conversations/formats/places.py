"""Where agents keep their histories, and which files in a folder are logs."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from council_node.features.conversations.formats.model import Agent

_DATABASE = r".*\.(db|sqlite3?)"
_LOG_NAMES: dict[Agent, re.Pattern[str]] = {
    "codex": re.compile(r"(?!(history|session_index)\.jsonl).*\.jsonl(\.zst)?"),
    "claude": re.compile(r"(?!(history|journal)\.jsonl).*\.jsonl"),
    "gemini": re.compile(r".*\.jsonl|session-.*\.json"),
    "opencode": re.compile(_DATABASE),
    "zcode": re.compile(rf"(?!tasks-index){_DATABASE}"),
}
# An agent's home holds much else, such as plugins and checkouts. Where one of these is, only they are entered.
_LOG_FOLDERS: dict[Agent, set[str]] = {
    "codex": {"sessions", "archived_sessions"},
    "claude": {"projects"},
    "gemini": {"tmp"},
    "opencode": {"storage"},
    "zcode": {"cli"},
}
# The same at any depth: beside these lie a session's parts, or what its tools wrote.
_ONLY_FOLDER: dict[Agent, str] = {"opencode": "session", "gemini": "chats"}


def usual_places(home: Path, environ: Mapping[str, str]) -> list[tuple[Agent, Path]]:
    """The histories that exist where their agents would put them. None is opened."""

    def named(variable: str, default: Path) -> Path:
        return Path(environ.get(variable) or default)

    opencode = named("XDG_DATA_HOME", home / ".local/share") / "opencode"
    zcode = named("ZCODE_SESSION_DB", home / ".zcode/cli/db/db.sqlite")
    places: list[tuple[Agent, Path]] = [
        ("codex", named("CODEX_HOME", home / ".codex")),
        ("claude", named("CLAUDE_CONFIG_DIR", home / ".claude") / "projects"),
        ("claude", home / ".config/claude/projects"),
        ("gemini", named("GEMINI_CLI_HOME", home) / ".gemini/tmp"),
        ("opencode", opencode / environ.get("OPENCODE_DB", "")),
        ("zcode", named("ZCODE_SESSION_DB_PATH", zcode)),
    ]
    return [place for place in dict.fromkeys(places) if os.path.exists(place[1])]  # noqa: PTH110 (never raises)


def log_files(agent: Agent, source: Path, problems: list[OSError] | None = None) -> Iterator[Path]:
    """The logs of a file or folder, in a stable order. Folders that cannot be listed go to `problems`."""
    if source.is_file():
        yield source
        return
    report = None if problems is None else problems.append
    for walked, folders, files in os.walk(source, onerror=report):
        folder = Path(walked)
        if folder == source:
            folders[:] = _LOG_FOLDERS[agent].intersection(folders) or folders
        stored_as_files = agent == "opencode" and folder.parent.name == "session"
        if (only := _ONLY_FOLDER.get(agent, "")) in folders:
            folders[:] = [only]
        folders.sort()
        present = set(files)
        for name in sorted(files):
            is_log = name.endswith(".json") if stored_as_files else _LOG_NAMES[agent].fullmatch(name)
            if is_log and _successor(name) not in present:
                yield folder / name


def companions(agent: Agent, path: Path) -> list[Path]:
    """What else a change to this log may show in, while the file itself stays the same. They may be absent."""
    if agent not in ("opencode", "zcode"):
        return []
    if path.suffix == ".json":
        return [path.parent.parent.parent / "message" / path.stem]
    return [path.with_name(f"{path.name}-wal")]


def _successor(name: str) -> str | None:
    """Resuming a packed or old-style log writes a plain one beside it, which then counts."""
    if name.endswith(".zst"):
        return name.removesuffix(".zst")
    return f"{name}l" if name.endswith(".json") else None
