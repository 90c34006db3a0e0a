#include "sql.h"

json_t *clusters_list(Arena *a, Store *store, const char *name, Error *error)
{
    return sql_rows(a, store, error,
                    "SELECT name, site, created AS [created:time],"
                    " (SELECT max(number) FROM revisions WHERE cluster = clusters.name) AS revision,"
                    " unseal('clusters.status', name, status) AS [status:json]"
                    " FROM clusters WHERE ?1 IS NULL OR name = ?1 ORDER BY name",
                    "s", name);
}

bool cluster_set_status(Store *store, const char *name, const json_t *status, Error *error)
{
    return sql_run(store, error, "UPDATE clusters SET status = seal('clusters.status', ?1, ?2) WHERE name = ?1", "sj",
                   name, status);
}

bool cluster_delete(Store *store, const char *name, Error *error)
{
    return sql_run(store, error, "DELETE FROM clusters WHERE name = ?1", "s", name);
}
