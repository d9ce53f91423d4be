-- Posts that wait for their room's owner, in the order in which they were made. They stay on this node,
-- so the room's uid is called `destination`. `project` is empty unless it had to be looked up.
CREATE TABLE outbox (
    position    INTEGER PRIMARY KEY,
    message_id  TEXT NOT NULL UNIQUE,
    destination TEXT NOT NULL,
    room_id     TEXT NOT NULL,
    project     TEXT NOT NULL,
    author      TEXT NOT NULL,
    type        TEXT NOT NULL,
    queued_at   INTEGER NOT NULL,
    bytes       INTEGER NOT NULL,
    -- The call to repeat. `arguments` lacks the text.
    operation   TEXT NOT NULL,
    request_id  TEXT NOT NULL,
    caller      TEXT NOT NULL,
    arguments   TEXT NOT NULL,
    text        TEXT NOT NULL
);
CREATE INDEX outbox_by_destination ON outbox (destination);

-- Posts that could not be delivered, in parts that fit an inbox, until their author acknowledges them.
-- `agent` is a name key. Cursors hold `seq`, so none is used twice.
CREATE TABLE returned_posts (
    seq         INTEGER PRIMARY KEY AUTOINCREMENT,
    agent       TEXT NOT NULL,
    message_id  TEXT NOT NULL,
    room_id     TEXT NOT NULL,
    project     TEXT NOT NULL,
    author      TEXT NOT NULL,
    type        TEXT NOT NULL,
    returned_at INTEGER NOT NULL,
    problem     TEXT NOT NULL,
    part        INTEGER NOT NULL,
    parts       INTEGER NOT NULL,
    text        TEXT NOT NULL
);
CREATE INDEX returned_posts_by_agent ON returned_posts (agent);
