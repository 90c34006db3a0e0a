-- Who made the plan, where the job's actor approved it. Null in older rows.
ALTER TABLE jobs ADD COLUMN author TEXT;
ALTER TABLE revisions ADD COLUMN approver TEXT;

-- Where the history of a name's last cluster ends, so that the next one of that name starts its own.
CREATE TABLE ended_clusters (
    name TEXT PRIMARY KEY,
    last_job INTEGER NOT NULL,
    last_entry INTEGER NOT NULL -- of the audit trail
) STRICT;

INSERT INTO ended_clusters
SELECT jobs.cluster, max(jobs.id),
       (SELECT coalesce(max(id), 0) FROM audit WHERE clusters.created IS NULL OR at < clusters.created)
FROM jobs LEFT JOIN clusters ON clusters.name = jobs.cluster
WHERE jobs.finished IS NOT NULL AND (clusters.created IS NULL OR jobs.finished < clusters.created)
GROUP BY jobs.cluster;
