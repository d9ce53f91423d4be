-- What a restore must not undo, where the subject's own row may be gone: see decisions/standing.py.
-- It holds no text of messages, and stays on this node.
CREATE TABLE standing_decisions (
    kind    TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail  TEXT NOT NULL,
    PRIMARY KEY (kind, subject)
) WITHOUT ROWID;
