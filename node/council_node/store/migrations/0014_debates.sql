-- A debate is a room of kind 'debate'. `terms` and `progress` are JSON: see debates/rules.py.
CREATE TABLE debates (
    room_uid TEXT PRIMARY KEY,
    terms    TEXT NOT NULL,
    progress TEXT NOT NULL,
    -- NULL while paused, and at the end.
    due_at   INTEGER,
    version  INTEGER NOT NULL DEFAULT 1,
    question TEXT NOT NULL,
    rules    TEXT NOT NULL
);
CREATE INDEX debates_by_deadline ON debates (due_at) WHERE due_at IS NOT NULL;

-- Who takes part, the chair too, by name key.
CREATE TABLE debate_seats (
    room_uid TEXT NOT NULL,
    agent    TEXT NOT NULL,
    PRIMARY KEY (room_uid, agent)
) WITHOUT ROWID;
CREATE INDEX debate_seats_by_agent ON debate_seats (agent);

CREATE TABLE debate_turns (
    room_uid   TEXT NOT NULL,
    stage      INTEGER NOT NULL,
    position   INTEGER NOT NULL,
    seat       TEXT NOT NULL,
    round      INTEGER NOT NULL,
    role       TEXT NOT NULL CHECK (role IN ('participant', 'ranker', 'chair')),
    -- The notice that called the seat to this turn.
    call_id    TEXT NOT NULL,
    call_seq   INTEGER NOT NULL,
    status     TEXT NOT NULL DEFAULT 'open' CHECK (status IN ('open', 'taken', 'failed', 'absent')),
    verified   INTEGER NOT NULL DEFAULT 0,
    message_id TEXT,
    verdict    TEXT,
    -- Seats, best first.
    ranking    TEXT NOT NULL DEFAULT '[]',
    reason     TEXT NOT NULL DEFAULT '',
    -- An answer waits here, where no other feature looks, until it becomes a message.
    sealed     TEXT,
    PRIMARY KEY (room_uid, stage, position)
);
