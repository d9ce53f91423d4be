"""Writes histories as each agent does, and reads them back without a node.

`Codex`, `Claude` and `Gemini` make lines: `log.append(log.user("Hi"), log.assistant("Hello"))`.
Each call of `user`, `assistant` or `tool` gives the bytes of a new record, a second after the last.
"""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, datetime

from council_node.features.conversations import formats
from council_node.features.conversations.formats.values import parsed
from council_node.features.conversations.masking import mask

START = 1_772_442_000


def lines(*objects):
    return b"".join(json.dumps(it, ensure_ascii=False).encode() + b"\n" for it in objects)


class _LineWriter:
    """A new log under `root`, which is what to give as the source. It holds only `header` at first."""

    def __init__(self, root, directory="/srv/kiln", native_id=None, start=START):
        self.root, self.directory, self.native_id = root, directory, native_id or str(uuid.uuid4())
        self._second = start
        self.path = root / self._name()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.header = self._header()
        self.path.write_bytes(self.header)

    def append(self, *chunks):
        with self.path.open("ab") as file:
            file.writelines(chunks)
        return self

    def say(self, *texts):
        """Append a dialogue, which the user begins."""
        return self.append(*((self.assistant if n % 2 else self.user)(text) for n, text in enumerate(texts)))

    def _tick(self):
        self._second += 1
        return datetime.fromtimestamp(self._second, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


class Codex(_LineWriter):
    agent = "codex"

    def _name(self):
        return f"sessions/2026/03/02/rollout-2026-03-02T09-00-00-{self.native_id}.jsonl"

    def _header(self):
        return self.record(("session_meta", {"id": self.native_id, "cwd": self.directory}))

    def record(self, *payloads):
        at = self._tick()
        return lines(*({"timestamp": at, "type": kind, "payload": payload} for kind, payload in payloads))

    def _message(self, role, block, event, text):
        item = {"type": "message", "role": role, "content": [{"type": block, "text": text}]}
        return self.record(("response_item", item), ("event_msg", {"type": event, "message": text}))

    def user(self, text):
        return self._message("user", "input_text", "user_message", text)

    def assistant(self, text):
        return self._message("assistant", "output_text", "agent_message", text)

    def tool(self, name, arguments, output):
        used = {"call_id": f"call_{self._second}"}
        return self.record(
            (
                "response_item",
                used | {"type": "function_call", "name": name, "arguments": json.dumps(arguments)},
            ),
            ("response_item", used | {"type": "function_call_output", "output": output}),
        )

    def todos(self, statuses):
        plan = [{"step": text, "status": status} for text, status in statuses.items()]
        return self.tool("update_plan", {"plan": plan}, "Plan updated")

    def title(self, text):
        return self.record(("event_msg", {"type": "thread_name_updated", "thread_name": text}))


class Claude(_LineWriter):
    agent = "claude"

    def _name(self):
        return f"projects/{self.directory.replace('/', '-')}/{self.native_id}.jsonl"

    def _header(self):
        return b""

    def record(self, role, content, **more):
        about = {"timestamp": self._tick(), "sessionId": self.native_id, "cwd": self.directory}
        message = {"role": role, "content": content}
        return lines({"type": role, "uuid": f"u{self._second}", "message": message} | about | more)

    def user(self, text):
        return self.record("user", text)

    def assistant(self, text):
        return self.record("assistant", [{"type": "text", "text": text}])

    def tool(self, name, arguments, output):
        used = self.record("assistant", [{"type": "tool_use", "id": "t", "name": name, "input": arguments}])
        return used + self.record("user", [{"type": "tool_result", "tool_use_id": "t", "content": output}])

    def todos(self, statuses):
        todos = [{"content": text, "status": status} for text, status in statuses.items()]
        return self.tool("TodoWrite", {"todos": todos}, "Todos updated")

    def title(self, text):
        return lines({"type": "custom-title", "customTitle": text, "sessionId": self.native_id})


class Gemini(_LineWriter):
    agent = "gemini"

    def _name(self):
        project = self.directory.replace("/", "-")
        return f"tmp/{project}/chats/session-2026-03-02T09-00-{self.native_id[:8]}.jsonl"

    def _header(self):
        (self.path.parent.parent / ".project_root").write_text(self.directory)
        return lines({"sessionId": self.native_id, "startTime": self._tick()})

    def record(self, kind, content, **more):
        return lines(
            {"timestamp": self._tick(), "id": f"m{self._second}", "type": kind, "content": content} | more
        )

    def user(self, text):
        return self.record("user", [{"text": text}])

    def assistant(self, text):
        return self.record("gemini", text)

    def tool(self, name, arguments, output):
        result = [{"functionResponse": {"name": name, "response": {"output": output}}}]
        return self.record("gemini", "", toolCalls=[{"name": name, "args": arguments, "result": result}])

    def todos(self, statuses):
        todos = [{"description": text, "status": status} for text, status in statuses.items()]
        return self.tool("write_todos", {"todos": todos}, "Todos updated")

    def title(self, text):
        return lines({"$set": {"summary": text}})


class OpenCode:
    """A database of OpenCode 1, with ZCode's extra columns. Rows are stamped `now`, in milliseconds."""

    agent = "opencode"
    SCHEMA = """
        PRAGMA journal_mode = WAL;
        CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
        CREATE TABLE message (id PRIMARY KEY, session_id, sequence, time_created, time_updated, data);
        CREATE TABLE part (id PRIMARY KEY, message_id, session_id, sequence, time_created, time_updated, data);
        CREATE INDEX part_by_message ON part (message_id);
        CREATE TABLE todo (session_id, content, status, position);
    """

    def __init__(self, root, now=START * 1000):
        root.mkdir(parents=True, exist_ok=True)
        self.root, self.path, self.now = root, root / "opencode.db", now
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(self.SCHEMA)

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute(statement, values)

    def _insert(self, table, **row):
        self.now += 1
        row = {"id": f"{table}_{self.now}", "time_created": self.now, "time_updated": self.now} | row
        self.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", *row.values()
        )
        return row["id"]

    def session(self, title="", directory="/srv/kiln", **more):
        return self._insert("session", title=title, directory=directory, **more)

    def message(self, session, role, *parts, sequence=None, **data):
        """A part is text, or an object. Returns the last part's id."""
        data = json.dumps({"role": role} | data)
        message = self._insert("message", session_id=session, sequence=sequence, data=data)
        parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        return [
            self._insert("part", message_id=message, session_id=session, data=json.dumps(it)) for it in parts
        ][-1]


def read(agent, path):
    """The facts and entries of a file's one conversation."""
    if not formats.grows_by_lines(agent, path):
        batches = list(formats.whole_log(agent, path, mask).batches())
        (_,) = {facts.native_id for facts, _ in batches}
        return batches[-1][0], [entry for _, entries in batches for entry in entries]
    log = formats.line_log(agent, path, mask)
    objects = filter(None, map(parsed, path.read_bytes().split(b"\n")))
    return log.facts, [entry for line in objects for entry in log.read(line)]


def dialogue(entries):
    return [(entry.role, entry.text) for entry in entries]
