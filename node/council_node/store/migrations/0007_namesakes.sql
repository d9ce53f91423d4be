-- Two public rooms that turned out to share an id. Each has a row, written with its notice.
CREATE TABLE namesakes (
    room_uid  TEXT NOT NULL,
    other_uid TEXT NOT NULL,
    -- The id that this room gave up, or NULL if it was the other that did.
    former_id TEXT,
    -- Whether the other room has yet to hear of it.
    untold    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (room_uid, other_uid)
) WITHOUT ROWID;

-- Rooms of other nodes whose related lists still have a renamed room under its former id.
CREATE TABLE outdated_relations (
    room_uid   TEXT NOT NULL,
    related_id TEXT NOT NULL,
    former_id  TEXT NOT NULL,
    -- Whether that room is also related to the one that kept the id.
    both_meant INTEGER NOT NULL,
    PRIMARY KEY (room_uid, related_id, former_id)
) WITHOUT ROWID;
