ALTER TABLE claims ADD COLUMN repo TEXT;
-- The key that took it, and whether its session's work renews it.
ALTER TABLE claims ADD COLUMN key_id TEXT;
ALTER TABLE claims ADD COLUMN auto_renew INTEGER NOT NULL DEFAULT 0;
-- Why it ended. One that expired has no `released_at` until its holder has been told so.
ALTER TABLE claims ADD COLUMN ended TEXT;
-- Set while the repository's arbiter is being asked. Without a `proposal` the claim is new, and not yet held.
-- With one it is held as it stands, and that is what its holder wants it to become.
ALTER TABLE claims ADD COLUMN pending_since INTEGER;
ALTER TABLE claims ADD COLUMN proposal TEXT;
DROP INDEX open_claims;
CREATE INDEX open_claims ON claims (expires_at) WHERE released_at IS NULL AND ended IS NULL;
CREATE INDEX open_claims_by_room ON claims (room_uid) WHERE released_at IS NULL AND ended IS NULL;

-- What this node, as the arbiter of a repository, knows to be claimed there. It belongs to no room.
CREATE TABLE reservations (
    repo_key  TEXT NOT NULL,
    claim_id  TEXT NOT NULL,
    confirmed INTEGER NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (repo_key, claim_id, confirmed)
);
