"""The lists in Gemini CLI's settings that decide which servers and hooks it runs."""

from collections.abc import Iterator
from dataclasses import dataclass

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.edits.base import Edit, list_at, prune
from council_gateway.cli.connect.edits.hooks import JsonHooks, our_slots, slots_in
from council_gateway.cli.connect.launch import SERVER, is_our_hook

_ALLOWED = ["mcp", "allowed"]
_DISABLED = ["hooksConfig", "disabled"]


class AllowedServer(Edit):
    """Joins `mcp.allowed`. An empty list allows every server, so none is ever filled or emptied."""

    def apply(self, text: str) -> str:
        if not self._leaves_us_out(text):
            return text
        return jsonc.put(text, [*_ALLOWED, len(list_at(text, _ALLOWED))], SERVER)

    def undo(self, text: str, before: str) -> str:
        allowed = list_at(text, _ALLOWED)
        if SERVER in allowed and len(allowed) > 1 and self._leaves_us_out(before):
            return jsonc.remove(text, [*_ALLOWED, allowed.index(SERVER)])
        return text

    def fault(self, text: str) -> str:
        return f"mcp.allowed leaves {SERVER} out"

    def warnings(self, old: str, new: str) -> Iterator[str]:
        if self._leaves_us_out(old) and SERVER in list_at(new, _ALLOWED):
            yield f"This adds {SERVER} to mcp.allowed, whose servers' tools Gemini CLI runs without asking."

    def _leaves_us_out(self, text: str) -> bool:
        allowed = list_at(text, _ALLOWED)
        return bool(allowed) and SERVER not in allowed


@dataclass(frozen=True)
class GeminiHooks(JsonHooks):
    """`hooksConfig.disabled` names a hook by its command. One that is off stays off when that changes."""

    def apply(self, text: str) -> str:
        disabled = list_at(text, _DISABLED)
        is_off = {
            event: any(slot.handler["command"] in disabled for slot in slots)
            for event, slots in our_slots(text).items()
        }
        all_are_off = bool(is_off) and all(is_off.values())
        commands = [
            slot.handler["command"]
            for event, elements in self.events.items()
            for slot in slots_in(elements)
            if is_off.get(event, all_are_off) or slot.handler["command"] in disabled
        ]
        return _disable_only(super().apply(text), commands)

    def undo(self, text: str, before: str) -> str:
        text = super().undo(text, before)
        without = _disable_only(text, [])
        return text if without == text else prune(without, _DISABLED, before)


def _disable_only(text: str, commands: list[str]) -> str:
    """Make these the only commands of ours that are switched off."""
    for index, name in reversed(list(enumerate(list_at(text, _DISABLED)))):
        if name not in commands and is_our_hook({"command": name}):
            text = jsonc.remove(text, [*_DISABLED, index])
    for command in commands:
        if command not in (disabled := list_at(text, _DISABLED)):
            text = jsonc.put(text, [*_DISABLED, len(disabled)], command)
    return text
