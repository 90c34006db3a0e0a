#include "sql.h"

#include <inttypes.h>

#define RATIONALE "unseal('revisions.rationale', cluster || '/' || number, rationale) AS [rationale:json]"

static json_t *flattened(json_t *rows)
{
    each_json(row, rows) {
        json_object_update(row, jget(row, "rationale"));
        json_object_del(row, "rationale");
    }
    return rows;
}

const Revision *revision_get(Arena *a, Store *store, const char *cluster, int64_t number, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT number, author, approver AS approvedBy, created AS [created:time], " RATIONALE ","
                            " unseal('revisions.definition', cluster || '/' || number, definition) AS definition"
                            " FROM revisions WHERE cluster = ?1 AND ?2 IN (0, number) ORDER BY number DESC LIMIT 1",
                            "si", cluster, number);
    const json_t *row = number ? sql_first(flattened(rows), error,
                                           "There is no revision %" PRId64 " of a cluster named %s.", number, cluster)
                               : sql_first(flattened(rows), error, "There is no cluster named %s.", cluster);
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
    json_t *rows = sql_rows(a, store, error,
                            "SELECT number, author, approver AS approvedBy, created AS [created:time], " RATIONALE
                            " FROM revisions WHERE cluster = ?1 ORDER BY number DESC",
                            "s", cluster);
    return sql_first(rows, error, "There is no cluster named %s.", cluster) ? flattened(rows) : NULL;
}

bool revision_add(Store *store, const char *cluster, const Revision *revision, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(
        store, error,
        "INSERT INTO revisions VALUES (?1, ?2, ?3, ?4, seal('revisions.definition', ?1 || '/' || ?2, ?5), ?6,"
        " seal('revisions.rationale', ?1 || '/' || ?2, ?7))",
        "sisissj", cluster, revision->number, revision->author, time_now(), revision->definition, revision->approved_by,
        encode(a, &rationale_codec, &revision->rationale));
}
