-- Empty in a node's own file. In a mirror's, the rooms that it has some or all of.
CREATE TABLE copies (
    uid TEXT PRIMARY KEY,
    -- Both null while the room keeps up with the owner's log. Otherwise how far it got, and when.
    position INTEGER,
    as_of INTEGER
) WITHOUT ROWID;
