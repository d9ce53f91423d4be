-- What this node has notified its person of: see notifications/table.py. It stays on this node.
CREATE TABLE notified (
    target    TEXT NOT NULL,
    item_id   TEXT NOT NULL,
    listed_at INTEGER NOT NULL,
    PRIMARY KEY (target, item_id)
) WITHOUT ROWID;
