-- The messages that wait for someone, until they are replied to or dismissed: see needs/table.py.
-- `person` is a name key, or empty for an item that every person gets.
-- `for_any` marks those that `@human` gave, which any person's reply deals with.
CREATE TABLE needs (
    room_uid   TEXT NOT NULL,
    lineage    TEXT NOT NULL,
    person     TEXT NOT NULL,
    kind       TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    for_any    INTEGER NOT NULL,
    PRIMARY KEY (lineage, person)
) WITHOUT ROWID;
CREATE INDEX needs_by_person ON needs (person, created_at);

-- Until now a mention waited for a person for as long as it lay after their read mark. Only those carry over.
INSERT OR IGNORE INTO needs
SELECT m.room_uid, m.lineage, x.name, 'mention', m.created_at, x.name IN ('human', 'person')
FROM mentions x CROSS JOIN messages m ON m.id = x.message_id
WHERE x.name NOT IN ('', 'all') AND NOT instr(x.name, '/')
  AND m.seq > coalesce((SELECT seq FROM read_cursors c WHERE c.room_uid = m.room_uid AND c.agent = x.name), 0)
  AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.lineage = m.lineage AND d.agent = x.name AND d.acknowledged);

-- The people who have posted in a room, by name key.
CREATE TABLE room_people (
    room_uid TEXT NOT NULL,
    person   TEXT NOT NULL,
    PRIMARY KEY (room_uid, person)
) WITHOUT ROWID;

-- Who has dismissed an item that is for several people.
CREATE TABLE dismissals (
    room_uid TEXT NOT NULL,
    need_id  TEXT NOT NULL,
    person   TEXT NOT NULL,
    PRIMARY KEY (need_id, person, room_uid)
) WITHOUT ROWID;

-- When the loop guard last began to wait for a person. It tells one stop from the next.
ALTER TABLE rooms ADD COLUMN stopped_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX stopped_rooms ON rooms (stopped_at) WHERE instr(tags, '"needs-person"');

-- Whom a silenced post would have woken, until the go-ahead: see inbox/held_back.py. `agent` is a name key, or empty
-- for the room's followers. `session_id` is empty unless one session was meant.
CREATE TABLE held_back (
    room_uid    TEXT NOT NULL,
    lineage     TEXT NOT NULL,
    agent       TEXT NOT NULL,
    session_id  TEXT NOT NULL,
    reason      TEXT NOT NULL,
    names_agent INTEGER NOT NULL,
    PRIMARY KEY (room_uid, lineage, agent, session_id)
) WITHOUT ROWID;

INSERT OR IGNORE INTO held_back
SELECT r.uid, m.lineage, x.name, '', 'mention', 1
FROM rooms r CROSS JOIN messages m ON m.room_uid = r.uid CROSS JOIN json_each(m.mentions) j
CROSS JOIN mentions x ON x.name = lower(j.value) AND x.created_at = m.created_at AND x.message_id = m.id
WHERE instr(r.tags, '"needs-person"')
  AND m.seq > coalesce((SELECT max(seq) FROM messages WHERE room_uid = r.uid AND NOT silenced), 0);
