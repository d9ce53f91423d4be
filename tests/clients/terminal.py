"""An agent program in a terminal, as a person runs it."""

import json
import os
import re
import termios
import threading
import time
from contextlib import suppress

from council_gateway.cli.identity.records import Records
from tests.clients.programs import MODEL_URL
from tests.support.waiting import wait_until

PATIENCE = 90
# Programs ignore keys for a moment after a paste or a question, and show no sign of that.
KEY_SECONDS = 0.5
# What a person would answer when asked whether a tool may run. Codex's answer is in its settings.
APPROVALS = {
    "claude-code": ["--permission-mode=default", "--allowedTools=mcp__council,Bash"],
    "codex": [],
    "gemini": ["--approval-mode=yolo"],
}
READY = {"claude-code": "for shortcuts", "codex": "Ask Codex", "gemini": "Type your message"}
RESUME = {"claude-code": ["--continue"], "codex": ["resume", "--last"], "gemini": ["--resume=latest"]}
# Programs ask a terminal where its cursor is and what it can do, and wait to be told.
_REPLIES = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}
_ERASE_LINE = "\x15"
_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)|\s")


class Terminal:
    def __init__(self, program, folder, *argv):
        self.program, self.folder = program, folder
        # As others mention it.
        self.name = f"{program.agent}/{folder.name}"
        self._printed = bytearray()
        self._screen, terminal = os.openpty()
        termios.tcsetwinsize(terminal, (40, 160))
        command = ["setsid", "--ctty", "--wait", "env", f"--chdir={folder}", *program.command, *argv]
        # Claude Code does not always tell the model where it works.
        env = program.env | {"ANTHROPIC_BASE_URL": f"{MODEL_URL}{folder}"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        self.process = program.machine.host.spawn(*command, *APPROVALS[program.name], env=env, **streams)
        os.close(terminal)
        threading.Thread(target=self._read, daemon=True).start()

    def wait_ready(self):
        self.wait_to_show(READY[self.program.name])

    def trust_hooks(self):
        self.wait_to_show("Trust all and continue")
        self._printed.clear()
        self.wait(lambda: self._press(b"2") and self._shown(), "select the second answer")
        self._press(b"\r")

    def wait_to_show(self, text):
        wanted = _CONTROLS.sub("", text)
        self.wait(lambda: wanted in self._shown(), f"show {text!r}")

    def wait(self, condition, what, **options):
        try:
            return wait_until(condition, f"{self.name} to {what}", timeout=PATIENCE, **options)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\nIts screen: {self._shown()[-1500:]}") from None

    def enter(self, line):
        """Pasted, since programs take an Enter that follows fast typing for part of a paste."""

        def is_pasted():
            self._printed.clear()
            os.write(self._screen, f"{_ERASE_LINE}\x1b[200~{line}\x1b[201~".encode())
            return wait_until(lambda: line in self._shown(), timeout=10)

        # What comes while a program redraws itself, as after /clear, is lost.
        self.wait(is_pasted, f"show {line}", ignoring=TimeoutError)
        time.sleep(KEY_SECONDS)
        os.write(self._screen, b"\r")

    def begin(self, *steps):
        """Start a turn in which the model takes these steps."""
        self.enter(script := self.program.model.script(*steps))
        self.request_with(script)
        return script

    def finish(self, script, steps):
        """Wait for the end of that turn, and return the last request."""
        self.wait(lambda: sum(script in it for it in self.requests()) > steps, "take its steps")
        self.wait_idle()
        return self.requests()[-1]

    def turn(self, *steps):
        return self.finish(self.begin(*steps), len(steps))

    def wait_idle(self):
        self.wait(lambda: self.record().turn == "idle", "end its turn")

    def record(self):
        records = Records(self.program.node.data_dir)
        found = (records.get(file.stem) for file in records.folder.glob("*.json"))
        return next(it for it in found if it.folder == str(self.folder) and not it.headless)

    def has_news(self):
        return Records(self.program.node.data_dir).has_news(self.record().key)

    def requests(self):
        """Those of its turns."""
        return [it for it in self.program.requests() if str(self.folder) in it and '"tools": [{' in it]

    def request_with(self, text):
        """The first that holds the text."""
        return json.loads(
            self.wait(lambda: next((it for it in self.requests() if text in it), None), f"send {text}")
        )

    def quit(self):
        self.enter("/quit")
        self.wait(lambda: self.process.poll() is not None, "exit")

    def resume(self):
        return Terminal(self.program, self.folder, *RESUME[self.program.name])

    def _press(self, key):
        os.write(self._screen, key)
        time.sleep(KEY_SECONDS)
        return True

    def _shown(self):
        return _CONTROLS.sub("", self._printed.decode(errors="replace"))

    def _read(self):
        with suppress(OSError):
            while printed := os.read(self._screen, 2**16):
                self._printed += printed
                for question, reply in _REPLIES.items():
                    os.write(self._screen, reply * printed.count(question))
        os.close(self._screen)
