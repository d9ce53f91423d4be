-- Agents' past conversations. They never leave this node, so no table here has a room_uid.
CREATE TABLE conversations (
    key          INTEGER PRIMARY KEY,
    -- 'c_' and a hash of the agent and its own id for the conversation.
    id           TEXT NOT NULL UNIQUE,
    agent        TEXT NOT NULL,
    native_id    TEXT NOT NULL,
    -- The native id of the conversation that started this one.
    parent       TEXT,
    directory    TEXT,
    title        TEXT NOT NULL DEFAULT '',
    -- JSON: [{"text", "status"}]
    todos        TEXT NOT NULL DEFAULT '[]',
    started_at   INTEGER NOT NULL,
    updated_at   INTEGER NOT NULL,
    record_count INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX conversations_by_time ON conversations (updated_at, id);
CREATE INDEX conversations_by_directory ON conversations (directory, updated_at);
CREATE INDEX conversations_by_native_id ON conversations (native_id);

-- One row for each revision of a record. Its text never changes, and keys are never reused.
CREATE TABLE conversation_records (
    key              INTEGER PRIMARY KEY AUTOINCREMENT,
    -- 'r_' and a hash of the conversation, the position and the text.
    id               TEXT NOT NULL UNIQUE,
    conversation_key INTEGER NOT NULL,
    -- What the source knows the record by.
    position         TEXT NOT NULL,
    -- Its place in the conversation, which all its revisions share.
    seq              INTEGER NOT NULL,
    revision         INTEGER NOT NULL DEFAULT 1,
    revised          INTEGER NOT NULL DEFAULT 0,
    role             TEXT NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
    created_at       INTEGER NOT NULL,
    text             TEXT NOT NULL,
    UNIQUE (conversation_key, position, revision)
);
CREATE INDEX conversation_records_in_order ON conversation_records (conversation_key, seq) WHERE NOT revised;

-- As message_words, by conversation_records.key. `scope` has a token for the conversation and for the role.
CREATE VIRTUAL TABLE conversation_words USING fts5 (
    words, scope,
    content = '', columnsize = 0,
    tokenize = "unicode61 remove_diacritics 0 categories 'L* N* M* Co So'"
);

-- The files and folders that the operator asked to have read.
CREATE TABLE conversation_sources (
    agent TEXT NOT NULL,
    path  TEXT NOT NULL,
    PRIMARY KEY (agent, path)
) WITHOUT ROWID;

-- How far each log has been read. A row changes in the transaction that stores what it accounts for.
CREATE TABLE conversation_cursors (
    agent           TEXT NOT NULL,
    -- As the file system has it, which need not be UTF-8.
    path            BLOB NOT NULL,
    -- Size, times and inode, once the file has been read to its end.
    fingerprint     TEXT NOT NULL,
    offset          INTEGER NOT NULL,
    prefix_hash     TEXT NOT NULL,
    -- JSON: what the format needs in order to go on.
    state           TEXT,
    bad_lines       INTEGER NOT NULL,
    problem         TEXT,
    conversation_id TEXT,
    PRIMARY KEY (agent, path)
);

-- Their logs may still exist, and must not bring them back.
CREATE TABLE purged_conversations (id TEXT PRIMARY KEY) WITHOUT ROWID;
