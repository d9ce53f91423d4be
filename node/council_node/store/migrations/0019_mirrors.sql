-- Empty in a node's own file. In a mirror's, the rooms that it follows.
CREATE TABLE copies (
    uid TEXT PRIMARY KEY,
    -- Whether a whole snapshot is here. Until then the room has no head, and nothing finds it.
    complete INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
