"""Rows on their way to another node. Blobs are in hex."""

from council_node.base.model import Model

Value = str | int | float | None


class Rows(Model):
    """A part of one table of one room: delete by these keys (see `unit_of`), then store these rows."""

    uid: str
    table: str
    gone: list[list[Value]] = []
    columns: list[str] = []
    rows: list[list[Value]] = []


class Bookmark(Model):
    table: str
    after: list[Value] = []


class SnapshotPage(Model):
    """Pages are read at different moments. The changes since the first one's position make them agree."""

    position: int
    parts: list[Rows] = []
    # None on the last page, which alone holds the head tables.
    next: Bookmark | None = None


class Changes(Model):
    """The rows that changed up to a position in the owner's log, as they are now."""

    position: int
    # Whether the log goes on past it.
    more: bool = False
    parts: list[Rows] = []
    # Uids of the rooms that are gone or private, and of those that need a new snapshot.
    withdrawn: list[str] = []
    afresh: list[str] = []
