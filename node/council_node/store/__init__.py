"""One SQLite file: a single batching writer, a pool of readers, and the event log."""

from council_node.store.events import Event, EventLog, FellBehind
from council_node.store.store import Store
from council_node.store.writer import Transaction

__all__ = ["Event", "EventLog", "FellBehind", "Store", "Transaction"]
