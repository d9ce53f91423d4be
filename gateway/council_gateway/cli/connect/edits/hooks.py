"""Our handlers in a program's lists of hooks, which stay where they are among the user's own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from council_gateway.cli.connect import jsonc
from council_gateway.cli.connect.edits.base import Edit, list_at, object_at, prune, with_root
from council_gateway.cli.connect.launch import is_our_hook

# A group that runs nothing, and keeps the groups after it at their positions.
_PLACEHOLDER: dict[str, Any] = {"hooks": []}


class Slot(NamedTuple):
    """One handler in an event's list."""

    # The element of the list: a group of handlers, or in Cursor the handler itself.
    element: int
    # Its position in the group, if there is one.
    place: int | None
    handler: Any

    @property
    def steps(self) -> list[str | int]:
        return [self.element] if self.place is None else [self.element, "hooks", self.place]


@dataclass(frozen=True)
class JsonHooks(Edit):
    # For each event, what goes in its list: handlers, or groups of one handler each.
    events: dict[str, list[dict[str, Any]]]
    version: int | None = None
    # Codex runs a hook only if the user has trusted that very handler at that very position.
    trusted_by_position: bool = False

    def apply(self, text: str) -> str:
        text = with_root(text)
        if self.version and "version" not in object_at(text, []):
            text = jsonc.put(text, ["version"], self.version)
        for event, elements in self.events.items():
            for number, element in enumerate(elements):
                text = self._put(text, event, number, element)
        return self._remove_surplus(text, self.events, before="")

    def undo(self, text: str, before: str) -> str:
        return self._remove_surplus(text, {}, before)

    def fault(self, text: str) -> str:
        present, wanted = our_slots(text), our_slots(self.apply(text))
        missing = [event for event in self.events if event not in present]
        outdated = [event for event in present if present[event] != wanted.get(event)]
        faults = [
            f"the hooks for {', '.join(events)} are {state}"
            for events, state in ((missing, "missing"), (outdated, "out of date"))
            if events
        ]
        return ", and ".join(faults) or "the hooks are out of date"

    def warnings(self, old: str, new: str) -> Iterator[str]:
        if not self.trusted_by_position:
            return
        was = _slots_by_event(old)
        untrusted = [
            (event, slot)
            for event, slots in _slots_by_event(new).items()
            for slot in slots
            if slot not in was.get(event, [])
        ]
        if ours := dict.fromkeys(event for event, slot in untrusted if is_our_hook(slot.handler)):
            yield f"Codex skips new and changed hooks. Trust Council's in /hooks: {', '.join(ours)}."
        if moved := dict.fromkeys(event for event, slot in untrusted if not is_our_hook(slot.handler)):
            yield (
                f"This moves hooks of your own for {', '.join(moved)}. Codex trusts hooks by position, "
                "and skips them until you trust them again in /hooks."
            )

    def _put(self, text: str, event: str, number: int, element: dict[str, Any]) -> str:
        """Make this our handler of that number: in the old one's place, in a free place, or last."""
        path = ["hooks", event]
        elements = list_at(text, path)
        ours = our_slots(text).get(event, [])
        if number >= len(ours):
            start = ours[-1].element + 1 if ours else 0
            free = (index for index in range(start, len(elements)) if elements[index] == _PLACEHOLDER)
            return jsonc.put(text, [*path, next(free, len(elements))], element)
        slot = ours[number]
        if slot.place is not None and not _is_alone(slot, elements):
            return jsonc.put(text, [*path, *slot.steps], element.get("hooks", [element])[0])
        # A matcher that the user gave our group stays.
        kept = elements[slot.element] if slot.place is not None and "hooks" in element else {}
        return jsonc.put(text, [*path, slot.element], kept | element)

    def _remove_surplus(self, text: str, wanted: dict[str, list[dict[str, Any]]], before: str) -> str:
        for event, ours in our_slots(text).items():
            path = ["hooks", event]
            for slot in reversed(ours[len(wanted.get(event, [])) :]):
                text = self._remove(text, path, slot, staying=bool(wanted))
            text = prune(text, path, before)
        return text

    def _remove(self, text: str, path: list[str], slot: Slot, *, staying: bool) -> str:
        elements = list_at(text, path)
        if not _is_alone(slot, elements):
            is_last = slot.place == len(elements[slot.element]["hooks"]) - 1
            if self.trusted_by_position and staying and not is_last:
                # A group can hold no placeholder, so a current handler keeps the position.
                stand_in = next(iter(self.events.values()))[0]["hooks"][0]
                return jsonc.put(text, [*path, *slot.steps], stand_in)
            return jsonc.remove(text, [*path, *slot.steps])
        if not self.trusted_by_position:
            return jsonc.remove(text, [*path, slot.element])
        text = jsonc.put(text, [*path, slot.element], _PLACEHOLDER)
        while (elements := list_at(text, path))[-1:] == [_PLACEHOLDER]:
            text = jsonc.remove(text, [*path, len(elements) - 1])
        return text


def our_slots(text: str) -> dict[str, list[Slot]]:
    """In any event, since another release may have used events that this one does not."""
    found = {
        event: [slot for slot in slots if is_our_hook(slot.handler)]
        for event, slots in _slots_by_event(text).items()
    }
    return {event: slots for event, slots in found.items() if slots}


def _slots_by_event(text: str) -> dict[str, list[Slot]]:
    lists = object_at(text, ["hooks"]).items()
    return {event: list(slots_in(elements)) for event, elements in lists if isinstance(elements, list)}


def slots_in(elements: list[Any]) -> Iterator[Slot]:
    for index, element in enumerate(elements):
        group = element.get("hooks") if isinstance(element, dict) else None
        if isinstance(group, list):
            yield from (Slot(index, place, handler) for place, handler in enumerate(group))
        else:
            yield Slot(index, None, element)


def _is_alone(slot: Slot, elements: list[Any]) -> bool:
    return slot.place is None or len(elements[slot.element]["hooks"]) == 1
