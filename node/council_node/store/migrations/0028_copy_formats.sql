-- The data format in which a mirror was sent the room. It has nothing that later formats added.
ALTER TABLE copies ADD COLUMN format INTEGER NOT NULL DEFAULT 24;
