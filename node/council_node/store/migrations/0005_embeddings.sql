-- One row for each chunk of a live message. `start` is in characters; `vector` is one signed byte a dimension.
-- Ids are never reused, so the index in memory catches up by id.
CREATE TABLE embeddings (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    message_key INTEGER NOT NULL,
    start       INTEGER NOT NULL,
    vector      BLOB NOT NULL
);
CREATE INDEX embeddings_by_message ON embeddings (message_key);

-- The model that made the vectors. Those with an id up to `stale_through` are to be made again.
CREATE TABLE embedding_model (name TEXT NOT NULL, fingerprint BLOB NOT NULL, stale_through INTEGER NOT NULL);
INSERT INTO embedding_model VALUES ('', x'', 0);

-- Live messages without vectors. Triggers keep it, so that no way of writing a message can miss it.
CREATE TABLE embedding_backlog (message_key INTEGER PRIMARY KEY, refused INTEGER NOT NULL DEFAULT 0);
INSERT INTO embedding_backlog (message_key) SELECT key FROM messages WHERE NOT revised AND retracted_at IS NULL;

CREATE TRIGGER embed_inserted AFTER INSERT ON messages WHEN NOT new.revised AND new.retracted_at IS NULL BEGIN
    INSERT OR IGNORE INTO embedding_backlog (message_key) VALUES (new.key);
END;

CREATE TRIGGER embed_changed AFTER UPDATE OF revised, retracted_at, content ON messages BEGIN
    DELETE FROM embeddings WHERE message_key = old.key;
    DELETE FROM embedding_backlog WHERE message_key = old.key;
    INSERT INTO embedding_backlog (message_key) SELECT new.key WHERE NOT new.revised AND new.retracted_at IS NULL;
END;

CREATE TRIGGER embed_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM embeddings WHERE message_key = old.key;
    DELETE FROM embedding_backlog WHERE message_key = old.key;
END;
