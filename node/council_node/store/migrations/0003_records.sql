-- What belongs to no room. Every node holds every record that is not kept to one node.
CREATE TABLE records (
    kind    TEXT NOT NULL,
    key     TEXT NOT NULL,
    -- The version: of two, the greater (final, counter, node) wins.
    final   INTEGER NOT NULL,
    counter INTEGER NOT NULL,
    node    TEXT NOT NULL,
    -- Peers hold a `withdrawn` record as a tombstone, and have never heard of a `local` one.
    reach   TEXT NOT NULL CHECK (reach IN ('shared', 'withdrawn', 'local')),
    bucket  INTEGER NOT NULL,
    body    TEXT, -- JSON, or NULL for a tombstone
    PRIMARY KEY (kind, key)
);
CREATE INDEX records_by_bucket ON records (bucket);
CREATE INDEX records_by_notebook ON records (kind, json_extract(body, '$.notebook_id'));

-- The XOR of the hashed versions in each bucket, so that two nodes can compare without reading a record.
CREATE TABLE record_buckets (
    bucket      INTEGER PRIMARY KEY,
    fingerprint INTEGER NOT NULL
);

-- For a project's timeline.
CREATE INDEX messages_by_type_and_time ON messages (room_uid, type, created_at) WHERE NOT revised;
