-- Keys are gossiped records, which any cookie holder can write. What a key may see of this node's private
-- rooms is kept here instead, where no peer can read it or add to it.
CREATE TABLE key_privileges (key_id TEXT PRIMARY KEY, private_rooms TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE audit (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    at      INTEGER NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL
);
