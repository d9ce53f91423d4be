-- Whom a queued post wakes meanwhile, in JSON.
ALTER TABLE outbox ADD COLUMN audience TEXT NOT NULL DEFAULT '';
-- If it replies to a post that waited at another node: that node's id.
ALTER TABLE outbox ADD COLUMN parent_node TEXT NOT NULL DEFAULT '';
