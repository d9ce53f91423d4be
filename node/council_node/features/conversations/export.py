"""Writing a conversation as a rollout that Codex can resume."""

import json
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from council_node import __version__
from council_node.features.conversations.model import Conversation, Record, Todo
from council_node.features.conversations.reading import Ending

# Nothing of the archive goes in here: a model gives this role more weight than the user's.
PREFACE = (
    "The messages that follow were copied from an earlier conversation, perhaps with another agent. Its tool "
    "calls and their output were left out, so check the state of the files before you rely on what it says."
)


def rollout(
    thread_id: str, directory: str, conversation: Conversation, ending: Ending, todos: Sequence[Todo]
) -> str:
    began = conversation.started_at
    header = {
        "id": thread_id,
        "session_id": thread_id,
        "timestamp": _stamp(datetime.now(UTC)),
        "cwd": directory,
        "originator": "council-mesh",
        "cli_version": __version__,
        "source": "cli",
        "history_mode": "legacy",
    }
    gap = f" After the first request, {ending.left_out} messages are missing." if ending.left_out else ""
    lines = [_line(began, "session_meta", header), _item(began, "developer", PREFACE + gap)]
    for record in filter(None, [ending.opening, *ending.recent]):
        lines += _message(record.created_at, record.role, _text_of(record))
    if todos:
        listed = "\n".join(f"- [{todo.status}] {todo.text}" for todo in todos)
        lines += _message(conversation.updated_at, "assistant", f"My todo list:\n{listed}")
    return "".join(lines)


def save(codex_home: Path, thread_id: str, text: str) -> Path:
    """A thread that is already there, from the same request, stays as it is."""
    sessions = codex_home / "sessions"
    if saved := next(sessions.glob(f"*/*/*/rollout-*-{thread_id}.jsonl"), None):
        return saved
    now = datetime.now().astimezone()
    path = sessions / f"{now:%Y/%m/%d}" / f"rollout-{now:%Y-%m-%dT%H-%M-%S}-{thread_id}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    try:
        with file:
            file.write(text.encode())
    except OSError:
        path.unlink()
        raise
    return path


def _text_of(record: Record) -> str:
    if len(record.text) == record.length:
        return record.text
    return f"{record.text}\n[Cut here. Council Mesh has the rest as record {record.id}.]"


def _message(at: datetime, role: str, text: str) -> Iterator[str]:
    """The model is given only items, and the screen shows only events."""
    yield _item(at, role, text)
    yield _line(
        at, "event_msg", {"type": "user_message" if role == "user" else "agent_message", "message": text}
    )


def _item(at: datetime, role: str, text: str) -> str:
    block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return _line(at, "response_item", {"type": "message", "role": role, "content": [block]})


def _line(at: datetime, kind: str, payload: dict[str, Any]) -> str:
    return json.dumps({"timestamp": _stamp(at), "type": kind, "payload": payload}) + "\n"


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
