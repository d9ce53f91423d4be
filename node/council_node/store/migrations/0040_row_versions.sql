-- The last change that each owner of a room made to each part of a row. See rooms/row_versions.py.
CREATE TABLE row_versions (
    room_uid TEXT NOT NULL,
    of_table TEXT NOT NULL,
    -- The first column of the row's key, and a digest of the whole key, which may tell of a private room.
    unit TEXT NOT NULL,
    digest TEXT NOT NULL,
    -- The part's first column, or '' for a row that is only ever added and removed.
    part TEXT NOT NULL,
    epoch INTEGER NOT NULL,
    node TEXT NOT NULL,
    -- In that node's event log.
    position INTEGER NOT NULL,
    removed INTEGER NOT NULL,
    author TEXT NOT NULL,
    PRIMARY KEY (room_uid, of_table, unit, digest, part, epoch, node)
) WITHOUT ROWID;
