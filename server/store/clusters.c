#include "sql.h"

bool clusters_list(Arena *a, Store *store, const char *name, ClusterSummaries *clusters, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT name, site, created AS [created:time],"
                            " (SELECT max(number) FROM revisions WHERE cluster = clusters.name) AS revision,"
                            " unseal('clusters.status', name, status) AS [status:json]"
                            " FROM clusters WHERE ?1 IS NULL OR name = ?1 ORDER BY name",
                            "s", name);
    *clusters = (ClusterSummaries){0};
    each_json(row, rows) {
        ClusterSummary cluster = {0};
        AUTO_ERROR unread = {0};
        /* A status that cannot be read is as good as none, and the next check replaces it. */
        if (!decode(a, &cluster_summary_codec, row, &cluster, "A cluster", &unread))
            cluster.status = NULL;
        push(a, *clusters, cluster);
    }
    return rows;
}

Strings cluster_names(Arena *a, Store *store, Error *error)
{
    Strings names = {0};
    each_json(row, sql_rows(a, store, error, "SELECT name FROM clusters ORDER BY name", ""))
        push(a, names, jstr(row, "name"));
    return names;
}

bool cluster_set_status(Store *store, const char *name, const ClusterStatus *status, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error, "UPDATE clusters SET status = seal('clusters.status', ?1, ?2) WHERE name = ?1", "sj",
                   name, encode(a, &cluster_status_codec, status));
}

bool cluster_delete(Store *store, const char *name, Error *error)
{
    return sql_run(store, error, "DELETE FROM clusters WHERE name = ?1", "s", name);
}

bool cluster_exists(Store *store, const char *name)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    const json_t *rows = sql_rows(a, store, &error, "SELECT name FROM clusters WHERE name = ?1", "s", name);
    /* What cannot be read is never taken for gone. */
    return !rows || json_array_size(rows);
}

bool cluster_end_history(Store *store, const char *name, Error *error)
{
    return sql_run(store, error,
                   "REPLACE INTO ended_clusters VALUES (?1, (SELECT coalesce(max(id), 0) FROM jobs WHERE cluster = ?1),"
                   " (SELECT coalesce(max(id), 0) FROM audit))",
                   "s", name) &&
           sql_run(store, error,
                   "DELETE FROM plans WHERE json_extract(unseal('plans.content', id, content), '$.view.cluster') = ?1"
                   " AND json_extract(unseal('plans.content', id, content), '$.view.baseRevision') > 0",
                   "s", name);
}
