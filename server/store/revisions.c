#include "sql.h"

#include <inttypes.h>

const Revision *revision_get(Arena *a, Store *store, const char *cluster, int64_t number, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT number, author, approver AS approvedBy, created AS [created:time],"
                            " unseal('revisions.definition', cluster || '/' || number, definition) AS definition"
                            " FROM revisions WHERE cluster = ?1 AND ?2 IN (0, number) ORDER BY number DESC LIMIT 1",
                            "si", cluster, number);
    const json_t *row =
        number ? sql_first(rows, error, "There is no revision %" PRId64 " of a cluster named %s.", number, cluster)
               : sql_first(rows, error, "There is no cluster named %s.", cluster);
    Revision *revision = NEW(a, Revision);
    return row && decode(a, &revision_codec, row, revision, "The revision", error) ? revision : NULL;
}

const char *definition_in_force(Arena *a, Store *store, const char *cluster, Error *error)
{
    const Revision *revision = revision_get(a, store, cluster, 0, error);
    return revision ? revision->definition : NULL;
}

json_t *revisions_list(Arena *a, Store *store, const char *cluster, Error *error)
{
    json_t *rows = sql_rows(
        a, store, error,
        "SELECT number, author, approver AS approvedBy, created AS [created:time] FROM revisions WHERE cluster = ?1"
        " ORDER BY number DESC",
        "s", cluster);
    return sql_first(rows, error, "There is no cluster named %s.", cluster) ? rows : NULL;
}

bool revision_add(Store *store, const char *cluster, const Revision *revision, Error *error)
{
    return sql_run(
        store, error,
        "INSERT INTO revisions VALUES (?1, ?2, ?3, ?4, seal('revisions.definition', ?1 || '/' || ?2, ?5), ?6)",
        "sisiss", cluster, revision->number, revision->author, time_now(), revision->definition, revision->approved_by);
}
