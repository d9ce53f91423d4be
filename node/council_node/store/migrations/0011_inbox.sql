-- Posted while its room was paused or past its wake limit, so it is in no inbox.
ALTER TABLE messages ADD COLUMN silenced INTEGER NOT NULL DEFAULT 0;

-- How many waking posts may come in a row with none from a person (0: any number), and how many have.
ALTER TABLE rooms ADD COLUMN wake_limit INTEGER NOT NULL DEFAULT 30;
ALTER TABLE rooms ADD COLUMN wake_streak INTEGER NOT NULL DEFAULT 0;

-- Whom a message is addressed to. `agent` is a name key, and `live` is off while the message is retracted.
CREATE TABLE deliveries (
    room_uid     TEXT NOT NULL,
    lineage      TEXT NOT NULL,
    agent        TEXT NOT NULL,
    reason       TEXT NOT NULL CHECK (reason IN ('mention', 'reply')),
    created_at   INTEGER NOT NULL,
    live         INTEGER NOT NULL DEFAULT 1,
    acknowledged INTEGER NOT NULL DEFAULT 0,
    UNIQUE (lineage, agent)
);
CREATE INDEX waiting_deliveries ON deliveries (agent, created_at) WHERE live AND NOT acknowledged;

-- Who has asked for all of a room's messages, and when last. Those up to `seq` are done with.
CREATE TABLE followers (
    room_uid TEXT NOT NULL,
    agent    TEXT NOT NULL,
    seq      INTEGER NOT NULL,
    asked_at INTEGER NOT NULL,
    PRIMARY KEY (room_uid, agent)
) WITHOUT ROWID;
