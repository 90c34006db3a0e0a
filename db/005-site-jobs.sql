-- The clusters that a job of a site works on. Each counts as busy until that job ends.
CREATE TABLE job_clusters (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    job INTEGER NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    PRIMARY KEY (cluster, job)
) STRICT, WITHOUT ROWID;
