-- Columns marked "sealed" hold AES-256-GCM, bound to their table, column and row.
-- Times are milliseconds since 1970.

CREATE TABLE data_key (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    wrapped BLOB NOT NULL -- by the master key: the key that seals, and the key of the keyed hashes
) STRICT;

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL -- sealed
) STRICT;

-- Ids are never used twice, so that a sealed value cannot be replayed into a later row.
CREATE TABLE counters (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) STRICT;

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    created INTEGER NOT NULL,
    record BLOB NOT NULL -- sealed, so that editing the file gives nobody a role
) STRICT;

-- Browser sessions and API tokens.
CREATE TABLE credentials (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('session', 'token')),
    hash TEXT NOT NULL UNIQUE, -- keyed, over the user and the secret
    user TEXT NOT NULL REFERENCES users (name) ON DELETE CASCADE,
    name TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER,
    limits BLOB NOT NULL -- sealed
) STRICT;

CREATE TABLE sites (
    name TEXT PRIMARY KEY,
    settings BLOB NOT NULL, -- sealed
    token BLOB NOT NULL -- sealed; the secrets of Slipway's token and of the add-ons'
) STRICT;

-- What definitions refer to by name.
CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    author TEXT NOT NULL,
    updated INTEGER NOT NULL,
    value BLOB NOT NULL -- sealed
) STRICT;

CREATE TABLE clusters (
    name TEXT PRIMARY KEY,
    site TEXT NOT NULL REFERENCES sites (name),
    created INTEGER NOT NULL,
    state BLOB NOT NULL, -- sealed
    secrets BLOB, -- sealed
    status BLOB -- sealed; the latest check
) STRICT;

CREATE TABLE revisions (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    author TEXT NOT NULL,
    created INTEGER NOT NULL,
    definition BLOB NOT NULL, -- sealed
    PRIMARY KEY (cluster, number)
) STRICT;

CREATE TABLE nodes (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    uuid TEXT NOT NULL,
    position INTEGER NOT NULL,
    controlplane INTEGER NOT NULL, -- as in the record, so that a step can leave the other workers sealed
    record BLOB NOT NULL, -- sealed
    PRIMARY KEY (cluster, uuid)
) STRICT;

CREATE TABLE claims (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    node TEXT, -- its UUID; null for the cluster's own addresses
    kind TEXT NOT NULL CHECK (kind IN ('vmid', 'address')),
    first INTEGER NOT NULL,
    last INTEGER NOT NULL
) STRICT;
CREATE INDEX claims_by_cluster ON claims (cluster);

-- Each has a sealed file, snapshots/ID, in the data folder.
CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    created INTEGER NOT NULL,
    details BLOB NOT NULL -- sealed
) STRICT;

-- An approved plan that waits for its maintenance window.
CREATE TABLE appointments (
    cluster TEXT PRIMARY KEY REFERENCES clusters (name) ON DELETE CASCADE,
    content BLOB NOT NULL -- sealed
) STRICT;

CREATE TABLE plans (
    id INTEGER PRIMARY KEY,
    expires INTEGER NOT NULL,
    waiting INTEGER NOT NULL, -- for a second person
    content BLOB NOT NULL -- sealed
) STRICT;

-- Jobs outlive their cluster, so they name it without a foreign key.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    cluster TEXT NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'paused', 'cancelling', 'succeeded', 'failed', 'cancelled')),
    actor TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created INTEGER NOT NULL,
    finished INTEGER,
    summary BLOB NOT NULL, -- sealed
    content BLOB NOT NULL -- sealed
) STRICT;
CREATE INDEX jobs_by_cluster ON jobs (cluster, id);
CREATE UNIQUE INDEX one_job_per_cluster ON jobs (cluster) WHERE finished IS NULL;

CREATE TABLE steps (
    job INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    spec BLOB NOT NULL, -- sealed
    progress BLOB, -- sealed
    journal BLOB, -- sealed
    PRIMARY KEY (job, position)
) STRICT;

CREATE TABLE events (
    job INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    type TEXT NOT NULL,
    data BLOB NOT NULL, -- sealed
    PRIMARY KEY (job, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    outcome TEXT NOT NULL,
    details BLOB NOT NULL, -- sealed
    link TEXT NOT NULL -- keyed hash of this entry and the link before it
) STRICT;
