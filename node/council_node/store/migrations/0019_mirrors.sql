-- Empty in a node's own file. In a mirror's, the rooms that it has some or all of.
CREATE TABLE copies (
    uid TEXT PRIMARY KEY,
    -- Both null while the room keeps up with the owner's log. Otherwise how far it got, and when.
    position INTEGER,
    as_of INTEGER
) WITHOUT ROWID;

-- A remembered result that tells of what stays on this node, such as a path, is left out of its room's copies.
ALTER TABLE requests ADD COLUMN local INTEGER NOT NULL DEFAULT 0;
