"""One SQLite file, in WAL mode with `synchronous=FULL`, that one process holds. Start with `store.py`.

One thread writes (`writer.py`). It commits whatever is queued as a batch, so one fsync serves many, and a call
is answered after the commit. Reads run on a small pool of connections, a whole handler at a time. Each write
appends to the event log (`events.py`) in its own transaction. The schema is the numbered files in `migrations/`.

The WAL cannot be emptied behind an open snapshot, so a read of the whole file gives way to heavy writing and
runs on a copy (`long_reads.py`).
"""

from council_node.store.events import Event, EventLog, FellBehind
from council_node.store.store import Store
from council_node.store.writer import Transaction

__all__ = ["Event", "EventLog", "FellBehind", "Store", "Transaction"]
