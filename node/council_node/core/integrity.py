"""Finding damage in a database file: a node's own, a mirror's or a backup."""

import sqlite3

from council_node.core.hooks import Hooks
from council_node.store.database import is_damage, primary_code

CHECK_SECONDS = 6 * 3600


class WordIndex:
    """A feature's FTS5 table, which follows from other rows and so can be checked and rebuilt."""

    table: str
    # The rows that it covers, as they stand after FROM.
    covered: str
    # An example of its `scope` column, which has as many words in every row.
    scope: str

    def fill(self, db: sqlite3.Connection) -> None:
        """Index all of those rows. The table is empty."""


def find_damage(db: sqlite3.Connection, hooks: Hooks) -> str | None:
    """Read the whole file on one snapshot, and return the first fault."""
    db.execute("BEGIN")
    try:
        verdict: str = db.execute("PRAGMA integrity_check(1)").fetchall()[0][0]
        return _damage_to_words(db, hooks) if verdict == "ok" else verdict.splitlines()[-1]
    except sqlite3.Error as error:
        # FTS5 reports some of its damage as a plain error.
        if is_damage(error) or primary_code(error) == sqlite3.SQLITE_ERROR:
            return str(error)
        raise
    finally:
        db.rollback()


def _damage_to_words(db: sqlite3.Connection, hooks: Hooks) -> str | None:
    """FTS5's own check would hold up writes. Counting every word reads as much, and also finds gaps."""
    for index in hooks(WordIndex):
        db.execute(
            f"CREATE VIRTUAL TABLE temp.{index.table}_counts USING fts5vocab(main, {index.table}, col)"
        )
        [(tokens,)] = db.execute(f"SELECT total(cnt) FROM temp.{index.table}_counts WHERE col = 'scope'")
        [(rows,)] = db.execute(f"SELECT count(*) FROM {index.covered}")
        if tokens != rows * len(index.scope.split()):
            return f"the word index does not match the {index.covered.split()[0]}"
    return None
