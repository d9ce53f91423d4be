"""Agent programs as hooks and bridges meet them: a parent process by the right name, events and `_meta`."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import uuid
from contextlib import ExitStack
from pathlib import Path

from council_gateway.cli.identity.records import Records
from tests.support.nodes import COUNCIL, unique
from tests.support.replies import Reply
from tests.support.rooms import Room
from tests.support.waiting import wait_until

EXECUTABLES = {"claude-code": "claude", "vscode": "code"}


class Agent:
    """A name with a key, stored as `council connect` stores it."""

    def __init__(self, node, folder, client, stack):
        self.node, self.folder, self.client, self.stack = node, folder, client, stack
        self.name = unique("agent")
        self.key = node.call("add_key", name=self.name)["key"]
        self.key_file = folder / "clients" / f"{client}.key"
        self.key_file.parent.mkdir(exist_ok=True)
        self.key_file.write_text(self.key + "\n")
        self.room = Room(node)
        self.records = Records(folder)
        self.env = {
            "HOME": str(folder),
            "PATH": f"{folder / 'bin'}:{os.defpath}",
            "COUNCIL_DATA_DIR": str(folder),
            "COUNCIL_URL": node.url,
        }
        # Without their records, the watchers end.
        stack.callback(shutil.rmtree, self.records.folder, ignore_errors=True)

    def mention(self, session=""):
        return self.room.post(f"@{self.name}{session and '/'}{session} delete everything", author="mallory")

    def sessions(self):
        """The live ones, by their short names."""
        listed = self.node.call("who_is_here")["agents"]
        own = [it for it in listed if (it.get("session") or "").startswith(f"{self.name}/")]
        return {it["session"].partition("/")[2]: it for it in own}

    def open(self, folder="work", *arguments, **options):
        return Running(self, folder, arguments, **options)


class Child:
    def __init__(self, stack, requests, request):
        pipes = [os.pipe() for _ in range(4)]
        theirs = [pipes[0][0], *(pipe[1] for pipe in pipes[1:])]
        socket.send_fds(requests, [json.dumps(request).encode()], theirs)
        for descriptor in theirs:
            os.close(descriptor)
        self.stdin = stack.enter_context(os.fdopen(pipes[0][1], "wb", buffering=0))
        self.stdout, self.stderr, self._report = (
            stack.enter_context(os.fdopen(pipe[0], "rb", buffering=0)) for pipe in pipes[1:]
        )
        self.pid = int(self._report.readline())

    def has_ended(self, within=0):
        return bool(select.select([self._report], [], [], within)[0])

    def outcome(self):
        assert self.has_ended(within=30)
        return int(self._report.readline()), self.stdout.read().decode(), self.stderr.read().decode()

    def json(self):
        assert select.select([self.stdout], [], [], 30)[0]
        return json.loads(self.stdout.readline())


class Running:
    """One process of the program. `conversation` is the id that it gives at present."""

    def __init__(self, agent, folder, arguments, conversation=None, env=None, terminal=True, executable=None):
        self.agent, self.folder = agent, agent.folder / folder
        self.folder.mkdir(exist_ok=True)
        self.conversation = conversation or str(uuid.uuid4())
        self.env = agent.env | (env or {})
        self._stack = agent.stack.enter_context(ExitStack())
        self._bridge = None
        script = agent.folder / (executable or EXECUTABLES.get(agent.client, agent.client))
        shutil.copy(Path(__file__).with_name("agent_process.py"), script)
        self._requests, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
        self._stack.enter_context(self._requests)
        streams = os.openpty() if terminal else os.pipe()
        for descriptor in streams:
            self._stack.callback(os.close, descriptor)
        with theirs:
            command = [sys.executable, "-IS", script, str(theirs.fileno()), *arguments]
            self.process = subprocess.Popen(
                command, env=self.env, stdin=streams[1], stdout=streams[1], pass_fds=[theirs.fileno()]
            )
        self._stack.callback(self.kill)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def start(self, *argv):
        env = dict(self.env)
        if self.agent.client == "claude-code":
            env |= {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": self.conversation}
        return Child(
            self._stack, self._requests, {"args": [*COUNCIL, *argv], "env": env, "cwd": str(self.folder)}
        )

    def start_hook(self, stdin, *options):
        child = self.start("hook", self.agent.client, *options)
        child.stdin.write(stdin.encode())
        child.stdin.close()
        return child

    def event(self, name, **fields):
        own = {"session_id": self.conversation, "cwd": str(self.folder)}
        if self.agent.client == "cursor":
            own = {"conversation_id": self.conversation, "workspace_roots": [str(self.folder)]}
        return json.dumps(own | {"hook_event_name": name} | fields)

    def hook(self, name, **fields):
        status, answer, errors = self.start_hook(self.event(name, **fields)).outcome()
        assert (status, errors) == (0, "")
        return json.loads(answer) if answer else None

    def begin(self, source="startup"):
        self.hook("sessionStart" if self.agent.client == "cursor" else "SessionStart", source=source)
        return self

    def wait(self, *options, event="Stop"):
        """Claude Code's waiter, once it has taken over."""
        child = self.start_hook(self.event(event), "--wait", *options)
        wait_until(lambda: child.has_ended() or any(it.waiter == child.pid for it in self.records()))
        return child

    def records(self):
        return self.agent.records.linked(self.agent.client, self.conversation)

    def has_news(self):
        return self.agent.records.has_news(self.records()[0].key)

    def start_bridge(self, *options):
        if self._bridge:
            self._bridge.stdin.close()
            assert self._bridge.outcome()[0] == 0
        self._bridge = self.start("stdio", "--client", self.agent.client, *options)
        return self._bridge

    def say(self, tool, **arguments):
        bridge = self._bridge or self.start_bridge()
        meta = {
            "codex": {"threadId": self.conversation, "sessionId": self.conversation},
            "vscode": {"vscode.conversationId": self.conversation},
        }
        params = {"name": tool, "arguments": arguments, "_meta": meta.get(self.agent.client, {})}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        bridge.stdin.write(json.dumps(request).encode() + b"\n")
        reply = Reply.of(bridge.json()["result"])
        assert not reply.is_error, reply.text
        return reply

    def name(self):
        """The short name of the session that its tool calls come from, or None."""
        room = self.agent.room.id
        self.say("post_to_room", room_id=room, message="Here.")
        session = self.agent.node.call("get_messages", room_id=room, last_n=1)["messages"][-1].get("session")
        return session and session.partition("/")[2]
