-- Notifications that are yet to be delivered.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    due INTEGER NOT NULL,
    content BLOB NOT NULL -- sealed
) STRICT;
