-- Times are microseconds since 1970, UTC. Lists are JSON arrays.
-- Every row that belongs to a room carries its uid in a column named room_uid.

CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE events (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    at       INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    room_uid TEXT,
    subject  TEXT
);

-- Writes that carried a request id, and what they answered.
CREATE TABLE requests (
    key      BLOB NOT NULL UNIQUE,
    room_uid TEXT,
    digest   BLOB NOT NULL,
    result   TEXT NOT NULL,
    at       INTEGER NOT NULL
);
CREATE INDEX requests_by_room ON requests (room_uid);

CREATE TABLE rooms (
    uid            TEXT PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    kind           TEXT NOT NULL DEFAULT 'room',
    epoch          INTEGER NOT NULL DEFAULT 1,
    epoch_node     TEXT NOT NULL,
    status         TEXT NOT NULL DEFAULT 'active',
    visibility     TEXT NOT NULL CHECK (visibility IN ('public', 'private')),
    anonymous_read INTEGER NOT NULL DEFAULT 0,
    created_at     INTEGER NOT NULL,
    updated_at     INTEGER NOT NULL,
    -- Kept up to date by every write, so that a listing reads no message.
    last_seq       INTEGER NOT NULL DEFAULT 0,
    message_count  INTEGER NOT NULL DEFAULT 0,
    latest_id      TEXT,
    pinned_id      TEXT,
    -- Imported summaries stand in for the messages before them: the seq of the newest.
    summary_seq    INTEGER NOT NULL DEFAULT 0,
    project        TEXT NOT NULL DEFAULT '',
    tags           TEXT NOT NULL DEFAULT '[]',
    topic          TEXT NOT NULL DEFAULT '',
    tech_stack     TEXT NOT NULL DEFAULT '',
    repo           TEXT NOT NULL DEFAULT '',
    system_prompt  TEXT NOT NULL DEFAULT ''
);
CREATE INDEX rooms_by_activity ON rooms (updated_at, id);
CREATE INDEX rooms_by_project ON rooms (project);

-- A name as it was typed. target_uid is set if it meant a room of this node, whose privacy it then shares.
CREATE TABLE room_relations (
    room_uid   TEXT NOT NULL,
    name       TEXT NOT NULL,
    target_uid TEXT,
    UNIQUE (room_uid, name)
);
CREATE INDEX room_relations_by_name ON room_relations (name);

-- How many current revisions a room has by each author, and of each type; `live` leaves out the retracted.
CREATE TABLE room_tallies (
    room_uid TEXT NOT NULL,
    facet    TEXT NOT NULL CHECK (facet IN ('author', 'type')),
    value    TEXT NOT NULL,
    count    INTEGER NOT NULL,
    live     INTEGER NOT NULL,
    PRIMARY KEY (room_uid, facet, value)
) WITHOUT ROWID;

-- One row for each revision. Its lineage is the id of the first, which reactions and links hold on to.
CREATE TABLE messages (
    key           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    handle_length INTEGER NOT NULL,
    room_uid      TEXT NOT NULL,
    seq           INTEGER NOT NULL,
    first_id      TEXT,
    lineage       TEXT GENERATED ALWAYS AS (coalesce(first_id, id)) VIRTUAL,
    revises       TEXT,
    revised       INTEGER NOT NULL DEFAULT 0,
    author        TEXT NOT NULL,
    verified      INTEGER NOT NULL DEFAULT 0,
    type          TEXT NOT NULL,
    is_summary    INTEGER NOT NULL DEFAULT 0,
    created_at    INTEGER NOT NULL,
    retracted_at  INTEGER,
    retracted_by  TEXT,
    reply_to      TEXT,
    supersedes    TEXT,
    mentions      TEXT NOT NULL DEFAULT '[]',
    content       TEXT NOT NULL,
    UNIQUE (room_uid, seq)
);
CREATE INDEX messages_by_type ON messages (room_uid, type, seq) WHERE NOT revised;
CREATE INDEX messages_by_time ON messages (created_at);
-- Digests count what follows a cursor or a time in these, without reading a row.
CREATE INDEX live_messages_by_seq ON messages (room_uid, seq) WHERE NOT revised AND retracted_at IS NULL;
CREATE INDEX live_messages_by_time ON messages (room_uid, created_at) WHERE NOT revised AND retracted_at IS NULL;
CREATE INDEX messages_by_first ON messages (first_id) WHERE first_id IS NOT NULL;

-- Where a moved or purged message stood, so that a cursor that names it still works.
CREATE TABLE departures (
    room_uid TEXT NOT NULL,
    id       TEXT NOT NULL,
    seq      INTEGER NOT NULL,
    PRIMARY KEY (room_uid, id)
) WITHOUT ROWID;

-- The words of live messages, by messages.key. It holds no copy of the text.
-- `scope` has a token for the room, the author and the type, which makes those filters part of the match.
CREATE VIRTUAL TABLE message_words USING fts5 (
    words, scope,
    content = '', columnsize = 0,
    tokenize = "unicode61 remove_diacritics 0 categories 'L* N* M* Co So'"
);

-- Who a live message calls on, by case-folded name.
CREATE TABLE mentions (
    name       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    room_uid   TEXT NOT NULL,
    PRIMARY KEY (name, created_at, message_id)
) WITHOUT ROWID;

CREATE TABLE reactions (
    room_uid TEXT NOT NULL,
    lineage  TEXT NOT NULL,
    emoji    TEXT NOT NULL,
    author   TEXT NOT NULL,
    UNIQUE (lineage, emoji, author)
);

-- One end of an edge, stored with that end's room, since the other may be on another node.
-- `reply` and `supersedes` have an incoming end only, and no id: the message itself is their other end.
CREATE TABLE links (
    room_uid   TEXT NOT NULL,
    lineage    TEXT NOT NULL,
    direction  TEXT NOT NULL CHECK (direction IN ('in', 'out')),
    relation   TEXT NOT NULL,
    other_id   TEXT NOT NULL,
    id         TEXT,
    author     TEXT NOT NULL DEFAULT '',
    created_at INTEGER NOT NULL,
    PRIMARY KEY (lineage, direction, relation, other_id)
) WITHOUT ROWID;
CREATE INDEX links_by_id ON links (id) WHERE id IS NOT NULL;
CREATE INDEX links_by_room ON links (room_uid, relation);

-- How far each agent, by case-folded name, has read.
CREATE TABLE read_cursors (
    room_uid TEXT NOT NULL,
    agent    TEXT NOT NULL,
    epoch    INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    PRIMARY KEY (room_uid, agent)
) WITHOUT ROWID;
