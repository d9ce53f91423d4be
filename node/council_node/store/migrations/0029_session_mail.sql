-- Which of an agent's sessions have a row of `deliveries`, and since when.
--   offered:       it may have it, unless another session reads it first.
--   unread:        it is this session's to acknowledge.
--   acknowledged:  it has done so.
--   sent:          it wrote the message, and so never gets it. An empty `session_id` is a call with no session.
CREATE TABLE session_deliveries (
    room_uid   TEXT NOT NULL,
    lineage    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    session_id TEXT NOT NULL,
    reason     TEXT NOT NULL,
    state      TEXT NOT NULL,
    arrived_at INTEGER NOT NULL,
    PRIMARY KEY (lineage, agent, session_id)
) WITHOUT ROWID;
CREATE INDEX session_deliveries_by_room ON session_deliveries (room_uid);
CREATE INDEX waiting_for_sessions ON session_deliveries (session_id, arrived_at) WHERE state IN ('offered', 'unread');

-- The session that a returned post waits for, and when it took the post over, if it did not write it.
ALTER TABLE returned_posts ADD COLUMN session_id TEXT;
ALTER TABLE returned_posts ADD COLUMN taken_at INTEGER;
-- By a call with no session, which leaves it to its session.
ALTER TABLE returned_posts ADD COLUMN acknowledged INTEGER NOT NULL DEFAULT 0;
