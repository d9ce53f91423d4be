-- A huddle is a room of kind 'huddle'. Its id is the room's, and its purpose the room's topic.
CREATE TABLE huddles (
    room_uid   TEXT PRIMARY KEY,
    -- The name of the operator's key that opened it, if a key did.
    opened_by  TEXT,
    ttl_hours  REAL,
    expires_at INTEGER,
    closed_at  INTEGER
) WITHOUT ROWID;
CREATE INDEX huddles_by_expiry ON huddles (expires_at) WHERE closed_at IS NULL;

-- In the order of joining, so the orchestrator's is first. `author` is the name on a seat's messages.
CREATE TABLE seats (
    room_uid     TEXT NOT NULL,
    id           TEXT NOT NULL,
    display_name TEXT NOT NULL,
    author       TEXT NOT NULL,
    kind         TEXT NOT NULL CHECK (kind IN ('seat', 'orchestrator')),
    vacated      INTEGER NOT NULL DEFAULT 0,
    UNIQUE (room_uid, id)
);
