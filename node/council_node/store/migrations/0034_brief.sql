-- When each agent and session last wrote through this node: see brief/visits.py. It stays on this node.
-- `session_id` is empty for calls with no session. `since` is 0 if the agent had not been here before.
CREATE TABLE visits (
    agent      TEXT NOT NULL,
    session_id TEXT NOT NULL,
    since      INTEGER NOT NULL,
    wrote_at   INTEGER NOT NULL,
    PRIMARY KEY (agent, session_id)
) WITHOUT ROWID;

CREATE INDEX decisions_by_time ON messages (created_at)
WHERE type = 'decision' AND NOT revised AND retracted_at IS NULL;
CREATE INDEX decisions_by_room ON messages (room_uid, created_at)
WHERE type = 'decision' AND NOT revised AND retracted_at IS NULL;
CREATE INDEX messages_by_superseded ON messages (supersedes) WHERE supersedes IS NOT NULL;
