-- A matter is a room of kind 'matter', whose id is 'matter:' and its name.
CREATE TABLE matters (
    room_uid    TEXT PRIMARY KEY,
    aliases     TEXT NOT NULL DEFAULT '[]',
    keywords    TEXT NOT NULL DEFAULT '[]',
    description TEXT NOT NULL DEFAULT ''
);

-- A note is a message whose first line is its topic. Of the notes in one slot, the newest replaces the others.
CREATE TABLE matter_notes (
    room_uid   TEXT NOT NULL,
    message_id TEXT PRIMARY KEY,
    seq        INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    status     TEXT NOT NULL,
    slot       TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX matter_notes_by_slot ON matter_notes (room_uid, slot, seq);

-- `evidence_id` is a record's id, or the id of another note of the matter.
CREATE TABLE matter_citations (
    room_uid    TEXT NOT NULL,
    message_id  TEXT NOT NULL,
    evidence_id TEXT NOT NULL,
    position    INTEGER NOT NULL,
    PRIMARY KEY (message_id, evidence_id)
) WITHOUT ROWID;
CREATE INDEX matter_citations_by_evidence ON matter_citations (room_uid, evidence_id);

-- The records that a matter's notes cite. They go wherever the matter goes, which the archive does not.
CREATE TABLE matter_copies (
    room_uid   TEXT NOT NULL,
    record_id  TEXT NOT NULL,
    agent      TEXT NOT NULL,
    role       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- The characters of the record, which may be more than the copy has.
    length     INTEGER NOT NULL,
    text       TEXT NOT NULL,
    PRIMARY KEY (room_uid, record_id)
);
CREATE INDEX matter_copies_by_record ON matter_copies (record_id);

CREATE TRIGGER notes_follow_purge AFTER DELETE ON messages BEGIN
    DELETE FROM matter_notes WHERE message_id = old.id;
    DELETE FROM matter_citations WHERE message_id = old.id;
END;

CREATE TRIGGER copies_follow_citations AFTER DELETE ON matter_citations BEGIN
    DELETE FROM matter_copies WHERE room_uid = old.room_uid AND record_id = old.evidence_id AND NOT EXISTS (
        SELECT 1 FROM matter_citations WHERE room_uid = old.room_uid AND evidence_id = old.evidence_id);
END;

-- Links and relations stay on this node even when their matter is public, so they have no room_uid.
CREATE TABLE matter_links (
    matter_uid TEXT NOT NULL,
    kind       TEXT NOT NULL,
    target     TEXT NOT NULL,
    status     TEXT NOT NULL CHECK (status IN ('confirmed', 'rejected')),
    reason     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (matter_uid, kind, target)
) WITHOUT ROWID;

-- One end of a relation. The other matter may be on another node.
CREATE TABLE matter_relations (
    matter_uid TEXT NOT NULL,
    other_uid  TEXT NOT NULL,
    other_name TEXT NOT NULL,
    reason     TEXT NOT NULL,
    PRIMARY KEY (matter_uid, other_uid)
) WITHOUT ROWID;

-- Only when it is deleted. A matter that moves to another node loses its row in `rooms` first, and may return.
CREATE TRIGGER links_follow_matter AFTER DELETE ON matters
WHEN EXISTS (SELECT 1 FROM rooms WHERE uid = old.room_uid) BEGIN
    DELETE FROM matter_links WHERE matter_uid = old.room_uid;
    DELETE FROM matter_relations WHERE old.room_uid IN (matter_uid, other_uid);
END;

-- Markdown files that a matter follows. Their paths stay on this node.
CREATE TABLE memory_sources (
    matter_uid TEXT NOT NULL,
    path       TEXT NOT NULL,
    author     TEXT NOT NULL,
    -- Of the text that was last stored.
    digest     TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    note_id    TEXT NOT NULL,
    PRIMARY KEY (matter_uid, path)
) WITHOUT ROWID;

CREATE TRIGGER memory_sources_follow_matter AFTER DELETE ON matters
WHEN EXISTS (SELECT 1 FROM rooms WHERE uid = old.room_uid) BEGIN
    DELETE FROM memory_sources WHERE matter_uid = old.room_uid;
END;
