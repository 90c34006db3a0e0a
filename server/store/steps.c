/* A step's position in its table is its ID less one. */
#include "sql.h"

#define SPEC "unseal('steps.spec', job || '/' || position, spec)"
#define SELECT_STEPS(columns)                                                                   \
    "SELECT position + 1 AS id, unseal('steps.progress', job || '/' || position, progress) AS " \
    "[progress:json], " columns " FROM steps WHERE job = ?1 ORDER BY position"

static bool read_steps(Arena *a, const json_t *rows, StoredSteps *steps, Error *error)
{
    *steps = (StoredSteps){0};
    return rows && decode(a, LIST_OF(&stored_step_codec), rows, steps, "The job's steps", error);
}

bool steps_list(Arena *a, Store *store, int64_t job, StoredSteps *steps, Error *error)
{
    const char *sql = SELECT_STEPS(SPEC " AS [spec:json],"
                                        " unseal('steps.journal', job || '/' || position, journal) AS [journal:json]");
    return read_steps(a, sql_rows(a, store, error, sql, "i", job), steps, error);
}

bool steps_outline(Arena *a, Store *store, int64_t job, StoredSteps *steps, Error *error)
{
    const char *sql = SELECT_STEPS("json_remove(" SPEC ", '$.args', '$.lanes') AS [spec:json]");
    return read_steps(a, sql_rows(a, store, error, sql, "i", job), steps, error);
}

bool step_put_progress(Store *store, int64_t job, StepId step, const StepProgress *progress, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_note_progress(
        store, error,
        "UPDATE steps SET progress = seal('steps.progress', ?1 || '/' || ?2, ?3) WHERE job = ?1 AND position = ?2",
        "iij", job, (int64_t)step - 1, encode(a, &step_progress_codec, progress));
}

json_t *step_get_journal(Arena *a, Store *store, int64_t job, StepId step, Error *error)
{
    json_t *rows =
        sql_rows(a, store, error,
                 "SELECT coalesce(unseal('steps.journal', job || '/' || position, journal), '{}') AS [journal:json]"
                 " FROM steps WHERE job = ?1 AND position = ?2",
                 "ii", job, (int64_t)step - 1);
    return jget(sql_first(rows, error, "The job has no step %zu.", step), "journal");
}

bool step_put_journal(Store *store, int64_t job, StepId step, const json_t *journal, Error *error)
{
    return sql_note_progress(
        store, error,
        "UPDATE steps SET journal = seal('steps.journal', ?1 || '/' || ?2, ?3) WHERE job = ?1 AND position = ?2", "iij",
        job, (int64_t)step - 1, journal);
}
