"""What a mirror's file says about itself."""

from collections.abc import Iterable
from typing import NamedTuple

from council_node.base.model import Model
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.replication.mirrors.model import Mark
from council_node.replication.rows.storing import drop_head


class Label(Model):
    """Whose rooms the file holds, and how far those that keep up have come."""

    owner_name: str = ""
    mark: Mark = Mark()
    as_of: int = 0


class Held(NamedTuple):
    # None until the room is complete.
    name: str | None
    epoch: int | None
    # None while it keeps up.
    position: int | None
    as_of: int | None
    format: int


def read_label(tx: Reading) -> Label:
    return Label.model_validate_json(tx.value("SELECT value FROM meta WHERE key = 'mirror'") or "{}")


def write_label(tx: Writing, label: Label) -> None:
    tx.execute("INSERT OR REPLACE INTO meta VALUES ('mirror', ?)", (label.model_dump_json(),))


def held(tx: Reading, among: Iterable[str] | None = None) -> dict[str, Held]:
    where = Where()
    where.given("uid IN (SELECT value FROM json_each(?))", None if among is None else json_list(among))
    rows = tx.rows(
        f"""SELECT uid, r.id, r.epoch, c.position, c.as_of, c.format
            FROM copies c LEFT JOIN rooms r USING (uid) WHERE {where}""",
        where.parameters,
    )
    return {uid: Held(*rest) for uid, *rest in rows}


def begin(tx: Writing, uids: Iterable[str]) -> None:
    tx.db.executemany(
        "INSERT OR IGNORE INTO copies (uid, position, as_of) VALUES (?, 0, 0)", [(uid,) for uid in uids]
    )


def keep_up(tx: Writing, uid: str, format: int) -> None:
    tx.execute("UPDATE copies SET position = NULL, as_of = NULL, format = ? WHERE uid = ?", (format, uid))


def lower_format(tx: Writing, uids: Iterable[str], format: int) -> None:
    tx.db.executemany("UPDATE copies SET format = ? WHERE uid = ?", [(format, uid) for uid in uids])


def leave_behind(tx: Writing, uids: Iterable[str], label: Label) -> None:
    """These stay as they are, and can still be read."""
    tx.execute(
        """UPDATE copies SET position = ?, as_of = ?
           WHERE position IS NULL AND uid IN (SELECT value FROM json_each(?))""",
        (label.mark.position, label.as_of, json_list(uids)),
    )


def hide(tx: Writing, uids: Iterable[str]) -> None:
    for uid in uids:
        drop_head(tx, uid)
        tx.execute("UPDATE copies SET position = 0, as_of = 0 WHERE uid = ?", (uid,))


def forget(tx: Writing, uid: str) -> None:
    """Once its rows are gone."""
    tx.execute("DELETE FROM copies WHERE uid = ?", (uid,))
    request_scrub(tx)
