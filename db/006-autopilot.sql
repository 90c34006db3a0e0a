-- A person writes the switch, and only the autopilot its logbook.
CREATE TABLE autopilots (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    switch BLOB, -- sealed
    logbook BLOB -- sealed
) STRICT;
