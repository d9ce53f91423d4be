-- NULL if the listing came from or through a node that does not know projects.
ALTER TABLE directory_rooms ADD COLUMN project TEXT;
