"""How a feature takes part when a room changes owner. Its rows in the room's own tables move by themselves."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from council_node.core.transaction import Reading, Writing

# Values for the fields that a feature has in a message between two nodes, by name.
Fields = Mapping[str, Any]


class TransferHook:
    # Raises if this node cannot take a room. It is given the `requirements`, and may ask for services.
    check_requirements: Callable[..., None] | None = None

    def requirements(self, tx: Reading, uid: str) -> Fields:
        """What the room needs of its next owner."""
        return {}

    def export_room(self, tx: Reading, uid: str) -> Fields:
        """What goes with the room besides its rows."""
        return {}

    def import_room(self, tx: Writing, uid: str, fields: Fields) -> None: ...

    def export_message(self, tx: Reading, message_id: str) -> Fields:
        """What goes with a message that a former owner replays."""
        return {}

    def import_message(self, tx: Writing, uid: str, message_id: str, fields: Fields) -> None: ...

    def left_behind(self, tx: Reading, uid: str) -> Mapping[str, int]:
        """Counts of what would stay on this node, as far as the caller may know of it."""
        return {}

    def room_adopted(self, tx: Writing, uid: str) -> None:
        """After this node has taken the room over from its copy."""

    def room_leaves(self, tx: Writing, uid: str) -> None: ...


class Addition(NamedTuple):
    """A hook, for a table or for columns that rooms have gained since the first release.

    A node of an earlier data format cannot store them. A room that uses them does not move to such a node,
    unless they are `droppable`.
    """

    table: str
    # What replies call it. Empty for what no user would miss.
    called: str
    # Empty for the whole table.
    columns: tuple[str, ...] = ()
    # Only for bookkeeping, never for what users wrote.
    droppable: bool = False


class HeadTable(NamedTuple):
    """A hook. Jobs find work through this table, so an arriving room gets its rows there last."""

    name: str
