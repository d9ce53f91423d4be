-- The sessions that call this node. `given` is a hash of the id that the agent's program gave.
CREATE TABLE sessions (
    id          TEXT PRIMARY KEY,
    given       TEXT NOT NULL,
    agent       TEXT NOT NULL,
    name        TEXT NOT NULL,
    former_name TEXT,
    folder      TEXT NOT NULL,
    branch      TEXT NOT NULL,
    headless    INTEGER NOT NULL,
    since       INTEGER NOT NULL,
    seen_at     INTEGER NOT NULL,
    ended       TEXT CHECK (ended IN ('asked', 'silent'))
);
CREATE INDEX sessions_by_given ON sessions (given, seen_at);
CREATE INDEX live_sessions ON sessions (agent) WHERE ended IS NULL;

-- The sessions, of any node, that have something in a room. One that was only sent mail has not `joined`.
CREATE TABLE room_sessions (
    room_uid   TEXT NOT NULL,
    session_id TEXT NOT NULL,
    agent      TEXT NOT NULL,
    name       TEXT NOT NULL,
    node       TEXT NOT NULL,
    since      INTEGER NOT NULL,
    joined     INTEGER NOT NULL,
    ended_at   INTEGER,
    PRIMARY KEY (room_uid, session_id)
) WITHOUT ROWID;
CREATE INDEX room_sessions_by_end ON room_sessions (ended_at);

-- `session` is the name that it had then.
ALTER TABLE messages ADD COLUMN session TEXT;
ALTER TABLE messages ADD COLUMN session_id TEXT;
ALTER TABLE claims ADD COLUMN session TEXT;
ALTER TABLE claims ADD COLUMN session_id TEXT;
