-- The person who wrote this revision of another's message.
ALTER TABLE messages ADD COLUMN edited_by TEXT;
ALTER TABLE archived_messages ADD COLUMN edited_by TEXT;
