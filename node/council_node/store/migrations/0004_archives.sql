-- An archive outlives its room, so neither table has a room_uid, by which deleting a room finds its rows.
CREATE TABLE archives (
    uid         TEXT PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    source_uid  TEXT,
    visibility  TEXT NOT NULL CHECK (visibility IN ('public', 'private')),
    archived_at INTEGER NOT NULL,
    size        INTEGER NOT NULL DEFAULT 0, -- bytes of text
    -- Either the room's details as JSON, or the whole text of an imported archive.
    details     TEXT,
    text        TEXT
);
CREATE INDEX archives_by_source ON archives (source_uid);
CREATE INDEX archives_by_time ON archives (archived_at, id);

-- Each message's current revision, as it stood when its room was archived.
CREATE TABLE archived_messages (
    archive_uid   TEXT NOT NULL,
    seq           INTEGER NOT NULL,
    id            TEXT NOT NULL,
    handle_length INTEGER NOT NULL,
    author        TEXT NOT NULL,
    verified      INTEGER NOT NULL,
    type          TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    retracted_at  INTEGER,
    retracted_by  TEXT,
    revises       TEXT,
    reply_to      TEXT,
    supersedes    TEXT,
    successors    TEXT NOT NULL,
    mentions      TEXT NOT NULL,
    reactions     TEXT NOT NULL,
    content       TEXT NOT NULL,
    UNIQUE (archive_uid, seq)
);
CREATE INDEX archived_messages_by_id ON archived_messages (id);

-- A message that was already retracted was archived without its text, and stays retracted there.
CREATE TRIGGER archives_follow_retraction AFTER UPDATE OF retracted_at ON messages BEGIN
    UPDATE archived_messages SET retracted_at = new.retracted_at, retracted_by = new.retracted_by
    WHERE id = new.id AND content != '';
END;

-- One way only: a private archive may hold what was taken out of its room before that was made public.
CREATE TRIGGER archives_follow_privacy AFTER UPDATE OF visibility ON rooms WHEN new.visibility = 'private' BEGIN
    UPDATE archives SET visibility = 'private' WHERE source_uid = new.uid;
END;

-- So that deleting a room reads no other room's rows.
CREATE INDEX IF NOT EXISTS mentions_by_room ON mentions (room_uid);
CREATE INDEX IF NOT EXISTS reactions_by_room ON reactions (room_uid);
