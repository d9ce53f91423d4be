"""The steps of `council connect`, and what it says of them."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from council_gateway.cli import terminal
from council_gateway.cli.connect.clients import AgentProgram
from council_gateway.cli.connect.files import Change, ManagedFile
from council_gateway.cli.connect.keys import ClientKey
from council_gateway.cli.connect.setup import Options, Setup
from council_gateway.cli.terminal import Styled
from council_gateway.client import Client, CouncilError
from council_node.base.errors import StartupError

Outcome = dict[str, Any]

_VERBS = {"created": "create", "changed": "change", "removed": "remove"}


@dataclass(frozen=True)
class Connector:
    data_dir: Path
    key: str | None
    options: Options
    dry_run: bool
    uninstall: bool

    def has_key(self, program: AgentProgram) -> bool:
        return ClientKey(program.name, self.data_dir).file.exists()

    def run(self, program: AgentProgram) -> Outcome:
        """One client's failure is part of its outcome, so that the others still get their turn."""
        outcome: Outcome = {"client": program.name, "key": None, "files": [], "tools": None, "error": None}
        outcome["notes"] = []
        setup = Setup(program, self.options.model_copy(update={"root": program.root()}), self.data_dir)
        try:
            (self._disconnect if self.uninstall else self._connect)(setup, outcome)
        except (CouncilError, StartupError, OSError, ValueError) as error:
            outcome["error"] = str(error)
        outcome["ok"] = not (outcome["error"] or any(file["error"] for file in outcome["files"]))
        return outcome

    def _connect(self, setup: Setup, outcome: Outcome) -> None:
        key = ClientKey(setup.program.name, self.data_dir)
        if key.file.exists():
            outcome["notes"] += _dropped_flags(setup)
        if self.dry_run:
            outcome["key"] = {"name": None, "action": "kept" if key.file.exists() else "created"}
        else:
            with self._operator() as operator:
                key.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                name, is_new = key.ensure(operator)
            outcome["key"] = {"name": name, "action": "created" if is_new else "kept"}
        outcome["files"] += [self._edit(file, file.plan_install) for file in setup.wanted()]
        cleaned = [self._edit(file, file.plan_uninstall) for file in setup.unwanted()]
        outcome["files"] += [file for file in cleaned if file["action"] != "unchanged"]
        outcome["notes"] += setup.program.obstacles(setup.folder, self.options.hooks)
        if not self.dry_run:
            from council_gateway.cli.connect.proof import round_trip

            setup.remember()
            outcome["tools"] = round_trip(setup.launch.bridge)

    def _disconnect(self, setup: Setup, outcome: Outcome) -> None:
        program = setup.program
        if setup.options.root is None:
            setup = setup.as_last_run()
        undone = [self._edit(file, file.plan_uninstall) for file in setup.everything()]
        outcome["files"] += [
            file for file in undone if file["action"] != "unchanged" or Path(file["path"]) in setup.all_files
        ]
        if not (self.dry_run or any(file["error"] for file in undone)):
            setup.forget()
        if not self.has_key(program):
            return
        if self.dry_run:
            outcome["key"] = {"name": None, "action": "revoked"}
            return
        with self._operator() as operator:
            if name := ClientKey(program.name, self.data_dir).revoke(operator):
                outcome["key"] = {"name": name, "action": "revoked"}

    def _edit(self, file: ManagedFile, plan: Callable[[], Change]) -> Outcome:
        told: Outcome = {"path": str(file.path), "action": "unchanged", "warnings": []}
        told |= {"backup": None, "diff": None, "error": None}
        try:
            change = plan()
            backup = None if self.dry_run else file.carry_out(change)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            by_hand = "merge this in" if plan == file.plan_install else "take this out"
            return told | {
                "action": "left alone",
                "error": cause,
                "snippet": file.snippet,
                "by_hand": by_hand,
            }
        if not change.is_needed:
            return told
        return told | {
            "action": "created" if change.old is None else "removed" if change.new is None else "changed",
            "warnings": change.warnings,
            "backup": str(backup) if backup else None,
            "diff": change.diff() if self.dry_run else None,
        }

    def _operator(self) -> Client:
        from council_gateway.cli.autostart import ensure_local_node

        url = self.options.url or ensure_local_node(self.data_dir)
        return Client(url, self.key, data_dir=self.data_dir)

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
        for note in outcome["notes"]:
            terminal.note(f"  {note}")
        changed = any(file["action"] in _VERBS for file in outcome["files"])
        if outcome["ok"] and changed and not (self.dry_run or self.uninstall):
            terminal.note("  Restart it to load the change.")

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
        for warning in file["warnings"]:
            terminal.warn(warning)
        if file["error"]:
            terminal.error(
                f"Cannot edit {file['path']}: {file['error']}.\nFix that and run again, or {file['by_hand']}:"
            )
            terminal.say_block(file["snippet"].rstrip())


def _dropped_flags(setup: Setup) -> Iterator[str]:
    earlier, given = setup.as_last_run().options.flags(), setup.options.flags()
    if dropped := [word for flag, words in earlier.items() if flag not in given for word in words]:
        yield f"It was set up with `{shlex.join(dropped)}` before. Add that to keep it so."
