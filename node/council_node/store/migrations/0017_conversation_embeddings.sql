-- As embeddings and embedding_backlog, for the archive's dialogue. Tool output is found by its words only.
CREATE TABLE conversation_embeddings (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    record_key INTEGER NOT NULL,
    start      INTEGER NOT NULL,
    vector     BLOB NOT NULL
);
CREATE INDEX conversation_embeddings_by_record ON conversation_embeddings (record_key);
ALTER TABLE embedding_model ADD COLUMN conversations_stale_through INTEGER NOT NULL DEFAULT 0;

CREATE TABLE conversation_backlog (record_key INTEGER PRIMARY KEY, refused INTEGER NOT NULL DEFAULT 0);

CREATE TRIGGER embed_record_inserted AFTER INSERT ON conversation_records
WHEN new.role <> 'tool' AND NOT new.revised BEGIN
    INSERT OR IGNORE INTO conversation_backlog (record_key) VALUES (new.key);
END;

CREATE TRIGGER embed_record_changed AFTER UPDATE OF revised ON conversation_records WHEN new.role <> 'tool' BEGIN
    DELETE FROM conversation_embeddings WHERE record_key = old.key;
    DELETE FROM conversation_backlog WHERE record_key = old.key;
    INSERT INTO conversation_backlog (record_key) SELECT new.key WHERE NOT new.revised;
END;

CREATE TRIGGER embed_record_deleted AFTER DELETE ON conversation_records BEGIN
    DELETE FROM conversation_embeddings WHERE record_key = old.key;
    DELETE FROM conversation_backlog WHERE record_key = old.key;
END;
