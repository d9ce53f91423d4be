-- What a browser holds in place of a key: a one-time link, or a session's cookie. They stay on this node.
CREATE TABLE passes (
    id         TEXT PRIMARY KEY, -- The hash of its secret.
    kind       TEXT NOT NULL,
    key_id     TEXT NOT NULL,
    expires_at REAL NOT NULL -- Seconds since 1970.
) WITHOUT ROWID;
