"""Claude Code's transcripts, and those of its subagents."""

from pathlib import Path
from typing import Any

from council_node.features.conversations.formats.model import Entry, Json, Mask, Role
from council_node.features.conversations.formats.transcript import (
    MOST_TODOS,
    UUID,
    TitleSource,
    Transcript,
    id_from_path,
)
from council_node.features.conversations.formats.values import (
    call,
    mapping,
    mappings,
    moment,
    plain,
    string,
    texts,
)

_INJECTED = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<task-notification>",
    "[Request interrupted",
)
_INJECTED_ELEMENTS = ("system-reminder", "ide_opened_file", "ide_selection")


class ClaudeLog(Transcript):
    def __init__(self, path: Path, mask: Mask, state: str | None = None) -> None:
        super().__init__(id_from_path(path), mask, state)
        self._subagent = path.stem if path.stem.startswith("agent-") else None
        if UUID.fullmatch(path.stem):
            self.identify(path.stem)  # A fork's first records still carry its parent's id.

    def read(self, line: Json) -> list[Entry]:
        if session := string(line.get("sessionId")):
            if self._subagent:
                self.identify(f"{session}/{self._subagent}", parent=session)
            else:
                self.identify(session)
        self.set_directory(line.get("cwd"))
        message, attachment = mapping(line.get("message")), mapping(line.get("attachment"))
        if line.get("isMeta") or line.get("isCompactSummary") or message.get("model") == "<synthetic>":
            return []
        match line.get("type"):
            case "user" | "assistant":
                return self._message(line, line["type"], message.get("content"))
            case "attachment" if attachment.get("type") == "queued_command":
                return self._message(line, "user", attachment.get("prompt"))
            case "custom-title":
                self.set_title(line.get("customTitle"), TitleSource.BY_USER)
            case "ai-title":
                self.set_title(line.get("aiTitle"), TitleSource.BY_AGENT)
            case "summary":
                self.set_title(line.get("summary"), TitleSource.BY_SUMMARY)
        return []

    def _message(self, line: Json, role: Role, content: Any) -> list[Entry]:
        at, blocks = moment(line.get("timestamp")), texts(content)
        said = "\n".join(filter(None, map(_typed, blocks)) if role == "user" else blocks)
        used = []
        for block in mappings(content):
            if block.get("type") == "tool_use":
                self._follow_todos(block.get("name"), mapping(block.get("input")))
                used.append(call(block.get("name"), block.get("input")))
            elif block.get("type") == "tool_result":
                used.append(_without_injected_elements(plain(block.get("content"))))
        position = string(line.get("uuid")) or self.position_for(role, said + "".join(used), at)
        entries = self.entry(position, role, said, at)
        for number, text in enumerate(used):
            entries += self.entry(f"{position}:{number}", "tool", text, at)
        return entries

    def _follow_todos(self, tool: Any, given: Json) -> None:
        todos = self.facts.todos
        if tool == "TodoWrite":
            self.set_todos(given.get("todos"), "content")
        elif tool == "TaskCreate" and len(todos) < MOST_TODOS:
            self.facts.todos = [*todos, self.todo(given.get("subject"), "pending")]
        elif tool == "TaskUpdate":
            # Tasks are numbered from 1, as they are created.
            self.facts.todos = [
                self.todo(given.get("subject") or todo["text"], given.get("status") or todo["status"])
                if given.get("taskId") in (number, str(number))
                else todo
                for number, todo in enumerate(todos, 1)
            ]


def _typed(block: str) -> str:
    text = _without_injected_elements(block).strip()
    return "" if text.startswith(_INJECTED) else text


def _without_injected_elements(text: str) -> str:
    if "<" not in text:
        return text
    for element in _INJECTED_ELEMENTS:
        opening, closing = f"<{element}>", f"</{element}>"
        first, *rest = text.split(opening)
        text = first + "".join(it.partition(closing)[2] if closing in it else opening + it for it in rest)
    return text
