"""One program's set-up: the options that `connect` was given, and the files that follow from them."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from council_gateway.cli.connect.clients import AgentProgram, Files
from council_gateway.cli.connect.edits.base import Edit
from council_gateway.cli.connect.edits.hooks import JsonHooks, our_slots
from council_gateway.cli.connect.edits.rules import Rules, has_rules
from council_gateway.cli.connect.edits.servers import Server
from council_gateway.cli.connect.files import ManagedFile, peek
from council_gateway.cli.connect.launch import DEFAULT_SET, Launch, is_our_entry, option_of
from council_node.store.folder import write_private

# What the first release listed by default. It stored no record.
_FIRST_DEFAULT = "core,debate,context"


class Options(BaseModel, frozen=True):
    # None: the default, whatever that is in this release.
    tools: str | None = None
    rules: bool = True
    hooks: bool = True
    url: str | None = None
    # The value of the program's own variable, such as CODEX_HOME.
    root: Path | None = None

    def flags(self) -> dict[str, list[str]]:
        """Each flag that gives these options, with its words."""
        flags = {
            "--tools": [self.tools] if self.tools else None,
            "--no-rules": None if self.rules else [],
            "--no-hooks": None if self.hooks else [],
            "--url": [self.url] if self.url else None,
        }
        return {flag: [flag, *value] for flag, value in flags.items() if value is not None}


class Record(BaseModel):
    """What is stored of a program's last `connect`."""

    options: Options
    default_tools: str
    # Kept since the program's settings may name another file by the next run.
    rules_files: list[Path] = []


@dataclass(frozen=True)
class Setup:
    program: AgentProgram
    options: Options
    data_dir: Path

    @property
    def folder(self) -> Path:
        return self.program.folder(self.options.root)

    @property
    def launch(self) -> Launch:
        options = self.options
        return Launch(
            self.program.name, options.tools or DEFAULT_SET, self.data_dir, options.url, options.root
        )

    @cached_property
    def all_files(self) -> Files:
        """With every edit that the program can have, whatever the options."""
        return self.program.files(self.folder, self.launch)

    def wanted(self) -> list[ManagedFile]:
        """The files that `connect` writes to."""
        return [
            self._managed(path, [edit if self._wants(edit) else _emptied(edit) for edit in edits])
            for path, edits in self.all_files.items()
            if any(map(self._wants, edits))
        ]

    def unwanted(self) -> list[ManagedFile]:
        """The files that an earlier `connect` may have written to, and this one takes its edits out of."""
        hooks = [
            self._managed(path, edits)
            for path, edits in self.all_files.items()
            if not self.options.hooks and all(isinstance(edit, JsonHooks) for edit in edits)
        ]
        return hooks + (self.misplaced_rules() if self.options.rules else [])

    def everything(self) -> list[ManagedFile]:
        """For undoing. Backwards, so that a folder is empty when the file that it was made for goes."""
        files = [self._managed(path, edits) for path, edits in self.all_files.items()]
        return [*files, *self.misplaced_rules()][::-1]

    def remember(self) -> None:
        files = [*self._rules_files(), *(file.path for file in self.misplaced_rules() if file.path.exists())]
        record = Record(options=self.options, default_tools=DEFAULT_SET, rules_files=files)
        write_private(self._record_file, record.model_dump_json())

    def forget(self) -> None:
        self._record_file.unlink(missing_ok=True)

    def as_last_run(self) -> Self:
        """The set-up with the last run's options, and what the user has since chosen in the server's entry."""
        record = self._record() or self._inferred_record()
        then = replace(self, options=record.options)
        if not (entry := then._entry()):
            return then
        tools = option_of(entry, "--tools")
        is_default = record.options.tools is None and tools == record.default_tools
        chosen = {"tools": None if is_default else tools, "url": option_of(entry, "--url")}
        return replace(self, options=record.options.model_copy(update=chosen))

    def _wants(self, edit: Edit) -> bool:
        if isinstance(edit, JsonHooks):
            return self.options.hooks
        return self.options.rules or not isinstance(edit, Rules)

    def _managed(self, path: Path, edits: list[Edit]) -> ManagedFile:
        return ManagedFile(path, edits, self.program.name, self.data_dir / "clients")

    def _rules_files(self) -> Files:
        return {path: edits for path, edits in self.all_files.items() if isinstance(edits[0], Rules)}

    def misplaced_rules(self) -> list[ManagedFile]:
        if not (current := self._rules_files()):
            return []
        record = self._record()
        recorded = record.rules_files if record and record.options.root == self.options.root else []
        # By their targets: one name is often a link to the other.
        earlier = {
            os.path.realpath(path): path
            for path in (*(self.folder / name for name in self.program.other_rules), *recorded)
            if has_rules(peek(path)) or not os.path.lexists(path)
        }
        in_use = set(map(os.path.realpath, current))
        edits = next(iter(current.values()))
        return [self._managed(path, edits) for target, path in earlier.items() if target not in in_use]

    def _entry(self) -> dict[str, Any] | None:
        for path, edits in self.all_files.items():
            with suppress(ValueError):
                if isinstance(edits[0], Server) and is_our_entry(entry := edits[0].present(peek(path))):
                    return entry
        return None

    @property
    def _record_file(self) -> Path:
        return self.data_dir / "clients" / f"{self.program.name}.options.json"

    def _record(self) -> Record | None:
        try:
            return Record.model_validate_json(self._record_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def _inferred_record(self) -> Record:
        """From the files alone. Where there are no rules or no hooks at all, the user did not want them."""
        rules = [*self._rules_files(), *(file.path for file in self.misplaced_rules())]
        # Only files that were given hooks: a program may have had none to take out.
        hooks = [
            path
            for path, edits in self.all_files.items()
            if any(isinstance(edit, JsonHooks) for edit in edits) and self._managed(path, edits).was_edited()
        ]
        options = Options(
            rules=not rules or any(has_rules(peek(path)) for path in rules),
            hooks=not hooks or any(map(_may_have_hooks, hooks)),
            root=self.options.root,
        )
        return Record(
            options=options if self._entry() else Options(root=options.root), default_tools=_FIRST_DEFAULT
        )


def _emptied(edit: Edit) -> Edit:
    """For a file that holds the server too: hooks for no event, which takes ours out."""
    return replace(edit, events={}) if isinstance(edit, JsonHooks) else edit


def _may_have_hooks(path: Path) -> bool:
    try:
        return bool(our_slots(peek(path)))
    except ValueError:
        return True
