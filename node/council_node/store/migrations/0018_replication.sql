-- The rows that a commit changed, on its last event: see store/capture.py.
ALTER TABLE events ADD COLUMN rows TEXT;

-- Rooms that take no writes here, since `heir` is to own them under `epoch`.
CREATE TABLE fences (uid TEXT PRIMARY KEY, heir TEXT NOT NULL, epoch INTEGER NOT NULL) WITHOUT ROWID;

CREATE INDEX deliveries_by_room ON deliveries (room_uid);
CREATE INDEX private_rooms ON rooms (id) WHERE visibility = 'private';

-- A copy leaves out what points into a private room, so those rows change with the room's visibility.
CREATE TRIGGER pointers_follow_privacy AFTER UPDATE OF visibility ON rooms
WHEN old.visibility != new.visibility BEGIN
    UPDATE room_relations SET name = name WHERE target_uid = new.uid;
    UPDATE links SET author = author
    WHERE room_uid != new.uid AND other_id IN (SELECT id FROM messages WHERE room_uid = new.uid);
    UPDATE messages SET seq = seq
    WHERE room_uid != new.uid AND id IN (SELECT other_id FROM links WHERE room_uid = new.uid AND direction = 'in');
END;
