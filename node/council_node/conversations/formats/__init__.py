"""Reads each agent's own history. It runs in a worker process, so it imports nothing of the server."""

from pathlib import Path

from council_node.conversations.formats.model import Agent, LineLog, Mask, WholeLog
from council_node.conversations.formats.places import companions, log_files, usual_places

__all__ = ["companions", "grows_by_lines", "line_log", "log_files", "usual_places", "whole_log"]


def grows_by_lines(agent: Agent, path: Path) -> bool:
    """Whether the file is for `line_log`. Any other is for `whole_log`."""
    return agent in ("codex", "claude", "gemini") and not path.name.endswith((".json", ".zst"))


def line_log(agent: Agent, path: Path, mask: Mask, state: str | None = None) -> LineLog:
    """A reader for the file's first line, or for the line after the one at which `state` was taken."""
    raise NotImplementedError


def whole_log(agent: Agent, path: Path, mask: Mask, watermark: int | None = None) -> WholeLog:
    """A reader for the file. A database leaves out conversations that are unchanged since `watermark`."""
    raise NotImplementedError
