-- One row. The generation rises with each boot, so that news of this run outranks news of earlier ones.
CREATE TABLE mesh_boot (
    id         INTEGER PRIMARY KEY CHECK (id = 1),
    generation INTEGER NOT NULL
);

-- Every peer ever met, to be redialled after a restart.
CREATE TABLE mesh_peers (
    id           TEXT PRIMARY KEY,
    name         TEXT NOT NULL,
    version      TEXT NOT NULL,
    addresses    TEXT NOT NULL, -- JSON list of host:port
    has_left     INTEGER NOT NULL,
    last_contact INTEGER        -- microseconds since 1970
) WITHOUT ROWID;

-- The version of each peer's listing that directory_rooms holds.
CREATE TABLE directory_owners (
    owner      TEXT PRIMARY KEY,
    generation INTEGER NOT NULL,
    counter    INTEGER NOT NULL
) WITHOUT ROWID;

-- The public rooms of peers.
CREATE TABLE directory_rooms (
    owner      TEXT NOT NULL,
    uid        TEXT NOT NULL,
    name       TEXT NOT NULL,
    epoch      INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (owner, uid)
) WITHOUT ROWID;
