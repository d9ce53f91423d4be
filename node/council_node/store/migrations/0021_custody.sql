-- A transfer raises the epoch and keeps every seq, so `numbering` changes only when a seq may be used again.
ALTER TABLE rooms ADD COLUMN transfers INTEGER NOT NULL DEFAULT 0;
ALTER TABLE rooms ADD COLUMN numbering INTEGER GENERATED ALWAYS AS (epoch - transfers) VIRTUAL;

-- Rooms that have rows here but no head. With an attempt they are arriving; without, they are to be cleared.
CREATE TABLE headless_rooms (
    uid        TEXT PRIMARY KEY,
    attempt    TEXT UNIQUE,
    -- How many loads of rows the attempt has stored, and when it last did.
    loads      INTEGER NOT NULL DEFAULT 0,
    touched_at INTEGER NOT NULL
) WITHOUT ROWID;

-- The attempts that made a room this node's. A former owner may ask at any later time, so they are kept.
CREATE TABLE takeovers (attempt TEXT PRIMARY KEY) WITHOUT ROWID;

-- Set on the fence of a transfer: what to ask the heir about.
ALTER TABLE fences ADD COLUMN attempt TEXT;
