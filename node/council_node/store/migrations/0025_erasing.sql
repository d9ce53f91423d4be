-- This node's archived records that a public matter has cited. Other nodes may have copies of these alone.
CREATE TABLE public_citations (record_id TEXT PRIMARY KEY) WITHOUT ROWID;

INSERT INTO public_citations SELECT DISTINCT record_id FROM matter_copies
WHERE record_id IN (SELECT id FROM conversation_records)
  AND room_uid NOT IN (SELECT uid FROM rooms WHERE visibility = 'private' EXCEPT SELECT uid FROM went_private);

CREATE TRIGGER note_public_citation AFTER INSERT ON matter_copies
WHEN NOT EXISTS (SELECT 1 FROM rooms WHERE uid = new.room_uid AND visibility = 'private') BEGIN
    INSERT INTO public_citations SELECT id FROM conversation_records
    WHERE id = new.record_id AND id NOT IN (SELECT record_id FROM public_citations);
END;

CREATE TRIGGER note_published_citations AFTER UPDATE OF visibility ON rooms
WHEN old.visibility = 'private' AND new.visibility = 'public' BEGIN
    INSERT INTO public_citations SELECT e.id FROM matter_copies p CROSS JOIN conversation_records e ON e.id = p.record_id
    WHERE p.room_uid = new.uid AND e.id NOT IN (SELECT record_id FROM public_citations);
END;

-- So that a mirror, which sees only that the row went, scrubs its file too.
CREATE TRIGGER scrub_after_cited_copy AFTER DELETE ON matter_copies BEGIN
    INSERT OR REPLACE INTO meta VALUES ('scrub', 'file');
END;

-- The same for a mirror that had a debate's answer only while it was sealed.
CREATE TRIGGER scrub_after_sealed_answer AFTER INSERT ON departures
WHEN EXISTS (SELECT 1 FROM debate_turns WHERE room_uid = new.room_uid AND message_id = new.id)
 AND NOT EXISTS (SELECT 1 FROM messages WHERE id = new.id) BEGIN
    DELETE FROM meta WHERE key = 'scrub';
    INSERT INTO meta VALUES ('scrub', 'file');
END;

-- A debate's topic is the start of its question, which its first message holds.
CREATE TRIGGER archived_topic_follows_question AFTER DELETE ON archived_messages WHEN old.seq = 1 BEGIN
    UPDATE archives SET details = json_set(details, '$.topic', '')
    WHERE uid = old.archive_uid AND json_extract(details, '$.kind') = 'debate';
END;

-- Format 24 left the bytes of deleted rooms.
INSERT OR REPLACE INTO meta SELECT 'scrub', 'file' WHERE EXISTS (SELECT 1 FROM audit WHERE action = 'delete_room');
