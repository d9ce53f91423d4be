ALTER TABLE archived_messages ADD COLUMN session TEXT;
