"""Reads each agent's own history. It runs in a worker process, so it imports nothing of the server."""

from collections.abc import Callable
from pathlib import Path

from council_node.features.conversations.formats.claude import ClaudeLog
from council_node.features.conversations.formats.codex import CodexLog
from council_node.features.conversations.formats.gemini import GeminiDocument, GeminiLog
from council_node.features.conversations.formats.model import Agent, LineLog, Mask, WholeLog
from council_node.features.conversations.formats.opencode_database import OpenCodeDatabase
from council_node.features.conversations.formats.opencode_files import OpenCodeFiles
from council_node.features.conversations.formats.packed import PackedLog
from council_node.features.conversations.formats.places import companions, log_files, usual_places

__all__ = ["companions", "grows_by_lines", "line_log", "log_files", "usual_places", "whole_log"]

_LINE_LOGS: dict[Agent, Callable[[Path, Mask, str | None], LineLog]] = {
    "codex": CodexLog,
    "claude": ClaudeLog,
    "gemini": GeminiLog,
}


def grows_by_lines(agent: Agent, path: Path) -> bool:
    """Whether the file is for `line_log`. Any other is for `whole_log`."""
    return agent in _LINE_LOGS and path.suffix != ".zst" and (agent, path.suffix) != ("gemini", ".json")


def line_log(agent: Agent, path: Path, mask: Mask, state: str | None = None) -> LineLog:
    """A reader for the file's first line, or for the line after the one at which `state` was taken."""
    return _LINE_LOGS[agent](path, mask, state)


def whole_log(agent: Agent, path: Path, mask: Mask, watermark: int | None = None) -> WholeLog:
    """A reader for the file. A database leaves out conversations that are unchanged since `watermark`."""
    if agent not in _LINE_LOGS:
        return (
            OpenCodeFiles(path, mask) if path.suffix == ".json" else OpenCodeDatabase(path, mask, watermark)
        )
    if path.suffix == ".zst":
        return PackedLog(path, line_log(agent, path.with_suffix(""), mask))
    return GeminiDocument(path, mask)
