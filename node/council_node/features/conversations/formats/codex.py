"""Codex's rollouts: legacy, paginated, and the old shape that has no envelope."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from council_node.features.conversations.formats.files import read_only
from council_node.features.conversations.formats.model import Entry, Json, Mask, Role, UnreadableLog
from council_node.features.conversations.formats.transcript import (
    TitleSource,
    Transcript,
    digest,
    id_from_path,
)
from council_node.features.conversations.formats.values import (
    call,
    mapping,
    moment,
    parsed,
    plain,
    string,
    texts,
)

_INJECTED = (
    "<environment_context>",
    "# AGENTS.md",
    "<INSTRUCTIONS>",
    "<user_instructions>",
    "<recommended_plugins>",
    "<skill>",
    "<turn_aborted>",
    "<subagent_notification>",
    "<goal_context>",
    "<codex_internal_context",
    "<hook_prompt",
    "<image",
    "</image>",
)
_TYPED_IN_AN_IDE = "## My request for Codex:"
_DIRECTORY = re.compile(r"<cwd>([^<]+)</cwd>|Current working directory: (.+)")
_MOST_UNPAIRED = 64


class CodexLog(Transcript):
    def __init__(self, path: Path, mask: Mask, state: str | None = None) -> None:
        super().__init__(id_from_path(path), mask, state)
        self.set_title(_given_name(path, self.facts.native_id), TitleSource.BY_USER)

    def read(self, line: Json) -> list[Entry]:
        at, payload, ordinal = (
            moment(line.get("timestamp")),
            mapping(line.get("payload")),
            line.get("ordinal"),
        )
        if isinstance(ordinal, int) and ordinal < self.memory.get("inherited_below", 0):
            return []
        match line.get("type"):
            case "response_item":
                return self._item(payload, at)
            case "event_msg":
                return self._event(payload, at)
            case "session_meta":
                self._header(payload)
            case "turn_context":
                self.set_directory(payload.get("cwd"))
            case None:
                self._header(line)
            case _:
                return self._item(line, at)
        return []

    def _header(self, header: Json) -> None:
        if self.memory.get("identified"):
            return  # A fork goes on with a copy of its parent's.
        self.identify(header.get("id"), header.get("parent_thread_id") or header.get("forked_from_id"))
        self.set_directory(header.get("cwd"))
        self.saw_time(moment(header.get("timestamp")))
        if isinstance(first_own := header.get("subagent_history_start_ordinal"), int):
            self.memory["inherited_below"] = first_own

    def _item(self, item: Json, at: int | None) -> list[Entry]:
        """What the model saw."""
        match kind := item.get("type"):
            case "message" if item.get("role") in ("user", "assistant"):
                return self._message("item", item["role"], item.get("content"), at)
            case "function_call" | "custom_tool_call":
                given = item.get("arguments", item.get("input"))
                arguments = parsed(given)
                if arguments and item.get("name") == "update_plan":
                    self.set_todos(arguments.get("plan"), "step")
                text = call(item.get("name"), given if arguments is None else arguments)
            case "local_shell_call" | "web_search_call":
                text = call(kind.removesuffix("_call"), item.get("action"))
            case "function_call_output" | "custom_tool_call_output":
                output = item.get("output")
                if string(output).startswith('{"output":'):
                    output = (parsed(output) or {}).get("output", output)
                text = plain(output)
            case _:
                return []
        return self.entry(
            self.position_for("tool", text, at, kind + string(item.get("call_id"))), "tool", text, at
        )

    def _event(self, event: Json, at: int | None) -> list[Entry]:
        """What the screen showed."""
        match event:
            case {"type": "user_message", "message": content} | {
                "item": {"type": "UserMessage", "content": content},
                "type": "item_completed",
            }:
                return self._message("event", "user", content, at)
            case {"type": "agent_message", "message": content} | {
                "item": {"type": "AgentMessage", "content": content},
                "type": "item_completed",
            }:
                return self._message("event", "assistant", content, at)
            case {"type": "task_started" | "task_complete" | "turn_aborted"}:
                self.memory.pop("unpaired", None)
            case {"type": "thread_name_updated", "thread_name": name}:
                self.set_title(name, TitleSource.BY_AGENT)
        return []

    def _message(self, side: str, role: Role, content: Any, at: int | None) -> list[Entry]:
        """Most messages are written as an item and as an event, in either order. The first is kept."""
        blocks = texts(content)
        text = "\n".join(filter(None, map(self._typed, blocks)) if role == "user" else blocks)
        if not text.strip():
            return []
        # The two sides join blocks differently.
        said = digest(role + "".join(text.split()))
        unpaired = self.memory.setdefault("unpaired", [])
        counterpart = ["event" if side == "item" else "item", said]
        if counterpart in unpaired:
            unpaired.remove(counterpart)
            return []
        unpaired[:] = [*unpaired[1 - _MOST_UNPAIRED :], [side, said]]
        return self.entry(self.position_for(role, text, at), role, text, at)

    def _typed(self, block: str) -> str:
        if not block.lstrip().startswith(_INJECTED):
            _, marker, request = block.partition(_TYPED_IN_AN_IDE)
            return request.lstrip() if marker else block
        if block.startswith("<environment_context>") and (found := _DIRECTORY.search(block)):
            self.set_directory(found[1] or found[2])
        return ""


def _given_name(path: Path, thread: str) -> Any:
    """What the user renamed the thread to, which only Codex's index knows."""
    home = next((it.parent for it in path.parents if it.name in ("sessions", "archived_sessions")), None)
    with suppress(UnreadableLog, OSError):
        if home and (indexes := list(home.glob("state_*.sqlite"))):
            with read_only(max(indexes, key=lambda index: (len(index.name), index.name))) as db:
                row = db.execute("SELECT name FROM threads WHERE id = ?", (thread,)).fetchone()
                return row and row["name"]
    return None
