-- What imports have brought in. It outlives rooms and messages, so that a later import revives nothing.
-- `origin` is a hash of what identifies the thing at its source; `became` is an id here, or a hash of a value.
CREATE TABLE imported (
    origin BLOB PRIMARY KEY,
    became TEXT NOT NULL
) WITHOUT ROWID;
