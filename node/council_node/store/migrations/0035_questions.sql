-- `id` is that of the message which asks, and `answer_id` that of the one which answers. All text is in those
-- two, so that retracting or purging them leaves no other copy. The question's last `options` lines are its options.
-- `addressee` is null for a question to any person. `choice` is the number of the option that was the answer.
CREATE TABLE questions (
    id          TEXT PRIMARY KEY,
    room_uid    TEXT NOT NULL,
    state       TEXT NOT NULL,
    addressee   TEXT,
    options     INTEGER NOT NULL,
    created_at  INTEGER NOT NULL,
    expires_at  INTEGER,
    closed_at   INTEGER,
    answer_id   TEXT,
    answered_by TEXT,
    choice      INTEGER
) WITHOUT ROWID;
CREATE INDEX questions_in_room ON questions (room_uid, state, created_at);
CREATE INDEX questions_by_state ON questions (state, created_at);
CREATE INDEX questions_due ON questions (expires_at) WHERE state = 'open' AND expires_at IS NOT NULL;
