"""What each agent program calls its events, and the answers that it understands."""

import json
import os
from enum import Enum, auto
from typing import Any, NamedTuple


class Moment(Enum):
    SESSION_START = auto()
    TURN_START = auto()
    BEFORE_CALL = auto()
    BEFORE_EDIT = auto()
    MID_TURN = auto()
    TURN_END = auto()
    INTERRUPTION = auto()
    SESSION_END = auto()


class Event(NamedTuple):
    name: str
    moment: Moment
    conversation: str
    folder: str
    # Why a session starts or ends, such as "resume" or "clear".
    cause: str
    prompt: str
    # The turn was itself started by a hook, or was cut short: it must be allowed to end.
    must_end: bool


class Dialect:
    """What most programs have taken over from Claude Code."""

    moments = {
        "SessionStart": Moment.SESSION_START,
        "UserPromptSubmit": Moment.TURN_START,
        "PreToolUse": Moment.BEFORE_EDIT,
        "PostToolUse": Moment.MID_TURN,
        "Stop": Moment.TURN_END,
        "SessionEnd": Moment.SESSION_END,
    }
    edit_tools: tuple[str, ...] = ()

    def event(self, given: dict[str, Any], name: str | None) -> Event | None:
        """None if it is none of our business."""

        def text(*keys: str) -> str:
            return next((str(given[key]) for key in keys if given.get(key)), "")

        name = name or text("hook_event_name", "hookEventName")
        if name not in self.moments or self.is_another_program(given):
            return None
        if self.moments[name] is Moment.BEFORE_EDIT:
            # The user may have changed the hook's matcher, and reading a file is no edit.
            if given.get("tool_name") not in self.edit_tools:
                return None
        elif given.get("agent_id"):  # A sub-agent would take a notice that was meant for the session.
            return None
        return Event(
            name,
            self.moments[name],
            conversation=text("conversation_id", "session_id", "sessionId"),
            folder=self.folder(given) or os.getcwd(),  # noqa: PTH109
            cause=text("source", "reason"),
            prompt=text("prompt"),
            must_end=self.must_end(given),
        )

    def is_another_program(self, given: dict[str, Any]) -> bool:
        return False

    def folder(self, given: dict[str, Any]) -> str:
        return str(given.get("cwd") or "")

    def must_end(self, given: dict[str, Any]) -> bool:
        return bool(given.get("stop_hook_active"))

    def context(self, event: Event, text: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"decision": "block", "reason": text}

    def stop_edit(self, text: str) -> dict[str, Any]:
        decision = {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


class ClaudeCode(Dialect):
    edit_tools = ("Edit", "Write", "MultiEdit", "NotebookEdit")

    def is_another_program(self, given: dict[str, Any]) -> bool:
        """VS Code and Cursor run the hooks in Claude Code's settings. It may also run in their terminals."""
        if os.environ.get("CLAUDE_CODE_SESSION_ID", "") == given.get("session_id"):
            return False
        in_editor = "VSCODE_PID" in os.environ or os.environ.get("TERM_PROGRAM") == "vscode"
        has_their_fields = bool(given.keys() & {"timestamp", "hookEventName", "cursor_version"})
        return has_their_fields or (in_editor and "CLAUDE_CODE_ENTRYPOINT" not in os.environ)


class Codex(Dialect):
    moments = Dialect.moments | {"Interrupt": Moment.INTERRUPTION}
    edit_tools = ("apply_patch",)


class Gemini(Dialect):
    moments = {
        "SessionStart": Moment.SESSION_START,
        "BeforeAgent": Moment.TURN_START,
        "BeforeTool": Moment.BEFORE_EDIT,
        "AfterTool": Moment.MID_TURN,
        "AfterAgent": Moment.TURN_END,
        "SessionEnd": Moment.SESSION_END,
    }
    edit_tools = ("write_file", "replace")

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": text}

    stop_edit = carry_on


class Cursor(Dialect):
    moments = {
        "sessionStart": Moment.SESSION_START,
        "beforeMCPExecution": Moment.BEFORE_CALL,
        "preToolUse": Moment.BEFORE_EDIT,
        "postToolUse": Moment.MID_TURN,
        "stop": Moment.TURN_END,
        "sessionEnd": Moment.SESSION_END,
    }
    edit_tools = ("Write", "Delete")

    def folder(self, given: dict[str, Any]) -> str:
        return str(next(iter(given.get("workspace_roots") or ()), ""))

    def must_end(self, given: dict[str, Any]) -> bool:
        return bool(given.get("loop_count")) or given.get("status") in ("aborted", "error")

    def context(self, event: Event, text: str) -> dict[str, Any]:
        return {"additional_context": text}

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"followup_message": text}

    def stop_edit(self, text: str) -> dict[str, Any]:
        return {"permission": "deny", "agent_message": text, "user_message": text}


class VsCode(Dialect):
    def is_another_program(self, given: dict[str, Any]) -> bool:
        """Copilot CLI reads the same folder of hooks."""
        return "COPILOT_CLI" in os.environ

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": "Stop", **super().carry_on(text)}}


def announced_call(given: dict[str, Any]) -> tuple[str, Any]:
    """The tool and arguments of Cursor's `beforeMCPExecution`, as the bridge will see them."""
    arguments = given.get("tool_input") or {}
    tool = str(given.get("tool_name")).rpartition(":")[2]
    return tool, json.loads(arguments) if isinstance(arguments, str) else arguments


DIALECTS = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "gemini": Gemini(),
    "cursor": Cursor(),
    "vscode": VsCode(),
}
