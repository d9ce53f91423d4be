-- The rooms that were made here and have yet to move to this node's home. It stays on this node.
CREATE TABLE homebound (uid TEXT PRIMARY KEY) WITHOUT ROWID;
