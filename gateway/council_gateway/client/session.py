"""How a request says which session of its agent it comes from."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from council_gateway.client.local import variable

# By client, a variable that the program sets for the commands that its agent runs.
SHELL_VARIABLES = {
    "claude-code": "CLAUDECODE",
    "codex": "CODEX_THREAD_ID",
    "gemini": "GEMINI_CLI_IN_SHELL",
    "cursor": "CURSOR_AGENT",
    "vscode": "COPILOT_AGENT",
    "opencode": "OPENCODE",
}
# The header by which such a command says that it is no person's, although it borrows the operator's key.
AGENTS_SHELL = "Council-Agents-Shell"
_NO = ("0", "false", "no", "off")


def session_headers(
    id: str, name: str = "", *, folder: str = "", branch: str = "", headless: bool = False
) -> dict[str, str]:
    """Without an id there is no session, and there are no headers."""
    values = {"": id, "-Name": name, "-Folder": folder, "-Branch": branch, "-Headless": "1" * headless}
    return {
        f"Council-Session{suffix}": quote(value, errors="replace")
        for suffix, value in values.items()
        if id and value
    }


def chosen_session_headers(id: str | None = None, name: str | None = None) -> dict[str, str]:
    """For a session that is named in the call, or else in the environment."""
    if id is None:
        id, name = variable("COUNCIL_SESSION"), name or variable("COUNCIL_SESSION_NAME")
    return session_headers(id.strip(), name or "", headless=bool(says_headless(os.environ)))


def in_agents_shell(environment: Mapping[str, str] = os.environ) -> bool:
    """Whether an agent program ran this command, as far as its variables tell."""
    return any(environment.get(name) for name in SHELL_VARIABLES.values())


def says_headless(environment: Mapping[str, str]) -> bool | None:
    """None if it does not say."""
    if chosen := environment.get("COUNCIL_HEADLESS", "").strip().lower():
        return chosen not in _NO
    return True if environment.get("CI", "").strip().lower() not in ("", *_NO) else None


def conversation_in(meta: Mapping[str, Any]) -> tuple[str, str] | None:
    """The client and the conversation, where the `_meta` of an MCP call names them as hooks do."""
    match meta:
        # A sub-agent of Codex has a thread of its own in its parent's session.
        case {"threadId": str(), "sessionId": str(id)} | {"threadId": str(id)} if id.strip():
            return "codex", id.strip()
        case {"vscode.conversationId": str(id)} if id.strip():
            return "vscode", id.strip()
    return None


def workspace_in(meta: Mapping[str, Any]) -> str:
    """The repository in which a thread of Codex works."""
    match meta:
        case {"x-codex-turn-metadata": {"workspaces": dict(workspaces)}}:
            return str(next(iter(workspaces), ""))
    return ""


def is_codex_exec(meta: Mapping[str, Any]) -> bool:
    match meta:
        case {"x-codex-turn-metadata": {"turn_trigger": "exec"}}:
            return True
    return False
