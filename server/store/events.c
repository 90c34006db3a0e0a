#include "sql.h"

bool event_add(Store *store, int64_t job, const char *type, const json_t *data, Error *error)
{
    return sql_note_progress(store, error,
                             "INSERT INTO events SELECT ?1, next, ?2, seal('events.data', ?1 || '/' || next, ?3)"
                             " FROM (SELECT coalesce(max(number), 0) + 1 AS next FROM events WHERE job = ?1)",
                             "isj", job, type, data);
}

int64_t events_count(Store *store, int64_t job, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *rows = sql_rows(a, store, error, "SELECT max(number) AS last FROM events WHERE job = ?1", "i", job);
    return jint(json_array_get(rows, 0), "last");
}

json_t *events_after(Arena *a, Store *store, int64_t job, int64_t number, int64_t limit, Error *error)
{
    return sql_rows(a, store, error,
                    "SELECT number AS id, type, unseal('events.data', job || '/' || number, data) AS data"
                    " FROM events WHERE job = ?1 AND number > ?2 ORDER BY number LIMIT ?3",
                    "iii", job, number, limit);
}
