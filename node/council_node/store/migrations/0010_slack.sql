-- A room's channel, and how far the bridge has come in each direction.
CREATE TABLE slack_channels (
    room_uid   TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    -- NULL until Slack has made the channel.
    channel_id TEXT UNIQUE,
    state      TEXT NOT NULL CHECK (state IN ('open', 'closing', 'archived', 'unlinked')),
    private    INTEGER NOT NULL,
    -- Messages up to this seq have gone out.
    sent_seq   INTEGER NOT NULL,
    -- The channel's history up to this ts has come in.
    read_ts    TEXT NOT NULL DEFAULT '0',
    -- Nothing older than this comes in.
    linked_ts  TEXT NOT NULL DEFAULT '0',
    -- Set from just before a post until its answer is committed: the ts after which it would be found.
    doubt_ts   TEXT,
    doubt_thread TEXT,
    -- The people last seen in the channel.
    members    TEXT NOT NULL DEFAULT '[]'
) WITHOUT ROWID;

-- Each Slack message that is a message here, or a part of one. It holds no text.
CREATE TABLE slack_messages (
    room_uid  TEXT NOT NULL,
    ts        TEXT NOT NULL,
    thread_ts TEXT,
    lineage   TEXT NOT NULL,
    part      INTEGER NOT NULL DEFAULT 0,
    -- The person who wrote it. NULL for the bridge's own.
    user_id   TEXT,
    -- For the bridge's own: the id of the revision that Slack shows, or '' once it is withdrawn.
    shown     TEXT,
    PRIMARY KEY (room_uid, ts)
) WITHOUT ROWID;
CREATE INDEX slack_messages_by_lineage ON slack_messages (lineage, part);

-- How far each thread has come in.
CREATE TABLE slack_threads (
    room_uid  TEXT NOT NULL,
    thread_ts TEXT NOT NULL,
    read_ts   TEXT NOT NULL,
    PRIMARY KEY (room_uid, thread_ts)
) WITHOUT ROWID;

-- The names under which people have posted in a room.
CREATE TABLE slack_authors (
    room_uid     TEXT NOT NULL,
    author       TEXT NOT NULL,
    user_id      TEXT NOT NULL,
    display_name TEXT NOT NULL,
    PRIMARY KEY (room_uid, author)
) WITHOUT ROWID;
