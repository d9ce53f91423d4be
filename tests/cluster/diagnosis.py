"""What a failed seed prints. It is played again, and all that happens to the writes which it names is listed."""

import asyncio
import logging
import traceback
from contextlib import contextmanager

from council_node.features.needs.model import need_id
from council_node.store.room_tables import RoomTables
from tests.cluster.promises import LABEL
from tests.cluster.virtual_time import current_process
from tests.cluster.writers import SETTINGS

MOST_WRITES = 6
LINE_LENGTH = 900


class History(logging.Handler):
    """Faults, warnings and changes of owner, with the calls and rows that mention one of the writes in `failure`."""

    def __init__(self, failure, writes):
        super().__init__(logging.DEBUG)
        labels = list(dict.fromkeys(LABEL.findall(failure)))[:MOST_WRITES]
        ids = [it.id for it in writes if it.id and it.label in labels]
        self._marks = [*labels, *ids, *map(need_id, ids)]
        self._rows = {}
        self.lines = []

    @contextmanager
    def listening(self):
        """A job that tries again says why only at the level of debugging."""
        jobs = logging.getLogger("council_cluster.jobs")
        jobs.setLevel(logging.DEBUG)
        logging.root.addHandler(self)
        try:
            yield
        finally:
            logging.root.removeHandler(self)
            jobs.setLevel(logging.NOTSET)

    def note(self, text):
        process = current_process.get()
        time = asyncio.get_running_loop().time()
        self.lines.append(f"{time:7.3f} {process.name if process else '--'} {text}"[:LINE_LENGTH])

    def emit(self, record):
        facts = {it: vars(record)[it] for it in ("peer_id", "reason", "code") if it in vars(record)}
        self.note(f"{record.getMessage()} {facts or ''}")
        if record.exc_info:
            self.lines += "".join(
                traceback.format_exception(record.exc_info[1], limit=-6, chain=False)
            ).splitlines()

    def called(self, host, tool, arguments, outcome):
        if self._is_marked(arguments):
            self.note(f"{tool}{arguments} at {host}: {outcome!r}")

    def committed(self, db):
        path = db.execute("PRAGMA database_list").fetchone()["file"]
        before, now = self._rows.get(path, {}), dict.fromkeys(self._rows_in(db))
        self._rows[path] = now
        where = "mirror" if "mirrors" in path else "own"
        for sign, these, others in ("-", before, now), ("+", now, before):
            for row in these:
                if row not in others:
                    self.note(f"{where} {sign} {row}")

    def _rows_in(self, db):
        for room in db.execute("SELECT id, uid, epoch, numbering FROM rooms").fetchall():
            yield f"room {dict(room)}"
        for table in sorted({*RoomTables.of(db), "outbox", "returned_posts"} - {"requests"}):
            for row in db.execute(f"SELECT * FROM {table}").fetchall():
                values = {name: value for name, value in dict(row).items() if value}
                if table == "rooms":  # The rest changes with every post.
                    values = {
                        it: values[it] for it in (*SETTINGS, "pinned_id") if self._is_marked(values.get(it))
                    }
                if self._is_marked(values):
                    yield f"{table} {values}"

    def _is_marked(self, value):
        text = str(value)
        return any(mark in text for mark in self._marks)
