-- message_words holds the live messages up to this key. Later ones join it in batches: see search/index.py.
CREATE TABLE words_indexed (through_key INTEGER NOT NULL);
INSERT INTO words_indexed SELECT coalesce(max(key), 0) FROM messages;

-- The keys of the last messages are used again once those are deleted.
CREATE TRIGGER words_indexed_follows_deletion AFTER DELETE ON messages
WHEN NOT EXISTS (SELECT 1 FROM messages WHERE key > old.key) BEGIN
    UPDATE words_indexed SET through_key = min(through_key, (SELECT coalesce(max(key), 0) FROM messages));
END;
