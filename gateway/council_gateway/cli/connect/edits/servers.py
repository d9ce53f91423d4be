"""Our entry in a program's list of MCP servers."""

import json
import re
import tomllib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import tomlkit

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.edits.base import Edit, append, object_at, prune, with_root
from council_gateway.cli.connect.launch import SERVER, added_arguments, is_our_entry, option_of


class Server(Edit):
    entry: dict[str, Any]

    @abstractmethod
    def present(self, text: str) -> Any:
        """Whatever stands under our name, or None."""

    def fault(self, text: str) -> str:
        if not is_our_entry(present := self.present(text)):
            return f"the server {SERVER} is missing"
        if present["command"] != self.entry["command"]:
            return f"the server runs {present['command']}, and this installation is {self.entry['command']}"
        if (listed := option_of(present, "--tools")) != (wanted := option_of(self.entry, "--tools")):
            return f"the server lists the old tool sets ({listed}), and the default is now {wanted}"
        return "the server's entry is out of date"

    def warnings(self, old: str, new: str) -> Iterator[str]:
        was = self.present(old)
        if was is not None and not is_our_entry(was) and is_our_entry(self.present(new)):
            yield f"This replaces your own server named {SERVER}. --uninstall brings it back."

    def _updates(self, present: dict[str, Any]) -> dict[str, Any]:
        """The command is ours to keep right. Whatever else the user has set in the entry stays."""
        ours = self.entry["args"]
        command = {"command": self.entry["command"], "args": [*ours, *added_arguments(present, ours)]}
        wanted = self.entry | present | command
        return {name: value for name, value in wanted.items() if present.get(name) != value}


@dataclass(frozen=True)
class JsonServer(Server):
    section: Sequence[str]
    entry: dict[str, Any]

    def present(self, text: str) -> Any:
        return object_at(text, self.section).get(SERVER)

    def apply(self, text: str) -> str:
        text = with_root(text)
        if not is_our_entry(present := self.present(text)):
            return jsonc.put(text, [*self.section, SERVER], self.entry)
        for name, value in self._updates(present).items():
            text = jsonc.put(text, [*self.section, SERVER, name], value)
        return text

    def undo(self, text: str, before: str) -> str:
        if not is_our_entry(self.present(text)):
            return text
        if earlier := self.present(before):
            return jsonc.put(text, [*self.section, SERVER], earlier)
        return prune(jsonc.remove(text, [*self.section, SERVER]), self.section, before)


@dataclass(frozen=True)
class TomlServer(Server):
    section: str
    entry: dict[str, Any]

    def present(self, text: str) -> Any:
        return self._servers(text).get(SERVER)

    def apply(self, text: str) -> str:
        if not is_our_entry(present := self.present(text)):
            return self._add(text if present is None else self._remove(text), self.entry)
        if not (updates := self._updates(present)):
            return text
        document: Any = tomlkit.parse(text)
        document[self.section][SERVER].update(updates)
        return self._checked(text, tomlkit.dumps(document), present | updates)

    def undo(self, text: str, before: str) -> str:
        if not is_our_entry(self.present(text)):
            return text
        earlier = self.present(before)
        return self._add(self._remove(text), earlier) if earlier else self._remove(text)

    def _add(self, text: str, entry: dict[str, Any]) -> str:
        try:
            return self._checked(text, append(text, self._table(entry)), entry)
        except ValueError:  # The section is an inline table, which nothing can add to from outside.
            document: Any = tomlkit.parse(text)
            inline = tomlkit.inline_table()
            inline.update(entry)
            document[self.section][SERVER] = inline
            return self._checked(text, tomlkit.dumps(document), entry)

    def _remove(self, text: str) -> str:
        # By lines first, since tomlkit would take the next table's comments along.
        table = (
            rf"(?:^\r?\n)?^[ \t]*\[{self.section}\.{SERVER}(?:\.[^\]\n]+)?\].*\n"
            r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*"
        )
        try:
            return self._checked(text, re.sub(table, "", text, flags=re.MULTILINE), None)
        except ValueError:
            document: Any = tomlkit.parse(text)
            del document[self.section][SERVER]
            return self._checked(text, tomlkit.dumps(document), None)

    def _checked(self, old: str, new: str, entry: dict[str, Any] | None) -> str:
        def others(text: str) -> str:
            rest = tomllib.loads(text) | {self.section: self._servers(text) | {SERVER: None}}
            return json.dumps(rest, sort_keys=True, default=str)

        if self._servers(new).get(SERVER) != entry or others(new) != others(old):
            raise ValueError(f"{self.section} is laid out in a way that cannot be edited safely")
        return new

    def _table(self, entry: dict[str, Any]) -> str:
        return tomlkit.dumps({self.section: {SERVER: entry}})

    def _servers(self, text: str) -> dict[str, Any]:
        if isinstance(servers := tomllib.loads(text).get(self.section, {}), dict):
            return servers
        raise ValueError(f"{self.section} is not a table")
