"""Whom a reply is written for: the tools that they were given, and what they have been told already."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from council_gateway.render.document import Reminder
from council_node.core.arguments import Keyed
from council_node.core.caller import Caller
from council_node.core.catalog import AnyOperation

# With these the default list stays within 40, the lowest cap that a known client has.
DEFAULT_TOOLS = frozenset({"hub", "check_inbox", "cluster_status"})
REMINDERS_KEPT = 10_000


class Reminders:
    """The last reminder of each subject. Forgetting one, as at a restart, only makes it be said again."""

    def __init__(self) -> None:
        self._last: OrderedDict[Hashable, Reminder] = OrderedDict()

    def is_due(self, caller: Caller, reminder: Reminder) -> bool:
        key = (caller.key_id, caller.introduction and caller.introduction.id, reminder.subject)
        last = self._last.pop(key, None)
        if not reminder.text:
            return False
        # A call is repeated because its reply was lost.
        due = last is None or last.text != reminder.text or last.occasion == reminder.occasion
        self._last[key] = last if last and not due else reminder
        if len(self._last) > REMINDERS_KEPT:
            self._last.popitem(last=False)
        return due


@dataclass(frozen=True, slots=True)
class Reader:
    caller: Caller
    # The sets and single tools that it asked to be shown. Empty if it did not choose.
    selection: frozenset[str]
    reminders: Reminders

    def has(self, operation: AnyOperation) -> bool:
        assert operation.tool is not None
        selected = (self.selection or DEFAULT_TOOLS) & {"all", operation.name, *operation.tool.sets}
        takes_a_key = self.caller.role == "anonymous" and issubclass(operation.arguments, Keyed)
        return bool(selected) and (self.caller.may(operation.tool.access) or takes_a_key)

    def calling(self, operation: AnyOperation) -> Self:
        """A program that chose no tools, and calls one that it was not shown, does not go by the list."""
        if self.has(operation):
            return self
        return replace(self, selection=self.selection | {operation.name if self.selection else "all"})
