"""What each agent program calls its events, and the answers that it understands."""

from enum import Enum, auto
from typing import Any, NamedTuple


class Moment(Enum):
    START = auto()  # Of a session or a turn.
    MIDDLE = auto()
    END = auto()


class Event(NamedTuple):
    name: str
    moment: Moment
    session: str
    # The turn was itself started by a hook, or was cut short: it must be allowed to end.
    must_end: bool


class Dialect:
    """Claude Code's, which Codex shares."""

    moments = {
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.START,
        "PostToolUse": Moment.MIDDLE,
        "Stop": Moment.END,
    }

    def event(self, given: dict[str, Any], name: str | None) -> Event | None:
        name = name or str(given.get("hook_event_name"))
        if name not in self.moments:
            return None
        session = given.get("conversation_id") or given.get("session_id") or ""
        return Event(name, self.moments[name], str(session), self.must_end(given))

    def must_end(self, given: dict[str, Any]) -> bool:
        return bool(given.get("stop_hook_active"))

    def context(self, event: Event, text: str) -> dict[str, Any]:
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"decision": "block", "reason": text}


class Gemini(Dialect):
    moments = {
        "SessionStart": Moment.START,
        "BeforeAgent": Moment.START,
        "AfterTool": Moment.MIDDLE,
        "AfterAgent": Moment.END,
    }

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"decision": "deny", "reason": text}


class Cursor(Dialect):
    moments = {"sessionStart": Moment.START, "postToolUse": Moment.MIDDLE, "stop": Moment.END}

    def must_end(self, given: dict[str, Any]) -> bool:
        return bool(given.get("loop_count")) or given.get("status") in ("aborted", "error")

    def context(self, event: Event, text: str) -> dict[str, Any]:
        return {"additional_context": text}

    def carry_on(self, text: str) -> dict[str, Any]:
        return {"followup_message": text}


DIALECTS = {"claude-code": Dialect(), "codex": Dialect(), "gemini": Gemini(), "cursor": Cursor()}
