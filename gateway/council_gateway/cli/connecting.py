"""The steps of `council connect`, and what it says of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council_gateway.cli import terminal
from council_gateway.cli.connect.clients import AgentProgram
from council_gateway.cli.connect.edits import Edit, Rules
from council_gateway.cli.connect.files import ManagedFile
from council_gateway.cli.connect.keys import ClientKey
from council_gateway.cli.connect.launch import SERVER, Launch
from council_gateway.cli.terminal import Styled
from council_gateway.client import Client, CouncilError
from council_node.base.errors import StartupError

Outcome = dict[str, Any]

_VERBS = {"created": "create", "changed": "change", "removed": "remove"}


@dataclass(frozen=True)
class Connector:
    data_dir: Path
    url: str | None
    key: str | None
    tools: str
    rules: bool
    dry_run: bool
    uninstall: bool

    def has_key(self, program: AgentProgram) -> bool:
        return ClientKey(program.name, self.data_dir).file.exists()

    def run(self, program: AgentProgram) -> Outcome:
        """One client's failure is part of its outcome, so that the others still get their turn."""
        outcome: Outcome = {"client": program.name, "key": None, "files": [], "tools": None, "error": None}
        launch = Launch(program.name, self.tools, self.data_dir, self.url)
        try:
            (self._disconnect if self.uninstall else self._connect)(program, launch, outcome)
        except (CouncilError, StartupError, OSError, ValueError) as error:
            outcome["error"] = str(error)
        outcome["ok"] = not (outcome["error"] or any(file["error"] for file in outcome["files"]))
        return outcome

    def _connect(self, program: AgentProgram, launch: Launch, outcome: Outcome) -> None:
        key = ClientKey(program.name, self.data_dir)
        if self.dry_run:
            outcome["key"] = {"name": None, "action": "kept" if key.file.exists() else "created"}
        else:
            with self._operator() as operator:
                key.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                name, is_new = key.ensure(operator)
            outcome["key"] = {"name": name, "action": "created" if is_new else "kept"}
        for path, edits in program.files(program.folder(), launch).items():
            if self.rules or not isinstance(edits[0], Rules):
                outcome["files"].append(self._edit(path, edits, program))
        if not self.dry_run:
            from council_gateway.cli.connect.proof import round_trip

            outcome["tools"] = round_trip(launch.bridge)

    def _disconnect(self, program: AgentProgram, launch: Launch, outcome: Outcome) -> None:
        # Backwards, so that a folder is empty when the file that it was made for goes.
        for path, edits in reversed(program.files(program.folder(), launch).items()):
            outcome["files"].append(self._edit(path, edits, program))
        if not self.has_key(program):
            return
        if self.dry_run:
            outcome["key"] = {"name": None, "action": "revoked"}
            return
        with self._operator() as operator:
            if name := ClientKey(program.name, self.data_dir).revoke(operator):
                outcome["key"] = {"name": name, "action": "revoked"}

    def _edit(self, path: Path, edits: Sequence[Edit], program: AgentProgram) -> Outcome:
        file = ManagedFile(path, edits, program.name, self.data_dir / "clients")
        told = {"path": str(path), "action": "unchanged", "backup": None, "diff": None, "error": None}
        try:
            change = file.plan_uninstall() if self.uninstall else file.plan_install()
            backup = None if self.dry_run else file.carry_out(change)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            snippet = "\n".join(edit.snippet for edit in edits)
            return told | {"action": "left alone", "error": cause, "snippet": snippet}
        if not change.is_needed:
            return told
        if change.displaces:
            terminal.warn(f"This replaces the server named {SERVER} in {path}. --uninstall brings it back.")
        return told | {
            "action": "created" if change.old is None else "removed" if change.new is None else "changed",
            "backup": str(backup) if backup else None,
            "diff": change.diff() if self.dry_run else None,
        }

    @contextmanager
    def _operator(self) -> Iterator[Client]:
        from council_gateway.cli.autostart import ensure_local_node

        url = self.url or ensure_local_node(self.data_dir)
        with Client(url, self.key, data_dir=self.data_dir) as client:
            yield client

    def show(self, program: AgentProgram, outcome: Outcome) -> None:
        terminal.say(Styled(program.title, "bold"))
        if key := outcome["key"]:
            self._show_key(key["action"], key["name"])
        for file in outcome["files"]:
            self._show_file(file)
        if outcome["tools"] is not None:
            terminal.say(
                Styled("  round trip works", "green"), f": {outcome['tools']} tools listed, one called"
            )
        if outcome["error"]:
            terminal.error(outcome["error"])
        changed = any(file["action"] in _VERBS for file in outcome["files"])
        if outcome["ok"] and changed and not (self.dry_run or self.uninstall):
            terminal.note(f"  {program.advice}")

    def _show_key(self, action: str, name: str | None) -> None:
        if name:
            terminal.say(f"  {action} the key of @{name}")
        else:
            plans = {
                "created": "create a key",
                "kept": "keep its key, if it is valid",
                "revoked": "revoke its key",
            }
            terminal.say(f"  would {plans[action]}")

    def _show_file(self, file: Outcome) -> None:
        action = file["action"]
        said = f"would {_VERBS[action]}" if self.dry_run and action in _VERBS else action
        terminal.say(f"  {said} {file['path']}")
        if file["backup"]:
            terminal.say(Styled(f"    backup: {file['backup']}", "dim"))
        for line in file["diff"] or ():
            terminal.say("    ", Styled(line, {"+": "green", "-": "red"}.get(line[:1], "dim")))
        if file["error"]:
            by_hand = "take this out" if self.uninstall else "merge this in"
            terminal.error(
                f"Cannot edit {file['path']}: {file['error']}.\nFix that and run again, or {by_hand}:"
            )
            terminal.say_block(file["snippet"].rstrip())
