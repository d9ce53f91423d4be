-- Where each room that was once public stopped being so. It stays on this node.
CREATE TABLE went_private (
    uid      TEXT PRIMARY KEY,
    -- The room's last seq, and the event log's, at that moment.
    seq      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    -- Whether a later owner of the room has had all that it may have of this one.
    settled  INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TRIGGER note_going_private AFTER UPDATE OF visibility ON rooms
WHEN old.visibility != new.visibility BEGIN
    DELETE FROM went_private WHERE uid = new.uid;
    INSERT INTO went_private (uid, seq, position)
    SELECT new.uid, old.last_seq, (SELECT coalesce(max(seq), 0) FROM events) WHERE new.visibility = 'private';
END;

CREATE TRIGGER forget_going_private AFTER DELETE ON rooms BEGIN
    DELETE FROM went_private WHERE uid = old.uid;
END;
