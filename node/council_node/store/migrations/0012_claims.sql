-- A claim that has ended stays for a while, so that its holder can be told what became of it.
CREATE TABLE claims (
    id          TEXT PRIMARY KEY,
    room_uid    TEXT NOT NULL,
    holder      TEXT NOT NULL,
    task        TEXT,
    paths       TEXT NOT NULL,
    note        TEXT NOT NULL,
    expires_at  INTEGER NOT NULL,
    released_at INTEGER
);
CREATE INDEX claims_by_room ON claims (room_uid, expires_at);
CREATE INDEX open_claims ON claims (expires_at) WHERE released_at IS NULL;

-- Lists everyone who has posted, at one look-up for each name.
CREATE INDEX tallies_by_author ON room_tallies (value) WHERE facet = 'author';
