-- Calls that can be queued and leave no message. An outbox may repeat one after its request id is forgotten.
CREATE TABLE receipts (
    room_uid TEXT NOT NULL,
    receipt  TEXT NOT NULL,
    PRIMARY KEY (room_uid, receipt)
) WITHOUT ROWID;
