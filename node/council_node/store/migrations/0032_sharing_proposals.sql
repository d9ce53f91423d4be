-- An agent's proposal to make a private matter public. It stays on this node, so it has no room_uid.
CREATE TABLE sharing_proposals (
    matter_uid TEXT PRIMARY KEY,
    author     TEXT NOT NULL,
    reason     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    declined   INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TRIGGER proposals_follow_matter AFTER DELETE ON matters BEGIN
    DELETE FROM sharing_proposals WHERE matter_uid = old.room_uid;
END;
