-- `holder` has the task while it is taken, and is who closed it once it is done or dropped.
-- `assignee_key` is empty for a task that anyone may take. `lost_by` lists those who had it taken from them.
-- The outcome is a message, so that retracting or purging it leaves no other copy.
CREATE TABLE tasks (
    id                TEXT PRIMARY KEY,
    room_uid          TEXT NOT NULL,
    state             TEXT NOT NULL,
    priority          INTEGER NOT NULL,
    position          INTEGER NOT NULL,
    created_at        INTEGER NOT NULL,
    updated_at        INTEGER NOT NULL,
    author            TEXT NOT NULL,
    author_session    TEXT,
    author_session_id TEXT,
    assignee          TEXT,
    assignee_key      TEXT NOT NULL DEFAULT '',
    holder            TEXT,
    holder_session    TEXT,
    holder_session_id TEXT,
    claim_id          TEXT,
    previous_holder   TEXT,
    previous_end      TEXT,
    lost_by           TEXT NOT NULL DEFAULT '[]',
    outcome_id        TEXT,
    title             TEXT NOT NULL,
    paths             TEXT NOT NULL,
    note              TEXT NOT NULL DEFAULT '',
    details           TEXT NOT NULL,
    -- Open tasks sort by priority and then by position, and closed ones newest first.
    tier  INTEGER GENERATED ALWAYS AS (iif(state IN ('done', 'dropped'), 0, -priority)) VIRTUAL,
    place INTEGER GENERATED ALWAYS AS (iif(state IN ('done', 'dropped'), -updated_at, position)) VIRTUAL
);
CREATE INDEX tasks_in_order ON tasks (room_uid, state, tier, place, id);
CREATE INDEX tasks_by_assignee ON tasks (room_uid, state, assignee_key, tier, place, id);

CREATE TABLE task_waits (
    room_uid TEXT NOT NULL,
    task_id  TEXT NOT NULL,
    after_id TEXT NOT NULL,
    number   INTEGER NOT NULL,
    PRIMARY KEY (task_id, after_id)
) WITHOUT ROWID;
CREATE INDEX task_waits_by_after ON task_waits (room_uid, after_id);

-- One row for each room that has tasks, with how many are in each state.
CREATE TABLE task_boards (
    room_uid      TEXT PRIMARY KEY,
    last_position INTEGER NOT NULL,
    taken         INTEGER NOT NULL DEFAULT 0,
    ready         INTEGER NOT NULL DEFAULT 0,
    blocked       INTEGER NOT NULL DEFAULT 0,
    done          INTEGER NOT NULL DEFAULT 0,
    dropped       INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
