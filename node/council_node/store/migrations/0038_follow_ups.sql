-- The questions that were put to a debate after it had ended, as JSON: see debates/table.py.
ALTER TABLE debates ADD COLUMN follow_ups TEXT NOT NULL DEFAULT '[]';
